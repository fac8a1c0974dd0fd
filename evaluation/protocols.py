"""Choosing test photos, and the training part that goes with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array
from tagfield.core.errors import DataError
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.tag_sets import has_new_tag_set

type Rules = dict[str, Any]  # from ProtocolSettings.resolved
NEVER = np.iinfo(np.int64).max
RAE_BUCKETS = (0, 1, 3, 11, 51, 251)  # the fewest contacts in each
HU_HOPS = 3


@dataclass(frozen=True)
class Holdout:
    """Test photos, and the rule that says which other photos are training."""

    photos: Array
    cut: int | None = None  # nothing later is training
    since: Array | None = None  # for each user, the time from which their photos are not
    samples: Array | None = None  # the set that each test photo belongs to
    notes: list[str] = field(default_factory=list)  # how the data fell short

    def training_mask(self, corpus: Corpus) -> Array:
        mask = corpus.times <= (NEVER if self.cut is None else self.cut)
        if self.since is not None:
            mask &= corpus.times < self.since[corpus.owners]
        mask[self.photos] = False
        return mask

    def training(self, corpus: Corpus, settings: TagSettings | None = None) -> Corpus:
        return corpus.part(self.training_mask(corpus), settings, self.cut)


def hold_out(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    """Raises DataError, naming the condition, if no photo qualifies."""
    holdout = PROTOCOLS[rules["protocol"]](corpus, rules, random)
    _need(holdout.training_mask(corpus)[: corpus.photo_count], "no photo is left to train on")
    return holdout


def split_tags(tags: Array, rules: Rules, random: np.random.Generator) -> tuple[Array, Array]:
    """A test photo's given and hidden tags. Hu gives half."""
    shuffled, given = random.permutation(tags), rules.get("given", len(tags) // 2)
    return shuffled[:given], shuffled[given:]


def _temporal(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    cut = _cut_date(corpus, rules)
    later = corpus.times[: corpus.photo_count] > cut
    _need(later, "no photo was uploaded after the cut date")
    photos = np.flatnonzero(later & _is_new(corpus) & _has_tags(corpus, rules))
    _need(len(photos), f"no later photo has a new tag set of {rules['test_tags']} or more tags")
    return _capped(
        corpus, Holdout(_some_of_each(corpus, photos, rules, random), cut), rules, random
    )


def _latest(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    new = np.flatnonzero(_is_new(corpus))
    owners = corpus.owners[new]
    counts = np.bincount(owners, minlength=len(corpus.users))
    share = 1 - Fraction(str(rules["train_share"]))  # exact, so that a fifth of 10 is 2
    held = np.clip(counts * share.numerator // share.denominator, 1, rules["test_photos"])
    held[counts < rules["min_history"]] = 0
    ends = np.cumsum(counts)
    newest = new[np.arange(len(new)) >= (ends - held)[owners]]
    _need(len(newest), f"no user has {rules['min_history']} different tag sets")
    photos = newest[_has_tags(corpus, rules)[newest]]
    _need(len(photos), f"no user's newest tag sets have {rules['test_tags']} or more tags")

    holdout = _capped(corpus, Holdout(photos), rules, random)
    tested = np.unique(corpus.owners[holdout.photos])
    since = np.full(len(corpus.users), NEVER)
    since[tested] = corpus.times[new[(ends - held)[tested]]]
    return replace(holdout, since=since)


def _newest(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    """Kowald et al.'s leave-one-out."""
    newest = corpus.user_photos[1:][np.diff(corpus.user_photos) > 1] - 1
    _need(len(newest), "no user has two tagged photos")
    photos = newest[_has_tags(corpus, rules)[newest]]
    _need(len(photos), f"no user's newest photo has {rules['test_tags']} or more tags")
    return _capped(corpus, Holdout(photos), rules, random)


def _hu(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    """Hu §6.1. The seeds are the users with the most contacts, and the sets may share users."""
    _need(len(corpus.contacts.values), "the store has no contacts")
    photos = np.flatnonzero(_has_tags(corpus, rules))
    qualifies = corpus.contacts_listed & (_per_user(corpus, photos) >= rules["test_photos"])
    sets = []
    for seed in np.argsort(-corpus.contacts.lengths, kind="stable")[: rules["sets"]]:
        reached = np.arange(len(corpus.users)) == seed
        for _ in range(HU_HOPS):
            reached[corpus.contacts.take(np.flatnonzero(reached)).values] = True
        users = random.permutation(np.flatnonzero(reached & qualifies))[: rules["test_users"]]
        sets.append(_some_of_each(corpus, _owned_by(corpus, photos, users), rules, random))
    sizes = [len(chosen) // rules["test_photos"] for chosen in sets]
    _need(
        sizes,
        f"no user within {HU_HOPS} hops of a seed has listed contacts and "
        f"{rules['test_photos']} photos with {rules['test_tags']} or more tags",
    )
    samples = np.repeat(np.arange(len(sets)), [len(chosen) for chosen in sets])
    notes = _shortfall(sizes, rules["sets"], rules["test_users"], "sets")
    return Holdout(np.concatenate(sets), samples=samples, notes=notes)


def _rae(corpus: Corpus, rules: Rules, random: np.random.Generator) -> Holdout:
    """Rae §3.2.2."""
    cut = _cut_date(corpus, rules)
    _need(corpus.contacts_listed, "no user's contacts were listed")
    is_later = corpus.times[: corpus.photo_count] > cut
    later = np.flatnonzero(is_later & _has_tags(corpus, rules))
    tags = corpus.photo_tags.take(later)
    photos = later[
        has_new_tag_set(tags.offsets, tags.values, later.searchsorted(corpus.user_photos))
    ]
    qualifies = (
        corpus.contacts_listed
        & (_per_user(corpus, np.flatnonzero(~is_later)) >= rules["min_history"])
        & (_per_user(corpus, photos) >= rules["min_candidates"])
    )
    _need(
        qualifies,
        f"no user with listed contacts has {rules['min_history']} photos up to the cut date and "
        f"{rules['min_candidates']} distinct sets of {rules['test_tags']} or more tags after it",
    )
    bucket_of = np.digitize(corpus.contacts.lengths, RAE_BUCKETS) - 1
    buckets = [
        random.permutation(np.flatnonzero(qualifies & (bucket_of == bucket)))[: rules["test_users"]]
        for bucket in range(len(RAE_BUCKETS))
    ]
    chosen = _some_of_each(
        corpus, _owned_by(corpus, photos, np.concatenate(buckets)), rules, random
    )
    notes = _shortfall([*map(len, buckets)], len(RAE_BUCKETS), rules["test_users"], "buckets")
    return Holdout(chosen, cut, notes=notes)


PROTOCOLS: dict[str, Callable[[Corpus, Rules, np.random.Generator], Holdout]] = {
    "temporal": _temporal,
    "latest": _latest,
    "hu": _hu,
    "rae": _rae,
    "cold": _temporal,
    "replay": _temporal,  # it differs in what a query knows: see `TestSet`
    "newest": _newest,
}


def _need(condition: Any, failure: str) -> None:
    if not np.any(condition):
        raise DataError(failure)


def _cut_date(corpus: Corpus, rules: Rules) -> int:
    _need(corpus.dated, "the photos have no dates")
    times = corpus.times[: corpus.photo_count]
    _need(len(times), "no photo is tagged")
    place = math.ceil(Fraction(str(rules["train_share"])) * len(times)) - 1
    cut = int(rules["cut"] if "cut" in rules else np.partition(times, place)[place])
    _need(times <= cut, "no photo was uploaded by the cut date")
    return cut


def _is_new(corpus: Corpus) -> Array:
    return has_new_tag_set(corpus.photo_tags.offsets, corpus.photo_tags.values, corpus.user_photos)


def _has_tags(corpus: Corpus, rules: Rules) -> Array:
    return np.asarray(corpus.photo_tags.lengths[: corpus.photo_count] >= rules["test_tags"])


def _per_user(corpus: Corpus, photos: Array) -> Array:
    return np.diff(np.asarray(photos.searchsorted(corpus.user_photos)))


def _owned_by(corpus: Corpus, photos: Array, users: Array) -> Array:
    return np.asarray(photos[np.isin(corpus.owners[photos], users)])


def _some_of_each(
    corpus: Corpus, photos: Array, rules: Rules, random: np.random.Generator
) -> Array:
    """Of ascending `photos`, at most `test_photos` a user, at random."""
    owners = corpus.owners[photos]
    shuffled = photos[np.argsort(owners + random.random(len(photos)) / 2)]
    place_among_owners = np.arange(len(photos)) - owners.searchsorted(owners)
    return np.asarray(np.sort(shuffled[place_among_owners < rules["test_photos"]]))


def _capped(corpus: Corpus, holdout: Holdout, rules: Rules, random: np.random.Generator) -> Holdout:
    """A sample of whole users, where there are more than `max_queries` test photos."""
    if len(holdout.photos) <= rules["max_queries"]:
        return holdout
    counts = _per_user(corpus, holdout.photos)
    users = random.permutation(np.flatnonzero(counts))
    fitting = max(1, np.count_nonzero(np.cumsum(counts[users]) <= rules["max_queries"]))
    note = f"a random {fitting:,} of the {len(users):,} users who qualify"
    return replace(holdout, photos=_owned_by(corpus, holdout.photos, users[:fitting]), notes=[note])


def _shortfall(sizes: list[int], groups: int, wanted: int, kind: str) -> list[str]:
    if sizes == [wanted] * groups:
        return []
    held = ", ".join(f"{size:,}" for size in sizes)
    return [f"not full size: the {kind} hold {held} users, not {wanted:,} each"]
