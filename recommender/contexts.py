"""Contexts: the sets of photos that a user's suggestions can be drawn from."""

from functools import cached_property
from typing import Self

import numpy as np

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, scratch
from tagfield.etl.index.counting import ANY_TAG, CsrCounts, PhotoSets, count_rows
from tagfield.recommender.kernels import GivenRows, Totals, add_photos
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData

NOBODY = np.zeros(0, np.int64)


def community(data: TrainingData, user: int, size: int = 10, by: str = "potential") -> Array:
    """Hu §5.4: the most influential users with a tagged photo, one or two contacts away.

    They come best first. With `by="pairwise"`, influence is on this user, not on everyone.
    """
    corpus, field = data.corpus, data.potential
    if user < 0 or field is None or data.nodes[user] < 0:
        return NOBODY
    seen = scratch("seen_users", len(corpus.users), np.bool_)
    near = _within_two(
        corpus.contacts.offsets, corpus.contacts.values, corpus.user_photos, user, seen
    )
    near = near[data.nodes[near] >= 0]
    if by == "pairwise":
        near.sort()
        closeness = field.closeness(data.nodes[user], data.nodes[near])
        return near[np.argsort(-closeness, kind="stable")[:size]]
    ranks = field.rank[data.nodes[near]]
    if len(near) > size:
        best = np.argpartition(ranks, size)[:size]
        near, ranks = near[best], ranks[best]
    return near[np.argsort(ranks)]


@kernel
def _within_two(
    offsets: Array, contacts: Array, user_photos: Array, user: int, seen: Array
) -> Array:
    found, size = np.empty(len(user_photos), np.int64), 0
    seen[user] = True
    for first_step in range(offsets[user] - 1, offsets[user + 1]):
        follower = user if first_step < offsets[user] else contacts[first_step]
        for other in contacts[offsets[follower] : offsets[follower + 1]]:
            if not seen[other] and user_photos[other + 1] > user_photos[other]:
                seen[other] = True
                found[size] = other
                size += 1
    seen[user] = False
    for other in found[:size]:
        seen[other] = False
    return found[:size]


def photo_ranges(data: TrainingData, settings: ContextSettings, user: int) -> tuple[Array, Array]:
    """The starts and stops of the corpus's photos in a user's context."""
    corpus = data.corpus
    if settings.context == "collective":
        return np.array([0]), np.array([corpus.photo_count])
    if user < 0:
        return NOBODY, NOBODY
    if settings.context == "personal":
        return corpus.user_photos[user : user + 1], corpus.user_photos[user + 1 : user + 2]
    if settings.context == "groups":
        pooled = np.sort(corpus.pools.take(corpus.memberships[user]).values)
        photos = pooled[np.diff(pooled, prepend=-1) > 0].astype(np.int64)
        return photos, photos + 1
    if settings.context == "contacts":
        owners = corpus.contacts[user]
    else:
        owners = np.sort(community(data, user, settings.community_size, settings.community_by))
    return corpus.user_photos[owners], corpus.user_photos[owners + 1]


class ContextCounts:
    """One context's counts for a batch of queries, each made once however many scorers ask.

    Queries that have the same photos share a set. A personal set includes its query's history.
    """

    def __init__(self, data: TrainingData, settings: ContextSettings, queries: QueryBatch) -> None:
        self.data, self.tags, self._given = data, queries.tags, queries.given
        self.is_collective = settings.context == "collective"
        is_fresh = settings.context == "personal" and len(queries.history) > 0
        self.history = queries.history if is_fresh else None
        users = [-1] * len(queries) if self.is_collective else queries.users.tolist()
        if self.history:
            self.set_of_query = np.arange(len(queries))
            ranges = [*map(queries.own_ranges, range(len(queries)))]
        else:
            set_of_user = {user: number for number, user in enumerate(dict.fromkeys(users))}
            self.set_of_query = np.array([set_of_user[user] for user in users])
            ranges = [photo_ranges(data, settings, user) for user in set_of_user]
        starts, stops = zip(*ranges, strict=True)
        offsets = np.array([0, *map(len, starts)]).cumsum()
        self.sets = PhotoSets(offsets, np.concatenate(starts), np.concatenate(stops))

    @classmethod
    def of(cls, data: TrainingData, settings: ContextSettings, queries: QueryBatch) -> Self:
        key = (settings.context, settings.community_size, settings.community_by)
        return queries.once(key, lambda: cls(data, settings, queries))

    def count(self, tags: Array, set_of_row: Array) -> tuple[CsrCounts, Array]:
        """Row i counts the tags of set `set_of_row[i]`'s photos with `tags[i]`; also how many."""
        index, history = self.data.index, self.history
        known = self.tags.known(tags)
        rows, photos = count_rows(
            index.corpus.photo_tags, index.postings, known, self.sets, set_of_row
        )
        if history:
            merged = add_photos(
                (rows.offsets, rows.tags, rows.counts),
                photos,
                tags,
                (history.starts[set_of_row], history.ends[set_of_row]),
                (history.photo_tags.offsets, history.photo_tags.values),
                scratch("tally", len(self.tags), np.int32),
            )
            rows = CsrCounts(*merged)
        return rows, photos

    @cached_property
    def rows(self) -> GivenRows:
        """c(s,q) for every tag s, and o(q), for each given tag q."""
        common = self.data.index.common
        return self._given_rows(common, len(common) if self.is_collective else 0)

    @property
    def top_rows(self) -> GivenRows:
        """The collective context's stored top lists, which need no counting."""
        return self._given_rows(self.data.index.top, len(self.data.index.top))

    def _given_rows(self, stored: CsrCounts, stored_count: int) -> GivenRows:
        given = self._given
        is_stored = (given.values >= 0) & (given.values < stored_count)
        uncounted = np.where(is_stored, np.int32(-1), given.values)
        fresh, photos = self.count(uncounted, self.set_of_query.repeat(given.lengths))
        photos[is_stored] = self.data.corpus.tag_photos[given.values[is_stored]]
        return GivenRows(
            given.offsets,
            given.values,
            photos,
            is_stored,
            (fresh.offsets, fresh.tags, fresh.counts),
            (stored.offsets, stored.tags, stored.counts),
        )

    @cached_property
    def totals(self) -> Totals:
        """o(s) for every tag s, and Σo."""
        if self.is_collective:
            corpus = self.data.corpus
            sums = corpus.photo_tags.offsets[corpus.photo_count : corpus.photo_count + 1]
            ends, unlisted = np.array([0, len(corpus.tags)]), np.zeros(0, np.int32)
            return Totals(self.set_of_query, ends, unlisted, corpus.tag_photos, sums, True)
        sets = np.arange(len(self.sets.offsets) - 1)
        rows, _ = self.count(np.full(len(sets), ANY_TAG, np.int32), sets)
        sums = np.array([rows[number][1].sum() for number in range(len(sets))], np.int64)
        return Totals(self.set_of_query, rows.offsets, rows.tags, rows.counts, sums, False)
