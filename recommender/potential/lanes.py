"""Kernels that count undirected paths of up to three steps for many classes side by side.

A *block* of classes fills the lanes of a vector. `spread` takes two steps out from each. Another
class, a *row*, then adds up the vectors of its neighbours, which is the third step for all lanes:
p1 = A, p2 = A², and p3 = A³ − A∘(deg i + deg j − 1). Each pair is met once, in the block of its
earlier class, and is credited to both.
"""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.recommender.potential.formulas import path_conductances
from tagfield.recommender.potential.histogram import COUNT_SHIFT, DROPPED_BITS, PLACE_BITS

LANES = 128
P2, P3, P1 = 0, LANES, 2 * LANES  # where each kind of count starts in a vector
STRIP = 8  # rows taken together, so that one addition need not wait for the one before
TABLE_P2, TABLE_P3 = 64, 4104  # nearly all pairs have fewer paths than this, and no edge
C1, C2, C3 = path_conductances(3)[1:].tolist()


class Block(NamedTuple):
    offsets: Array
    neighbours: Array
    degrees: Array  # in users, not classes
    first: int  # the class in lane 0
    walks: Array  # into each class that a row leans on: of one step for each lane, then of two
    twin_keys: Array  # for each lane, filled in when its own row comes up


@kernel
def spread(block: Block, sizes: Array) -> None:
    offsets, neighbours, _, first, walks, _ = block
    for lane in range(min(LANES, len(block.degrees) - first)):
        for a in neighbours[offsets[first + lane] : offsets[first + lane + 1]]:
            size = sizes[a]
            if a < len(walks):
                walks[a, P2 + lane] = size
            for b in neighbours[offsets[a] : offsets[a + 1]]:
                if b >= len(walks):
                    break
                walks[b, P3 + lane] += size * sizes[b]


@kernel
def _count_paths(block: Block, top: int, counts: Array) -> None:
    """Fill `counts` for the strip of rows from `top`."""
    offsets, neighbours, degrees, first, walks, twin_keys = block
    for r in range(STRIP):
        row = top + r
        for i in range(3 * LANES):
            counts[r, i] = 0
        if row >= len(degrees):
            continue
        for edge in range(offsets[row], offsets[row + 1]):
            b = neighbours[edge]
            for i in range(2 * LANES):
                counts[r, i] += walks[b, i]
            if first <= b < first + LANES:
                counts[r, P3 + b - first] -= degrees[b] + degrees[row] - 1
                counts[r, P1 + b - first] = 1
        own = row - first
        if own < LANES:
            twin_keys[own] = C2 * counts[r, P2 + own] + C3 * counts[r, P3 + own]
            for lane in range(own, LANES):
                counts[r, P1 + lane] = counts[r, P2 + lane] = counts[r, P3 + lane] = 0


@kernel
def count_rows(
    block: Block, start: int, stop: int, sizes: Array, cells: Array, lane_cells: Array, lowest: int
) -> None:
    """`Cells.add` for both classes of each pair. Column 0 takes the pairs without a path."""
    counts = np.empty((STRIP, 3 * LANES), block.walks.dtype)
    keys = np.empty((STRIP, LANES), np.float32)
    bits = keys.view(np.int32)
    columns, ones = np.empty((STRIP, LANES), np.uint32), np.empty((STRIP, LANES), np.int64)
    for top in range(start, stop, STRIP):
        _count_paths(block, top, counts)
        for r in range(STRIP):
            for lane in range(LANES):
                keys[r, lane] = (
                    np.float32(C1) * np.float32(counts[r, P1 + lane])
                    + np.float32(C2) * np.float32(counts[r, P2 + lane])
                    + np.float32(C3) * np.float32(counts[r, P3 + lane])
                )
            for lane in range(LANES):
                level = np.uint32(
                    max(np.int32((bits[r, lane] >> DROPPED_BITS) - lowest), np.int32(0))
                )
                columns[r, lane] = level >> PLACE_BITS
                ones[r, lane] = 1 << COUNT_SHIFT | level & (1 << PLACE_BITS) - 1
            size = sizes[top + r]
            for lane in range(LANES):
                lane_cells[lane, columns[r, lane]] += ones[r, lane] * size
        strip = cells[top : top + STRIP]
        for lane in range(LANES):
            size = sizes[block.first + lane]
            for r in range(STRIP):
                strip[r, columns[r, lane]] += ones[r, lane] * size


def tabulated_keys() -> Array:
    """C at place p2 × TABLE_P3 + p3."""
    return np.ravel(np.add.outer(C2 * np.arange(TABLE_P2), C3 * np.arange(TABLE_P3)))


@kernel
def sum_rows(
    block: Block,
    start: int,
    stop: int,
    masses: Array,
    table: Array,
    sums: Array,
    rare: tuple[Array, ...],
) -> int:
    """Add mass × strength to `sums`, which starts at the block, for both classes of each pair.

    `table` holds the strengths of `tabulated_keys`. The few pairs beyond it are left to the caller,
    as a row, a lane and a key in `rare`. Returns their number.
    """
    first, (rare_rows, rare_lanes, rare_keys), rare_count = block.first, rare, 0
    counts = np.empty((STRIP, 3 * LANES), block.walks.dtype)
    places, strengths = np.empty(LANES, np.uint32), np.empty((STRIP, LANES))
    for top in range(start, stop, STRIP):
        _count_paths(block, top, counts)
        for r in range(STRIP):
            any_rare = False
            for lane in range(LANES):
                p1, p2, p3 = counts[r, P1 + lane], counts[r, P2 + lane], counts[r, P3 + lane]
                is_rare = (p1 > 0) | (p2 >= TABLE_P2) | (p3 >= TABLE_P3)
                places[lane] = 0 if is_rare else p2 * TABLE_P3 + p3
                any_rare |= is_rare
            mass = masses[top + r]
            for lane in range(LANES):
                strengths[r, lane] = table[places[lane]]
            for lane in range(LANES):
                sums[lane] += strengths[r, lane] * mass
            for lane in range(LANES * any_rare):
                if not places[lane]:
                    p1, p2, p3 = counts[r, P1 + lane], counts[r, P2 + lane], counts[r, P3 + lane]
                    rare_rows[rare_count], rare_lanes[rare_count] = top + r - first, lane
                    rare_keys[rare_count] = C1 * p1 + C2 * p2 + C3 * p3
                    rare_count += rare_keys[rare_count] > 0
        strip = sums[top - first :]
        for lane in range(LANES):
            mass = masses[first + lane]
            for r in range(STRIP):
                strip[r] += strengths[r, lane] * mass
    return rare_count
