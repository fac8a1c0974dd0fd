"""The photos retrieved for some queries, and the sums that pass between them and their tags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import scratch
from tagfield.core.fields import UNDATED
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.queries import TINY, Queries

MAX_TAGS = 120  # read of one photo, commonest first
METERS_PER_DEGREE = 111_195
YEAR = 365.25 * 86_400


class Neighbors:
    """Photos for each query. Every array has a value for each photo, unless it says otherwise.

    Args:
        rows: Ascending. Query i has `width` rows from i * width on, such as one for each given tag.
        photos: Numbers in the corpus, or from its end on, in the queries' history.
    """

    def __init__(self, queries: Queries, rows: Array, photos: Array, width: int = 1) -> None:
        self.queries, self.corpus, self.history = queries, queries.corpus, queries.batch.history
        self.rows, self.photos, self.width = rows, photos, width
        self.offsets = rows.searchsorted(np.arange(len(queries) + 1, dtype=np.int32) * width)

    def __len__(self) -> int:
        return len(self.photos)

    @cached_property
    def counts(self) -> Array:
        """Of each query's photos."""
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    @cached_property
    def _fresh(self) -> Array:
        return (self.photos >= len(self.corpus.owners)).nonzero()[0]

    def each(self, values: Array) -> Array:
        """Each query's value, beside each of its photos."""
        return values.repeat(self.counts)

    def total(self, values: Array, *, highest: bool = False) -> Array:
        """(queries, 1) The sum or the highest of each query's photos' values."""
        return kernels.reduce_rows(self.offsets, np.asarray(values, "f4"), highest)

    def normalized(self, weights: Array, smoothing: float = TINY) -> Array:
        """weight / (the sum of its query's weights + smoothing)"""
        return kernels.normalize(self.offsets, np.asarray(weights, "f4"), float(smoothing))

    def _column(self, stored: Array, fresh: Array, missing: float = np.nan) -> Array:
        values = (
            stored.take(self.photos, mode="clip") if len(stored) else np.full(len(self), missing)
        )
        if len(self._fresh):
            values[self._fresh] = fresh[self.photos[self._fresh] - len(self.corpus.owners)]
        return np.asarray(values)

    @cached_property
    def owners(self) -> Array:
        return self.corpus.owners.take(self.photos)

    @cached_property
    def _votes(self) -> kernels.Pair:
        return kernels.votes(self.rows, self.owners)

    @property
    def votes(self) -> Array:
        """Weights that give each owner one vote in each row."""
        return self._votes[0]

    def row_shares(self, smoothing: float) -> Array:
        """vote / (the votes of its row + smoothing)"""
        return np.asarray(self.votes / (self._votes[1] + smoothing))

    @cached_property
    def positions(self) -> Array:
        """From 0 in each query."""
        return (np.arange(len(self)) - self.each(self.offsets[:-1])).astype("f4")

    @cached_property
    def times(self) -> Array:
        return self._column(self.corpus.times, self.history.times)

    @cached_property
    def ages(self) -> Array:
        """Seconds between the upload and the query's time, plus 1."""
        return np.asarray(np.abs((self.each(self.queries.times) - self.times).astype("f4")) + 1)

    @cached_property
    def taken_gaps(self) -> Array:
        """Seconds between the dates taken, plus 1. An upload time stands in for a missing one."""
        fresh = self.history.taken
        fresh = np.where(np.isnan(fresh), UNDATED, fresh) if len(self._fresh) else fresh
        taken = self._column(self.corpus.fields.taken, fresh, UNDATED)
        dates = np.where(taken == UNDATED, self.times, taken)
        return np.asarray(np.abs((self.each(self.queries.dates) - dates).astype("f4")) + 1)

    @cached_property
    def in_season(self) -> Array:
        """1 on the same day of any year, and near 0 two months from it."""
        years = self.taken_gaps / YEAR
        return np.asarray(np.exp(-15 * np.abs(years - np.rint(years))))

    @cached_property
    def items(self) -> Array:
        return self._column(self.corpus.fields.item_id, self.history.items, -1)

    @cached_property
    def places(self) -> tuple[Array, Array]:
        """Meters north and east of the query, or NaN."""
        fields, queries = self.corpus.fields, self.queries
        north = self._column(fields.latitude, self.history.latitudes).astype("f4")
        east = self._column(fields.longitude, self.history.longitudes).astype("f4")
        north -= self.each(queries.latitudes)
        east -= self.each(queries.longitudes)
        east -= 360 * np.rint(east / 360)
        east *= self.each(np.cos(np.radians(queries.latitudes)))
        return north * METERS_PER_DEGREE, east * METERS_PER_DEGREE

    @cached_property
    def distances(self) -> Array:
        """Meters from the query; infinite if either place is unknown."""
        return meters(*self.places)

    @cached_property
    def _gathered(self) -> tuple[Array, ...]:
        stored, fresh = self.corpus.photo_tags, self.history.photo_tags
        lists = (stored.offsets, stored.values), (fresh.offsets, fresh.values)
        return kernels.gather(*lists, self.photos, MAX_TAGS)

    @property
    def sizes(self) -> Array:
        """How many tags each has."""
        return self._gathered[1]

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """Their tags, end to end: the queries' offsets, and each entry's photo and tag."""
        offsets, _, photos, tags = self._gathered
        return offsets.take(self.offsets), photos, tags

    def incidence(self, tags: Array) -> IncidenceMatrix:
        """Which photos have which of their query's `tags` (queries, n), padded with -1."""
        offsets, photos, values = self.entries
        slots = scratch("tally", self.queries.tag_count, np.int32)
        return IncidenceMatrix(self, *kernels.match((offsets, values), photos, tags, slots), tags)


@dataclass(frozen=True)
class IncidenceMatrix:
    """A sparse matrix of photos by tags. Weights are by photo, and results shaped like `tags`."""

    neighbors: Neighbors
    photos: Array
    cells: Array  # places in `tags.flat`
    tags: Array

    def sum(self, weights: Array, *, highest: bool = False) -> Array:
        """The total weight of the photos that have each tag."""
        weights = np.asarray(weights, "f4")
        sums = kernels.scatter(self.photos, self.cells, weights, highest, self.tags.size)
        return sums.reshape(self.tags.shape)

    def max(self, values: Array) -> Array:
        """The highest value of a photo that has each tag, or 0."""
        return self.sum(values, highest=True)

    def share(self, weights: Array, smoothing: float = TINY) -> Array:
        """`sum` / (the weight of all the query's photos + smoothing)"""
        return self.sum(self.neighbors.normalized(weights, smoothing))

    def dot(self, values: Array) -> Array:
        """For each photo, the total of its tags' `values`."""
        values = np.asarray(values, "f4").ravel()
        return kernels.scatter(self.cells, self.photos, values, False, len(self.neighbors))

    def dense(self, rows: Array, weights: Array, height: int) -> Array:
        """(queries, height, tags) `sum` for each of the photos' `rows` that is below `height`."""
        count, width = self.tags.shape
        shifts = self.neighbors.each(np.arange(count) * height) + np.minimum(rows, height)
        cells = self.cells + (shifts * width).astype(np.int32)[self.photos]
        size = count * (height + 1) * width
        sums = kernels.scatter(self.photos, cells, np.asarray(weights, "f4"), False, size)
        return sums.reshape(count, height + 1, width)[:, :height]


def mean_size(corpus: Corpus) -> float:
    """How many tags are read of a photo, roughly."""
    return min(len(corpus.photo_tags.values) / max(len(corpus.owners), 1), MAX_TAGS)


def meters(north: Array, east: Array) -> Array:
    return np.asarray(np.fmin(np.sqrt(north * north + east * east), np.inf))
