"""Cutting co-occurrence rows down to their highest counts."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.etl.index.counting import CsrCounts

LARGE_COUNT = 255


def best_of_rows(rows: CsrCounts, tags: Array, limit: int) -> CsrCounts:
    """Each ascending row's `limit` highest counts, without its own tag. Ties keep their order."""
    return CsrCounts(*_best_of_rows(rows.offsets, rows.tags, rows.counts, tags, limit))


@kernel
def _best_of_rows(
    offsets: Array, others: Array, counts: Array, tags: Array, limit: int
) -> tuple[Array, Array, Array]:
    """A counting sort, since nearly all counts are small. The few large ones share a bucket."""
    ends = np.zeros(len(offsets), np.int64)
    for row in range(len(tags)):
        ends[row + 1] = ends[row] + min(limit, max(offsets[row + 1] - offsets[row] - 1, 0))
    spare = ends[-1]  # what misses a list is written here, which saves a branch
    best_tags, best_counts = np.empty(spare + 1, np.int32), np.empty(spare + 1, np.int32)
    places = np.zeros(LARGE_COUNT + 1, np.int64)
    for row, tag in enumerate(tags):
        entries = range(np.uint64(offsets[row]), np.uint64(offsets[row + 1]))
        first, stop, highest = ends[row], ends[row + 1], 0
        for entry in entries:
            bucket = min(counts[entry], LARGE_COUNT)
            places[np.uint32(bucket)] += others[entry] != tag
            highest = max(highest, bucket)
        place = first
        for bucket in range(highest, 0, -1):
            places[bucket], place = place, place + places[bucket]
        for entry in entries:
            other, count = others[entry], counts[entry]
            if other == tag:
                continue
            bucket = np.uint32(min(count, LARGE_COUNT))
            place = places[bucket]
            places[bucket] += 1
            if count >= LARGE_COUNT and (place < stop or best_counts[stop - 1] < count):
                place = min(place, stop - 1)
                while place > first and best_counts[place - 1] < count:
                    best_tags[place] = best_tags[place - 1]
                    best_counts[place] = best_counts[place - 1]
                    place -= 1
            slot = np.uint64(place if place < stop else spare)
            best_tags[slot], best_counts[slot] = other, count
        for bucket in range(highest + 1):
            places[bucket] = 0
    return ends, best_tags[:spare], best_counts[:spare]
