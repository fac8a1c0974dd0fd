"""Some of a batch's queries as arrays, with what each may see of the corpus."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.recommender.learned import kernels
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData

TINY = 1e-30


class Usage(NamedTuple):
    """How often other users have used some tags, and whether the query's user has."""

    runs: Array
    users: Array
    only_hidden: Array  # on none but those of the user's photos that the query may not see


class Queries:
    """A query sees its user's photos up to its time, and other users' of any time.

    Args:
        rows: The queries of `batch` to take.
        own_stops: For training, the first of the owner's photos that each query may not see.
        built_at: For training, when other users' newest photos date from, as in an old build.
    """

    def __init__(
        self,
        data: TrainingData,
        batch: QueryBatch,
        rows: Array,
        own_stops: Array | None = None,
        built_at: Array | None = None,
    ) -> None:
        self.data, self.corpus, self.batch, self.rows = data, data.corpus, batch, rows
        self.tag_count = len(batch.tags)
        self.records = [batch.records[row] for row in rows.tolist()]
        self.users, self.times, self.items = batch.users[rows], batch.times[rows], batch.items[rows]
        self.given = batch.given.take(rows)
        self.latitudes = batch.latitudes[rows].astype("f4")
        self.longitudes = batch.longitudes[rows].astype("f4")
        self.has_taken = ~np.isnan(batch.taken[rows])
        self.dates = np.where(self.has_taken, batch.taken[rows], self.times).astype(np.int64)
        self.built_at = np.full(len(rows), kernels.NEVER) if built_at is None else built_at

        # An unknown user owns the empty range at 0.
        starts = self.corpus.user_photos[np.maximum(self.users, 0)]
        ends = self.corpus.user_photos[self.users + 1]
        if own_stops is None:
            spans = zip(starts.tolist(), ends.tolist(), self.times, strict=True)
            times = self.corpus.times
            own_stops = starts + [times[a:b].searchsorted(time, "right") for a, b, time in spans]
        self.own_starts, self.own_stops, self.has_hidden = starts, own_stops, own_stops < ends
        end = np.full(len(rows), self.corpus.photo_count)
        self._bounds = np.stack([0 * end, starts, own_stops, ends, end], axis=1)
        self._others_bounds = self._bounds.take([0, 1, 3, 4], axis=1)

    def __len__(self) -> int:
        return len(self.rows)

    def locate(self, tags: Array, bounds: Array) -> Array:
        postings = self.data.index.postings.tag_runs
        return kernels.locate((postings.offsets, postings.values), tags, bounds)

    def others_spans(self, tags: Array) -> Array:
        """(queries, tags, 2, 2) Each tag's postings before and after the user's own."""
        return self.locate(tags, self._others_bounds).reshape(*tags.shape, 2, 2)

    def usage(self, tags: Array) -> Usage:
        """Of `tags` (queries, n). Nothing shows of the user's own photos."""
        return Usage(*kernels.usage(self.locate(tags, self._bounds), tags, self.corpus.tag_users))


def padded(rows: Ragged, width: int) -> Array:
    """(rows, width) The start of each row, then -1."""
    return kernels.padded(rows.offsets, np.asarray(rows.values, np.int32), width)


def top(tags: Array, scores: Array, count: int) -> tuple[Array, Array]:
    """(rows, count) Each row's tags with the highest positive scores, then -1, and the scores.

    A tie for the last place is left out whole. To break it by tag number would favour a training
    query's answer, whose own photo counts towards that number.
    """
    bits = np.maximum(scores, 0, dtype="f4", order="C").view(np.int32)
    keys = kernels.sort_keys(np.ascontiguousarray(tags, np.int32), bits, count + 1)
    keys.partition(count)
    best = keys[:, : count + 1]
    best.sort()
    tags, bits = kernels.leading(keys, count)
    return tags, bits.view("f4")


def total(values: Array) -> Array:
    """The sum over the last axis, which is kept."""
    return np.asarray(np.add.reduce(values, axis=-1, keepdims=True))


def normalized(values: Array) -> Array:
    return np.asarray(values / (total(values) + TINY))


def unit(vectors: Array) -> Array:
    """Of length 1 along the last axis, or 0."""
    return np.asarray(vectors / np.sqrt(total(vectors * vectors) + TINY))


def weighted(weights: Array, rows: Array) -> Array:
    """The sum of `rows` (queries, n, candidates) by their `weights` (queries, n)."""
    return np.asarray((weights[:, None].astype("f4") @ rows)[:, 0])


def dotted(rows: Array, vectors: Array) -> Array:
    """(queries, n) The dot products of `rows` (queries, n, d) and `vectors` (queries, d)."""
    return np.asarray((rows @ vectors[..., None].astype("f4"))[..., 0])
