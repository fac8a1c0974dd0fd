"""A batch of queries in the numbers of one corpus, and turning its scores into ranked lists."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from tagfield.config.methods import DEPTH
from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.cleaning import clean_tag, clean_tags
from tagfield.recommender.history import (
    NO_PHOTOS,
    ExtendedVocabulary,
    History,
    PhotoColumns,
    Uploads,
    ragged,
    span_of,
    stacked,
)
from tagfield.recommender.kernels import ADD
from tagfield.recommender.rankings import Rankings, ranked
from tagfield.recommender.training_data import TrainingData

BATCH_SIZE = 128
GIVEN_TAGS_PER_BATCH = 1000  # each has a row of counts, so this bounds a batch's memory


def in_batches(queries: Iterable[Query]) -> Iterator[list[Query]]:
    batch, given = list[Query](), 0
    for query in queries:
        batch.append(query)
        given += len(query.tags)
        if len(batch) == BATCH_SIZE or given >= GIVEN_TAGS_PER_BATCH:
            yield batch
            batch, given = [], 0
    if batch:
        yield batch


class QueryBatch(PhotoColumns):
    """Queries as arrays, a row each. Make one with `of`, and use it in one thread.

    Attributes:
        records: The queries, with clean tags and prefixes, and a time.
        users: (queries,) numbers in `corpus.users`, or -1.
        times: (queries,) Unix seconds.
        tags: The corpus's tags, then those that only the batch has. Answers use these numbers.
        given: Each query's tags.
        uploads: For each query, its user's photos that the corpus lacks; `history` is their table.
        depth: Where a fusion cuts its parts' lists, unless it has a depth of its own.
    """

    records: Sequence[Query]

    def __init__(
        self,
        data: TrainingData,
        records: Sequence[Query],
        users: Array,
        times: Array,
        given: Ragged,
        tags: ExtendedVocabulary | None = None,
    ) -> None:
        self.corpus, self.records = data.corpus, records
        self.users, self.times, self.given = users, times, given
        self.tags = tags or ExtendedVocabulary(data)
        self.uploads: Sequence[Uploads | None] = [None] * len(records)
        self.has_prefix = any(query.prefix for query in records)
        self.depth, self.replay = DEPTH, False
        self._made: dict[Hashable, Any] = {}

    @classmethod
    def of(
        cls,
        data: TrainingData,
        queries: Sequence[Query],
        uploads: Mapping[str, Uploads] | None = None,
        *,
        replay: bool = False,
        depth: int = DEPTH,
    ) -> Self:
        """Clean and number the queries.

        Args:
            uploads: By user id, photos that the corpus lacks. A query's own `history` joins them.
            replay: Whether a query has only those that were uploaded strictly before it.
        """
        now = int(time.time()) + 1  # so that a photo of this very second is earlier
        records = [_cleaned(query, now) for query in queries]
        own = [_joined(data, (uploads or {}).get(query.user or ""), query) for query in records]
        tags = ExtendedVocabulary.of(data, chain.from_iterable(query.tags for query in records))
        tags = tags.union(each.tags for each in set(own) if each)
        users = [data.user_number(query.user) if query.user else -1 for query in records]
        times = np.array([query.time for query in records], np.int64)
        given = ragged([[*map(tags.find, query.tags)] for query in records])
        batch = cls(data, records, np.array(users, np.int64), times, given, tags)
        batch.uploads, batch.replay, batch.depth = own, replay, depth
        return batch

    @cached_property
    def known_given(self) -> Ragged:
        """`given`, with -1 for each tag that the corpus lacks."""
        return Ragged(self.given.offsets, self.tags.known(self.given.values))

    @cached_property
    def history(self) -> History:
        return History(self.corpus, self.tags, self.uploads, self.times, replay=self.replay)

    def once[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` returns, made once for this batch."""
        if key not in self._made:
            self._made[key] = make()
        value: Value = self._made[key]
        return value

    def own_ranges(self, row: int) -> tuple[Array, Array]:
        """The starts and stops of the corpus's photos of a query's user, less outdated ones."""
        user, own = self.users[row], self.uploads[row]
        if user < 0:
            return NO_PHOTOS, NO_PHOTOS
        first, stop = self.corpus.user_photos[user : user + 2].reshape(2, 1)
        if own and len(own.outdated):
            return np.append(first, own.outdated + 1), np.append(own.outdated, stop)
        return first, stop

    def own_photos(self, row: int, earlier: bool = True) -> tuple[Ragged, Array]:
        """The tags and times of a query's user's photos, history included, oldest first.

        With `earlier`, only those from strictly before the query's time.
        """
        corpus, user, own = self.corpus, self.users[row], self.uploads[row]
        first, stop = corpus.user_photos[user : user + 2] if user >= 0 else (0, 0)
        tags, times = span_of(corpus.photo_tags, first, stop), corpus.times[first:stop]
        if own:
            fresh = self.history.starts[row], self.history.ends[row]
            tags = stacked([tags, span_of(self.history.photo_tags, *fresh)])
            times = np.append(times, self.history.times[slice(*fresh)])
            if len(own.outdated) or (times[1:] < times[:-1]).any():
                kept = np.delete(np.arange(len(times)), own.outdated - first)
                kept = kept[np.argsort(times[kept], kind="stable")]
                tags, times = tags.take(kept), times[kept]
        count = int(times.searchsorted(self.times[row])) if earlier else len(times)
        return span_of(tags, 0, count), times[:count]

    def completions(self, row: int) -> Array | None:
        """The tags, ascending, that begin with a query's prefix. None if it has no prefix."""
        if not (self.has_prefix and (prefix := self.records[row].prefix)):
            return None
        return self.once(("completions", prefix), lambda: self.tags.starting_with(prefix))

    def completes(self, row: int, tags: Array) -> Array:
        """Whether each of `tags` begins with a query's prefix."""
        if (completions := self.completions(row)) is None:
            return np.ones(len(tags), np.bool_)
        return np.asarray(completions.searchsorted(tags) < completions.searchsorted(tags, "right"))

    def matching(self, tags: Ragged) -> Array:
        """`completes` for every query's row of `tags`, as a mask of `tags.values`."""
        return np.concatenate([self.completes(row, tags[row]) for row in range(len(self))])

    def without_prefix(self) -> QueryBatch:
        def unfiltered() -> QueryBatch:
            batch = copy(self)
            batch.has_prefix, batch._made = False, {}
            return batch

        return self.once("without prefix", unfiltered) if self.has_prefix else self

    def rank(
        self, entries: Ragged, points: Array, k: int, *, rule: int = ADD, as_log: bool = False
    ) -> Rankings:
        """The best `k` of each query's row of tags, without -1, its given tags and non-completions.

        Args:
            points: One for each of `entries.values`.
            rule: A repeated tag has its points added (ADD), or keeps its first (KEEP_FIRST).
            as_log: Whether the score is the log of the points.
        """
        tags = np.ascontiguousarray(entries.values, np.int32)
        if self.has_prefix:
            tags = np.where(self.matching(entries), tags, np.int32(-1))
        points, entries = np.ascontiguousarray(points, np.float64), Ragged(entries.offsets, tags)
        return ranked(entries, points, self.given, len(self.tags), k, rule=rule, as_log=as_log)

    def rank_each(
        self,
        scored: Iterable[tuple[Array, Array]],
        k: int,
        *,
        rule: int = ADD,
        as_log: bool = False,
    ) -> Rankings:
        """`rank`, for (tags, points) that are made one query at a time, as they may be long."""
        lists = []
        for row, (tags, points) in enumerate(scored):
            kept = self.completes(row, tags) if self.has_prefix else slice(None)
            values = np.ascontiguousarray(tags[kept], np.int32)
            lists.append(
                ranked(
                    Ragged(np.array([0, len(values)]), values),
                    np.ascontiguousarray(points[kept], np.float64),
                    Ragged(self.given.offsets[row : row + 2], self.given.values),
                    len(self.tags),
                    k,
                    rule=rule,
                    as_log=as_log,
                )
            )
        return Rankings(*map(np.concatenate, zip(*lists, strict=True)))

    def with_completions(self, usual: Rankings, more: Rankings) -> Rankings:
        """Fill the short lists of queries with a prefix from `more`, in its order.

        A method that cuts lists of its own loses rare completions. They follow with the score of
        a tag that is on no list, 0, or with the lowest score if that is less.
        """
        tags, scores = usual.tags.copy(), usual.scores.copy()
        for row, query in enumerate(self.records):
            if query.prefix:
                size, others = np.count_nonzero(tags[row] >= 0), more.tags[row]
                added = others[(others >= 0) & ~np.isin(others, tags[row])][: tags.shape[1] - size]
                places = slice(size, size + len(added))
                tags[row, places], scores[row, places] = added, scores[row, :size].min(initial=0)
        return Rankings(tags, scores)


def _cleaned(query: Query, now: int) -> Query:
    return query.model_copy(
        update={
            "tags": tuple(clean_tags(query.tags)),
            "prefix": query.prefix and clean_tag(query.prefix),
            "time": now if query.time is None else query.time,
        }
    )


def _joined(data: TrainingData, stored: Uploads | None, query: Query) -> Uploads | None:
    if not query.history:
        return stored
    brought = Uploads(data, query.history, now=query.time)
    return stored.joined(brought) if stored else brought
