"""What a batch of queries may see of a corpus, and the photos that bear on each query."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import PhotoSets, Postings
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.rows import pair, regrouped, spread, thinned
from tagfield.recommender.queries import Queries

MAX_PROBES = 30_000  # of one tag's runs, when looking for those that have another tag too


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
    def of_all(cls, corpus: Corpus, postings: Postings, queries: Queries) -> View:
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
        photos = np.empty(limits.sum(), np.int32)
        totals = self._count(tags, sets, limits, photos)
        counts = np.minimum(totals, limits)
        return Sample(tags, Ragged.of_lengths(counts, photos[: counts.sum()]), totals)

    def usage(self, tags: Ragged) -> Usage:
        none = np.zeros(len(tags.values), np.int64), np.empty(0, np.int32)
        all_own = self._count(tags, self._all_own, *none)
        offsets = self.postings.tag_runs.offsets
        return Usage(
            self._count(tags, self.own, *none),
            offsets[tags.values + 1] - offsets[tags.values] - all_own,
            self.corpus.tag_users[tags.values] - (all_own > 0),
        )

    @cached_property
    def _all_own(self) -> PhotoSets:
        return PhotoSets(np.arange(len(self) + 1), self.own_starts, self.own_stops)

    def _count(self, tags: Ragged, sets: PhotoSets, most: Array, out: Array) -> Array:
        ranges = sets.offsets, sets.starts, sets.stops
        return kernels.sample_runs(pair(tags), most, ranges, pair(self.postings.tag_runs), out)

    def having_both(self, tags: Ragged, most: int) -> Ragged:
        """Other users' photos with both of each query's first two tags."""
        rows, shared = [], np.empty(MAX_PROBES, np.int32)
        for query in range(len(self)):
            size = 0
            if len(tags[query]) > 1:
                rarer, commoner = (self.postings.tag_runs[tag] for tag in tags[query][:2])
                ends = [self.own_starts[query], self.own_stops[query], self.corpus.photo_count]
                start, stop, end = rarer.searchsorted(np.array(ends, rarer.dtype))
                rarer = np.concatenate([rarer[:start], rarer[stop:end]])
                probes = rarer[:: len(rarer) // MAX_PROBES + 1].copy()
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
        owners = self.corpus.owners.take(photos.values)
        is_first = np.ones(len(owners) + 1, np.bool_)
        is_first[1:-1] = owners[1:] != owners[:-1]
        is_first[photos.offsets] = True
        firsts = is_first.nonzero()[0]
        counts = firsts[1:] - firsts[:-1]
        return np.asarray((1 / counts).repeat(counts))

    def ages(self, photos: Ragged) -> Array:
        """Positive for a photo that is earlier than its query."""
        times = spread(photos, self.queries.times)
        return np.asarray(times - self.corpus.times[photos.values], np.float64)


def _two_ranges(start: Array, stop: Array, next_start: Array, next_stop: Array) -> PhotoSets:
    starts, stops = np.column_stack([start, next_start]), np.column_stack([stop, next_stop])
    return PhotoSets(np.arange(len(start) + 1) * 2, starts.ravel(), stops.ravel())
