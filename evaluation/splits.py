"""Between a holdout, which numbers photos in one corpus, and a split, which a store keeps."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tagfield.config.protocols import ProtocolSettings
from tagfield.core.errors import DataError
from tagfield.db.corpus import is_undated
from tagfield.db.database import Database
from tagfield.db.photos import read_photos
from tagfield.db.splits import Split, SplitQuery, retagged_since
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.protocols import NEVER, Holdout, Rules, hold_out, split_tags


def cut_split(db: Database, corpus: Corpus, rules: Rules) -> Split:
    """An unnamed split. The same corpus and rules give the same split."""
    random = np.random.default_rng(rules["random_seed"])
    try:
        holdout = hold_out(corpus, rules, random)
    except DataError as failure:
        raise DataError(
            f"the {rules['protocol']} protocol finds no test photo: {failure}; "
            + _remedy(corpus, rules["protocol"])
        ) from None

    queries = queries_of(db, corpus, holdout, rules, random)
    since = [] if holdout.since is None else holdout.since.tolist()
    holdouts = {corpus.users[user]: time for user, time in enumerate(since) if time != NEVER}
    notes = [*holdout.notes, *_missing_dates(db, corpus)]
    return Split("", rules, {}, holdout.cut, "; ".join(notes), queries, holdouts)


def queries_of(
    db: Database, corpus: Corpus, holdout: Holdout, rules: Rules, random: np.random.Generator
) -> list[SplitQuery]:
    """The test photos, with their tags divided into given and hidden."""
    described = read_photos(db, corpus.photo_keys[holdout.photos], ("photo_id", "title"))
    queries: list[SplitQuery] = []
    for place, photo in enumerate(holdout.photos):
        given, hidden = split_tags(corpus.photo_tags[photo], rules, random)
        if photo_and_title := described.get(corpus.photo_keys[photo]):  # a refresh may remove one
            queries.append(
                SplitQuery(
                    number=place + 1,
                    photo_id=photo_and_title[0],
                    user=corpus.users[corpus.owners[photo]],
                    time=int(corpus.times[photo]),
                    title=photo_and_title[1],
                    given=sorted(corpus.tags.texts(given.tolist())),
                    hidden=sorted(corpus.tags.texts(hidden.tolist())),
                    sample=0 if holdout.samples is None else int(holdout.samples[place]),
                )
            )
    return queries


def _missing_dates(db: Database, corpus: Corpus) -> list[str]:
    """Beside dated photos, the undated share the earliest time, which shapes any split."""
    earliest = np.flatnonzero(corpus.times == corpus.times.min())
    if not (corpus.dated and is_undated(db, int(corpus.photo_keys[earliest[0]]))):
        return []
    return [
        f"cut from partly dated data: the photos without a date ({len(earliest):,} of "
        f"{len(corpus.times):,}) count as uploaded together, before all others"
    ]


def _remedy(corpus: Corpus, failed: str) -> str:
    for name in ("temporal", "latest", "newest"):
        with suppress(DataError):
            rules = ProtocolSettings.of(protocol=name).resolved(corpus.dated)
            hold_out(corpus, rules, np.random.default_rng(0))
            return f"--protocol {name} would work" + " with its default settings" * (name == failed)
    return "add more tagged photos, or lower --test-tags and --given"


def as_when_cut(db: Database, corpus: Corpus, split: Split) -> Corpus:
    """Without the photos that were added or retagged after the split was cut.

    Any of them could be a copy of a test photo, whatever date and owner it has been given.
    """
    if split.last_photo is None:
        raise DataError(
            f"photos have changed since split {split.name} was cut, and it is too old to tell "
            "which; leave out --split to cut a new one"
        )
    keys = corpus.photo_keys
    unchanged = (keys <= split.last_photo) & ~np.isin(keys, retagged_since(db, split))
    return corpus if unchanged.all() else corpus.part(unchanged)


def holdout_of(corpus: Corpus, split: Split, test_keys: list[int]) -> Holdout:
    """The split's training rule, in the numbers of a corpus that holds nothing newer than it."""
    photos = np.flatnonzero(np.isin(corpus.photo_keys, test_keys))
    if not set(corpus.times[photos].tolist()) <= {query.time for query in split.queries}:
        raise DataError(
            f"split {split.name} goes by the order of undated photos, and photos have been added "
            "or removed since; leave out --split to cut a new one"
        )
    holdout = Holdout(photos, split.cut)
    if not split.holdouts:
        return holdout
    since = np.full(len(corpus.users), NEVER)
    for user, time in split.holdouts.items():
        if (number := corpus.users.find(user)) >= 0:
            since[number] = time
    return replace(holdout, since=since)
