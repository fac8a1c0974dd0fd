"""Some photos for each query, and the sums that pass between them and their tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import scratch
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.rows import Weighted, pair, side_by_side


@dataclass(frozen=True)
class Links:
    """A sparse matrix of photos by tags, each numbered by its place in its ragged rows."""

    photos: Array
    tags: Array
    photo_count: int
    tag_count: int

    def sums(self, weights: Array) -> Array:
        """For each tag, the total weight of the photos that have it."""
        return _carried(self.photos, self.tags, weights, self.tag_count)

    def peaks(self, numbers: Array) -> Array:
        """For each tag, the highest number of a photo that has it, or 0."""
        return _carried(self.photos, self.tags, numbers, self.tag_count, highest=True)

    def photo_sums(self, values: Array) -> Array:
        """For each photo, the total value of its tags."""
        return _carried(self.tags, self.photos, values, self.photo_count)


class Photos:
    """Their tags are scattered over the index and are read many times, so they are copied once."""

    def __init__(self, corpus: Corpus, rows: Ragged) -> None:
        self.rows, self._tag_count = rows, len(corpus.tags)
        offsets = corpus.photo_tags.offsets
        starts = offsets.take(rows.values)
        self.sizes = offsets.take(rows.values + 1) - starts
        ends = np.append(0, self.sizes.cumsum())
        tags, self._holders = np.empty((2, ends[-1]), np.int32)
        kernels.gather_tags(starts, ends, corpus.photo_tags.values, tags, self._holders)
        self._entries = Ragged(ends[rows.offsets], tags)

    def links(self, tags: Ragged) -> Links:
        """To those of their queries' `tags` that they have."""
        found = np.empty((2, len(self._holders) + 1), np.int32)
        size = kernels.link(
            pair(self._entries), self._holders, pair(tags), _slots(self._tag_count), found
        )
        return Links(found[0, :size], found[1, :size], len(self.sizes), len(tags.values))

    @cached_property
    def vocabulary(self) -> tuple[Ragged, Links]:
        """Every tag of each query's photos, and the links to them."""
        tags, places = _distinct(self._entries, self._tag_count)
        return tags, Links(self._holders, places, len(self.sizes), len(tags.values))

    def tag_sums(self, weights: Array) -> Weighted:
        """The vocabulary, and the total weight of the photos that have each tag."""
        tags, links = self.vocabulary
        return tags, links.sums(weights)

    def likeness(self, links: Links, vector: Array) -> Array:
        """The cosine of each photo's tags with its query's unit vector."""
        return np.asarray(links.photo_sums(vector) / np.sqrt(self.sizes))


def added_up(parts: Sequence[Weighted], tag_count: int) -> Weighted:
    """For each query, every tag of any part, and its total weight."""
    entries, weights = side_by_side(parts)
    tags, places = _distinct(entries, tag_count)
    return tags, np.bincount(places, weights, len(tags.values))


def _distinct(entries: Ragged, tag_count: int) -> tuple[Ragged, Array]:
    tags, places = np.empty((2, len(entries.values) + 1), np.int32)
    ends = kernels.distinct(pair(entries), _slots(tag_count), tags, places)
    return Ragged(ends, tags[: ends[-1]]), places[:-1]


def _slots(tag_count: int) -> Array:
    return np.asarray(scratch("tally", tag_count, np.int32))


def _carried(
    sources: Array, targets: Array, numbers: Array, count: int, *, highest: bool = False
) -> Array:
    out = np.zeros(count)
    kernels.carry(sources, targets, np.asarray(numbers, float), highest, out)
    return out
