"""Where a suggested tag came from."""

from dataclasses import dataclass

import numpy as np

from tagfield.config.methods import Fusion, Scoring
from tagfield.core.arrays import Array, Vocabulary
from tagfield.etl.index.counting import ANY_TAG, PhotoSets, count_rows
from tagfield.recommender.batch import Batch
from tagfield.recommender.contexts import photo_ranges
from tagfield.recommender.training_data import TrainingData

MAX_SOURCES = 3
WHOSE = {
    "collective": "everyone's photos",
    "personal": "the user's own photos",
    "contacts": "contacts' photos",
    "community": "the community's photos",
    "groups": "group pools",
}


@dataclass(frozen=True)
class Reason:
    context: str
    text: str
    sources: tuple[str, ...] = ()  # the contacts or groups that have the tag most


def reasons(batch: Batch, name: str, query: int, tags: list[int], limit: int) -> list[list[Reason]]:
    """For each of `tags`, the scorers within the method that put it on their lists."""
    method = batch.methods[name]
    if isinstance(method, Scoring) and method.scorer == "learned":
        from tagfield.recommender.learned import learned_reasons  # it is built on this module

        return learned_reasons(batch, query, tags)
    listed = batch.rank(name, limit).tags[query].tolist()
    if isinstance(method, Fusion):
        parts = [reasons(batch, p, query, tags, method.depth or batch.depth) for p in method.parts]
        return [
            list(dict.fromkeys(reason for part in by_part for reason in part))
            if tag in listed
            else []
            for tag, *by_part in zip(tags, *parts, strict=True)
        ]

    def reason(tag: int, names: tuple[str, ...]) -> Reason:
        text = f"no. {listed.index(tag) + 1} in {WHOSE[method.context]} ({name})"
        return Reason(method.context, f"{text}: {', '.join(names)}" if names else text, names)

    explained = [tag for tag in tags if tag in listed]
    names = dict(zip(explained, sources(batch, method, query, explained), strict=True))
    return [[reason(tag, names[tag])] if tag in names else [] for tag in tags]


def sources(batch: Batch, method: Scoring, query: int, tags: list[int]) -> list[tuple[str, ...]]:
    """The contacts or groups that most often have each tag, with a given tag if any do."""
    index, user = batch.model.index, batch.queries.users[query]
    if method.context in ("collective", "personal") or user < 0:
        return [()] * len(tags)
    holders, names, sets = _holders(batch.model, method, user)

    def commonest(wanted: list[int], beside: Array) -> dict[int, tuple[str, ...]]:
        """For each wanted tag, the holders that have it most often beside those tags."""
        places = np.arange(len(holders)).repeat(len(beside))
        asked = np.tile(beside, len(holders))
        rows, _ = count_rows(index.corpus.photo_tags, index.postings, asked, sets, places)
        entries = np.flatnonzero(np.isin(rows.tags, wanted))
        places = places[rows.offsets.searchsorted(entries, "right") - 1]
        met, counts, found = rows.tags[entries], rows.counts[entries], {}
        for tag in set(met.tolist()):
            uses = np.bincount(places[met == tag], counts[met == tag])
            best = np.argsort(-uses, kind="stable")[:MAX_SOURCES]
            found[tag] = tuple(names.texts(holders[best[uses[best] > 0]].tolist()))
        return found

    named = commonest(tags, batch.queries.given[query])
    if rest := [tag for tag in tags if tag not in named]:
        named |= commonest(rest, np.array([ANY_TAG], np.int32))
    return [named.get(tag, ()) for tag in tags]


def _holders(
    model: TrainingData, method: Scoring, user: int
) -> tuple[Array, Vocabulary, PhotoSets]:
    """The groups or users that make up a social context, their names, and each one's photos."""
    corpus = model.corpus
    if method.context == "groups":
        groups = corpus.memberships[user]
        pools = corpus.pools.take(groups)
        photos = pools.values.astype(np.int64)
        return groups, corpus.groups, PhotoSets(pools.offsets, photos, photos + 1)
    starts, stops = photo_ranges(model, method, user)
    starts, stops = starts[starts < stops], stops[starts < stops]
    return corpus.owners[starts], corpus.users, PhotoSets(np.arange(len(starts) + 1), starts, stops)
