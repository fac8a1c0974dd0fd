"""What a batch of queries may see of a corpus, and the photos that bear on each query."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagfield.config.compiled import scratch
from tagfield.db.arrays import Array, Ragged
from tagfield.etl.corpus import Corpus
from tagfield.etl.counting import PhotoSets, Postings
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.rows import keys, pair, regrouped, spread, thinned
from tagfield.recommender.queries import Queries

MOST_PROBES = 30_000  # of one tag's runs, when looking for those that have another tag too


class Usage(NamedTuple):
    """How much some tags are used, as far as their query can see."""

    own_runs: Array
    other_runs: Array
    other_users: Array


@dataclass(frozen=True)
class Sample:
    """Photos with each of each query's tags. One with two of the tags may come twice."""

    tags: Ragged
    by_tag: Ragged  # the photos, a row for each of `tags.values`
    totals: Array  # how many runs each of those rows was drawn from

    @cached_property
    def photos(self) -> Ragged:
        return regrouped(self.tags, self.by_tag)

    @cached_property
    def stands_for(self) -> Array:
        return spread(self.by_tag, self.totals / np.maximum(self.by_tag.lengths, 1))


@dataclass(frozen=True)
class View:
    """A query sees all but its user's photos from `hidden_starts` to `hidden_stops`.

    A training query hides its own photo that way. The range holds whole runs. Features count a
    run of equal tag sets, which is a bulk upload, once.
    """

    corpus: Corpus
    postings: Postings
    queries: Queries
    hidden_starts: Array
    hidden_stops: Array

    @classmethod
    def of_all(cls, corpus: Corpus, postings: Postings, queries: Queries) -> "View":
        stops = corpus.user_photos[queries.users + 1]
        return cls(corpus, postings, queries, stops, stops)

    def __len__(self) -> int:
        return len(self.queries)

    @cached_property
    def own_starts(self) -> Array:
        """An unknown user owns the empty range at 0."""
        return np.asarray(self.corpus.user_photos[np.maximum(self.queries.users, 0)])

    @cached_property
    def own_stops(self) -> Array:
        return np.asarray(self.corpus.user_photos[self.queries.users + 1])

    @cached_property
    def own(self) -> PhotoSets:
        return _two_ranges(self.own_starts, self.hidden_starts, self.hidden_stops, self.own_stops)

    @cached_property
    def others(self) -> PhotoSets:
        end = np.full(len(self), self.corpus.photo_count)
        return _two_ranges(np.zeros_like(end), self.own_starts, self.own_stops, end)

    def of_users(self, users: Ragged) -> PhotoSets:
        ends = self.corpus.user_photos
        return PhotoSets(users.offsets, ends[users.values], ends[users.values + 1])

    def listed(self, rows: Ragged, most: int) -> Ragged:
        """Up to `most` of each query's user's contacts or groups."""
        users = self.queries.users
        return thinned(rows, np.maximum(users, 0), np.where(users < 0, 0, most))

    def having(self, tags: Ragged, sets: PhotoSets, most: int | Array) -> Sample:
        """Up to `most` evenly spaced runs with each tag, from its query's set."""
        limits = np.full(len(tags.values), most)
        photos, ranges = np.empty(limits.sum(), np.int32), (sets.offsets, sets.starts, sets.stops)
        tag_runs = pair(self.postings.tag_runs)
        totals = kernels.sample_runs(tags.values, tags.rows, limits, ranges, tag_runs, photos)
        counts = np.minimum(totals, limits)
        return Sample(tags, Ragged.of_lengths(counts, photos[: counts.sum()]), totals)

    def usage(self, tags: Ragged) -> Usage:
        whole = PhotoSets(np.arange(len(self) + 1), self.own_starts, self.own_stops)
        all_own, offsets = self.having(tags, whole, 0).totals, self.postings.tag_runs.offsets
        hides = (self.hidden_starts < self.hidden_stops).any()
        return Usage(
            self.having(tags, self.own, 0).totals if hides else all_own,
            offsets[tags.values + 1] - offsets[tags.values] - all_own,
            self.corpus.tag_users[tags.values] - (all_own > 0),
        )

    def having_both(self, tags: Ragged, most: int) -> Ragged:
        """Other users' photos with both of each query's first two tags."""
        rows, shared = [], np.empty(MOST_PROBES, np.int32)
        for query in range(len(self)):
            size = 0
            if len(tags[query]) > 1:
                rarer, commoner = (self.postings.tag_runs[tag] for tag in tags[query][:2])
                ends = [self.own_starts[query], self.own_stops[query], self.corpus.photo_count]
                start, stop, end = rarer.searchsorted(np.array(ends, rarer.dtype))
                rarer = np.concatenate([rarer[:start], rarer[stop:end]])
                probes = rarer[:: len(rarer) // MOST_PROBES + 1].copy()
                size = kernels.runs_with_both(probes, commoner, shared)
            rows.append(shared[: size : size // most + 1].copy())
        return Ragged.of_lengths(np.array([*map(len, rows)]), np.concatenate(rows))

    def newest(self, sets: PhotoSets, most: int) -> Ragged:
        """The last `most` runs before the query's time in each range, which has one owner."""
        before = self.queries.times.repeat(np.diff(sets.offsets))
        photos = np.empty(len(before) * most, np.int32)
        counts = kernels.newest_runs(
            sets.starts, sets.stops, before, most, self.corpus.times, self.postings.runs, photos
        )
        offsets = np.append(0, counts.cumsum())
        return Ragged(offsets[sets.offsets], photos[: offsets[-1]])

    def votes(self, photos: Ragged) -> Array:
        """Weights that give each owner one vote in each row, whose photos are ascending."""
        changes = np.diff(keys(photos, self.corpus.owners[photos.values]), prepend=-1, append=-1)
        counts = np.diff(np.flatnonzero(changes))
        return np.asarray((1 / counts).repeat(counts))

    def sizes(self, photos: Ragged) -> Array:
        offsets = self.corpus.photo_tags.offsets
        return np.asarray(offsets[photos.values + 1] - offsets[photos.values])

    def ages(self, photos: Ragged) -> Array:
        """Positive for a photo that is earlier than its query."""
        times = spread(photos, self.queries.times)
        return np.asarray(times - self.corpus.times[photos.values], np.float64)

    def photo_sums(self, photos: Ragged, tags: Ragged, values: Array) -> Array:
        """For each photo, the sum of the `values` of those of its query's `tags` that it has."""
        dense = scratch("tag_values", len(self.corpus.tags), np.float32)
        return kernels.photo_sums(
            pair(photos), pair(self.corpus.photo_tags), pair(tags), values, dense
        )

    def tag_sums(self, photos: Ragged, weights: Array) -> tuple[Ragged, Array]:
        """Every tag of each query's photos, and the total weight of those that have it."""
        room = self.sizes(photos).sum()
        tags, sums = np.empty(room, np.int32), np.empty(room)
        ends = kernels.tag_sums(
            pair(photos), pair(self.corpus.photo_tags), weights, self._slots, tags, sums
        )
        return Ragged(ends, tags[: ends[-1]]), sums[: ends[-1]]

    def tally(
        self,
        photos: Ragged,
        tags: Ragged,
        sums: dict[str, Array],
        peaks: dict[str, Array] | None = None,
    ) -> dict[str, Array]:
        """For each tag, over the photos that have it: each weight's sum, or its highest value."""
        columns = sums | (peaks or {})
        weights = np.stack([*columns.values()], axis=1, dtype=np.float32)
        out = np.zeros((len(tags.values), len(columns)), np.float32)
        photo_tags = pair(self.corpus.photo_tags)
        kernels.tally(pair(photos), photo_tags, pair(tags), weights, len(sums), self._slots, out)
        return dict(zip(columns, out.T.astype(np.float64), strict=True))

    @property
    def _slots(self) -> Array:
        return np.asarray(scratch("tally", len(self.corpus.tags), np.int32))


def _two_ranges(start: Array, stop: Array, next_start: Array, next_stop: Array) -> PhotoSets:
    starts, stops = np.column_stack([start, next_start]), np.column_stack([stop, next_stop])
    return PhotoSets(np.arange(len(start) + 1) * 2, starts.ravel(), stops.ravel())
