"""A histogram of each class's keys, from which the search works out potentials for any σ.

A key's *level* is the top of its float32 bits: a logarithmic scale, good to 1 part in 30,000. A
cell covers a sixteenth of an octave, and holds a count of users and the sum of their places in the
cell. They then stand at their mean, which is exact for equal keys and of second order otherwise.
Cells are integers, so the order in which threads add to them makes no difference.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel

DROPPED_BITS = 9
PLACE_BITS = 10
COUNT_SHIFT = 37  # leaves room for 2^26 users


class HistogramRows(NamedTuple):
    """The filled cells of some classes, row after row."""

    lengths: Array
    levels: Array
    counts: Array


def levels_of(keys: Array) -> Array:
    return keys.astype(np.float32).view(np.int32) >> DROPPED_BITS


@dataclass(frozen=True)
class Cells:
    values: Array  # int64, a row for each class
    lowest: int  # the level at which the first column starts

    @classmethod
    def spanning(cls, rows: int, least_key: float, greatest_key: float) -> Self:
        first, last = (levels_of(np.array([least_key, greatest_key])) >> PLACE_BITS).tolist()
        return cls(np.zeros((rows, last - first + 1), np.int64), first << PLACE_BITS)

    def add(self, rows: Array, keys: Array, counts: Array) -> None:
        _add(self.values, rows, levels_of(keys) - self.lowest, counts)

    def add_twins(self, twin_keys: Array, sizes: Array) -> None:
        rows = np.flatnonzero((twin_keys > 0) & (sizes > 1)).astype(np.int32)
        self.add(rows, twin_keys[rows], sizes[rows] - 1.0)

    def filled(self) -> HistogramRows:
        size = np.count_nonzero(self.values)
        rows = HistogramRows(
            np.zeros(len(self.values), np.int64), np.empty(size, np.int32), np.empty(size)
        )
        _read(self.values, self.lowest, *rows)
        return rows


@dataclass(frozen=True)
class Histogram:
    keys: Array  # ascending
    counts: csr_array  # how many users each class has at each key

    @classmethod
    def of(cls, parts: list[HistogramRows]) -> Self:
        lengths, levels, counts = map(np.concatenate, zip(*parts, strict=True))
        is_present = np.zeros(levels.max() + 1, np.bool_)
        is_present[levels] = True
        present = np.flatnonzero(is_present).astype(np.int32)
        columns = np.zeros(len(is_present), np.int32)
        columns[present] = np.arange(len(present))
        middles = (present << DROPPED_BITS | 1 << DROPPED_BITS - 1).view(np.float32)
        offsets = np.append(0, np.cumsum(lengths)).astype(np.int32)
        return cls(middles.astype(float), csr_array((counts, columns[levels], offsets)))


@kernel
def _add(cells: Array, rows: Array, levels: Array, counts: Array) -> None:
    for i in range(len(rows)):
        place = levels[i] & (1 << PLACE_BITS) - 1
        cells[rows[i], levels[i] >> PLACE_BITS] += int(counts[i]) * (1 << COUNT_SHIFT | place)


@kernel
def _read(cells: Array, lowest: int, lengths: Array, levels: Array, counts: Array) -> None:
    size = 0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            count = cells[row, column] >> COUNT_SHIFT
            if count:
                places = cells[row, column] & (1 << COUNT_SHIFT) - 1
                levels[size] = lowest + (column << PLACE_BITS) + int(places / count + 0.5)
                counts[size] = count
                lengths[row] += 1
                size += 1
