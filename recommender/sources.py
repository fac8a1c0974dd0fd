"""The contacts or groups that a suggested tag came from."""

import numpy as np

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array, Vocabulary
from tagfield.etl.index.counting import ANY_TAG, PhotoSets, count_rows
from tagfield.recommender.contexts import photo_ranges
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData

MAX_SOURCES = 3


def sources(
    data: TrainingData, settings: ContextSettings, queries: QueryBatch, row: int, tags: list[int]
) -> list[tuple[str, ...]]:
    """The contacts or groups that most often have each tag, with a given tag if any do."""
    index, user = data.index, queries.users[row]
    if settings.context in ("collective", "personal") or user < 0:
        return [()] * len(tags)
    holders, names, sets = _holders(data, settings, user)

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

    named = commonest(tags, queries.known_given[row])
    if rest := [tag for tag in tags if tag not in named]:
        named |= commonest(rest, np.array([ANY_TAG], np.int32))
    return [named.get(tag, ()) for tag in tags]


def _holders(
    data: TrainingData, settings: ContextSettings, user: int
) -> tuple[Array, Vocabulary, PhotoSets]:
    """The groups or users that make up a social context, their names, and each one's photos."""
    corpus = data.corpus
    if settings.context == "groups":
        groups = corpus.memberships[user]
        pools = corpus.pools.take(groups)
        photos = pools.values.astype(np.int64)
        return groups, corpus.groups, PhotoSets(pools.offsets, photos, photos + 1)
    starts, stops = photo_ranges(data, settings, user)
    starts, stops = starts[starts < stops], stops[starts < stops]
    return corpus.owners[starts], corpus.users, PhotoSets(np.arange(len(starts) + 1), starts, stops)
