"""Contexts: the sets of photos that a user's suggestions can be drawn from."""

from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, scratch
from tagfield.etl.index.build import Index
from tagfield.etl.index.counting import ANY_TAG, CsrCounts, PhotoSets, count_rows
from tagfield.recommender.kernels import GivenRows, Totals, add_photos
from tagfield.recommender.large_contexts import count_densely, is_large, pool_entries, pooled_ranges
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData

RECENT_USERS = 16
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
        return pooled_ranges(corpus, corpus.memberships[user])
    if settings.context == "contacts":
        owners = corpus.contacts[user]
    else:
        owners = np.sort(community(data, user, settings.community_size, settings.community_by))
    return corpus.user_photos[owners], corpus.user_photos[owners + 1]


class _Photos:
    """A context's sets of corpus photos, and the counts that do not depend on the given tags."""

    def __init__(
        self, index: Index, ranges: list[tuple[Array, Array]], groups: Array = NOBODY
    ) -> None:
        """`groups` are those whose pools make up the one set, if any do."""
        starts, stops = zip(*ranges, strict=True)
        offsets = np.array([0, *accumulate(map(len, starts))])
        self._index, self._groups = index, groups
        joined = map(np.concatenate, (starts, stops)) if len(ranges) > 1 else ranges[0]
        self.sets = PhotoSets(offsets, *joined)

    def count(self, tags: Array, set_of_row: Array) -> tuple[CsrCounts, Array]:
        index = self._index
        return count_rows(index.corpus.photo_tags, index.postings, tags, self.sets, set_of_row)

    @cached_property
    def occurrences(self) -> tuple[CsrCounts, Array]:
        """A row of o(s) for each set, and each row's sum."""
        corpus, starts, stops = self._index.corpus, self.sets.starts, self.sets.stops
        sets = np.arange(len(self.sets.offsets) - 1)
        if len(sets) > 1 or not is_large(corpus, starts, stops):
            rows, _ = self.count(np.full(len(sets), ANY_TAG, np.int32), sets)
        elif len(self._groups):
            entries = pool_entries(corpus, self._groups)
            rows = count_densely(self._index.pool_tags, len(corpus.tags), *entries)
        else:
            rows = count_densely(corpus.photo_tags, len(corpus.tags), starts, stops)
        return rows, _sums(rows)


def _sums(rows: CsrCounts) -> Array:
    return np.array([rows[row][1].sum() for row in range(len(rows))], np.int64)


def _key(settings: ContextSettings) -> tuple[str, int, str]:
    return settings.context, settings.community_size, settings.community_by


def _photos_of(data: TrainingData, settings: ContextSettings, users: list[int]) -> _Photos:
    """A lone user's are remembered, as one who is tagging asks again and again."""
    if len(users) > 1:
        return _Photos(data.index, [photo_ranges(data, settings, user) for user in users])
    recent: dict[int, _Photos] = data.once(_key(settings), dict)
    (user,) = users
    if not (photos := recent.pop(user, None)):
        is_pooled = settings.context == "groups" and user >= 0
        groups = data.corpus.memberships[user] if is_pooled else NOBODY
        photos = _Photos(data.index, [photo_ranges(data, settings, user)], groups)
    recent[user] = photos
    for earlier in list(recent)[:-RECENT_USERS]:
        recent.pop(earlier, None)
    return photos


class ContextCounts:
    """One context's counts for a batch of queries, each made once however many scorers ask.

    Queries that have the same photos share a set. A personal set includes its query's history.
    """

    def __init__(self, data: TrainingData, settings: ContextSettings, queries: QueryBatch) -> None:
        self.data, self.tags, self._given = data, queries.tags, queries.given
        self.is_collective = settings.context == "collective"
        is_fresh = settings.context == "personal" and any(queries.uploads)
        self.history = queries.history if is_fresh else None
        users = [-1] * len(queries) if self.is_collective else queries.users.tolist()
        if is_fresh:
            self.set_of_query = np.arange(len(queries))
            self._photos = _Photos(data.index, [*map(queries.own_ranges, range(len(queries)))])
        else:
            set_of_user = {user: number for number, user in enumerate(dict.fromkeys(users))}
            self.set_of_query = np.array([set_of_user[user] for user in users])
            self._photos = _photos_of(data, settings, list(set_of_user))
        self.sets = self._photos.sets

    @classmethod
    def of(cls, data: TrainingData, settings: ContextSettings, queries: QueryBatch) -> Self:
        return queries.once(_key(settings), lambda: cls(data, settings, queries))

    def count(self, tags: Array, set_of_row: Array) -> tuple[CsrCounts, Array]:
        """Row i counts the tags of set `set_of_row[i]`'s photos with `tags[i]`; also how many."""
        rows, photos = self._photos.count(self.tags.known(tags), set_of_row)
        return self._with_history(rows, photos, tags, set_of_row), photos

    def _with_history(
        self, rows: CsrCounts, photos: Array, tags: Array, set_of_row: Array
    ) -> CsrCounts:
        if not (history := self.history):
            return rows
        merged = add_photos(
            (rows.offsets, rows.tags, rows.counts),
            photos,
            tags,
            (history.starts[set_of_row], history.ends[set_of_row]),
            (history.photo_tags.offsets, history.photo_tags.values, history.distinct_tags),
            scratch("tally", len(self.tags), np.int32),
        )
        return CsrCounts(*merged)

    @cached_property
    def rows(self) -> GivenRows:
        """c(s,q) for every tag s, and o(q), for each given tag q."""
        given, common = self._given, self.data.index.common
        is_stored = (given.values >= 0) & (given.values < len(common) * self.is_collective)
        uncounted = np.where(is_stored, np.int32(-1), given.values)
        counted, photos = self.count(uncounted, self.set_of_query.repeat(given.lengths))
        if self.is_collective:
            photos[is_stored] = self.data.corpus.tag_photos[given.values[is_stored]]
        fresh = counted.offsets, counted.tags, counted.counts
        stored = common.offsets, common.tags, common.counts
        return GivenRows(given.offsets, given.values, photos, is_stored, fresh, stored)

    @property
    def top_rows(self) -> GivenRows:
        """The collective context's stored top lists, which need no counting."""
        given, top = self.tags.known(self._given.values), self.data.index.top
        none = np.zeros(len(given) + 1, np.int64), top.tags[:0], top.counts[:0]
        photos = self.data.corpus.tag_photos[given].astype(np.int64)
        stored = top.offsets, top.tags, top.counts
        return GivenRows(self._given.offsets, given, photos, given >= 0, none, stored)

    @cached_property
    def totals(self) -> Totals:
        """o(s) for every tag s, and Σo."""
        if self.is_collective:
            corpus = self.data.corpus
            sums = corpus.photo_tags.offsets[corpus.photo_count : corpus.photo_count + 1]
            ends, unlisted = np.array([0, len(corpus.tags)]), np.zeros(0, np.int32)
            return Totals(self.set_of_query, ends, unlisted, corpus.tag_photos, sums, True)
        rows, sums = self._photos.occurrences
        if self.history:
            any_tag = np.full(len(rows), ANY_TAG, np.int32)
            rows = self._with_history(rows, np.zeros_like(sums), any_tag, self.set_of_query)
            sums = _sums(rows)
        return Totals(self.set_of_query, rows.offsets, rows.tags, rows.counts, sums, False)
