"""The sweep for the default distance on a small world, where nearly every pair is in reach."""

from threading import Lock

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import in_threads
from tagfield.recommender.potential import lanes
from tagfield.recommender.potential.histogram import Cells, Histogram
from tagfield.recommender.potential.lanes import C1, C2, C3, LANES, Block
from tagfield.recommender.potential.sweeps import Progress, Strength, reporting
from tagfield.recommender.potential.twins import TwinGraph

STRIPE = 32 * LANES  # rows in one call of a kernel
SECONDS_PER_PAIR = 2e-9
SECONDS_PER_EDGE = 2e-8  # to add a vector
SECONDS_PER_VECTOR = 2e-7  # to make one, and fetch it from memory


class LaneSweep:
    """Visits each pair of classes once, within reach or not, a block of lanes at a time."""

    def __init__(self, graph: TwinGraph) -> None:
        self.graph = graph
        self.firsts = range(0, len(graph), LANES)
        self.degrees = graph.around(graph.sizes).astype(np.int64)
        # A block meets only the rows from itself on. These are the greatest among them.
        offsets, neighbours = graph.neighbours.offsets, graph.neighbours.values
        self.greatest_degree = _greatest_onwards(self.degrees)
        self.last_neighbour = _greatest_onwards(neighbours[offsets[1:] - 1])
        starts = np.array(self.firsts)
        self.costs = (
            SECONDS_PER_PAIR * LANES * (len(graph) - starts)
            + SECONDS_PER_EDGE * (len(neighbours) - offsets[starts])
            + SECONDS_PER_VECTOR * self.last_neighbour[starts]
        )
        self.seconds = float(self.costs.sum())

    def count(self, progress: Progress) -> Histogram:
        sizes, twin_keys = _padded(self.graph.sizes), _padded(np.zeros(len(self.graph)))
        cells = Cells.spanning(len(sizes), C3 / 1.1, self._greatest_key(0) * 1.1)
        locks = {start: Lock() for start in range(0, len(self.graph), STRIPE)}

        def count(first: int) -> None:
            block, lane_cells = self._block(first, twin_keys), np.zeros_like(cells.values[:LANES])
            for start, stop in self._stripes(first):
                with locks[start - start % STRIPE]:
                    lanes.count_rows(
                        block, start, stop, sizes, cells.values, lane_cells, cells.lowest
                    )
            with locks[first - first % STRIPE]:
                cells.values[first : first + LANES] += lane_cells

        list(reporting(in_threads(count, self.firsts), self.costs, progress))
        cells.values[:, 0] = 0
        cells.add_twins(twin_keys, sizes)
        return Histogram.of([Cells(cells.values[: len(self.graph)], cells.lowest).filled()])

    def sums(self, strength: Strength, masses: Array, progress: Progress) -> tuple[Array, Array]:
        masses, table = _padded(masses), strength(lanes.tabulated_keys())
        total, twin_keys = np.zeros((2, len(masses)))

        def add(first: int) -> Array:
            sums = np.zeros(len(masses) - first)
            if not strength(np.array([self._greatest_key(first)])).any():
                return sums  # at a small σ, the Gaussian of all these pairs underflows to 0
            block, room = self._block(first, twin_keys), STRIPE * LANES
            rare = tuple(np.empty(room, kind) for kind in ("int64", "int64", "float64"))
            for start, stop in self._stripes(first):
                count = lanes.sum_rows(block, start, stop, masses, table, sums, rare)
                rows, columns, keys = (values[:count] for values in rare)
                strengths = strength(keys)
                np.add.at(sums, rows, strengths * masses[first + columns])
                np.add.at(sums, columns, strengths * masses[first + rows])
            return sums

        # Blocks are added up in their order, so the result does not depend on the thread count.
        for sums in reporting(in_threads(add, self.firsts), self.costs, progress):
            total[-len(sums) :] += sums
        return total[: len(self.graph)], twin_keys[: len(self.graph)]

    def _greatest_key(self, first: int) -> float:
        """A path of three steps is fixed by a neighbour of each end, so p3 ≤ deg i × deg j."""
        degree = int(self.greatest_degree[first])
        return float(C1 + C2 * degree + C3 * min(degree**2, self.degrees @ self.graph.sizes))

    def _block(self, first: int, twin_keys: Array) -> Block:
        is_small = self.greatest_degree[first] ** 2 < 2**16  # then twice the lanes fit a register
        # The spare columns keep one lane's cells from all landing in the same set of the cache.
        shape = self.last_neighbour[first] + 1, 2 * LANES + 32
        walks = np.zeros(shape, np.uint16 if is_small else np.uint32)
        edges = self.graph.neighbours.offsets, self.graph.neighbours.values.view(np.uint32)
        block = Block(*edges, self.degrees, first, walks, twin_keys[first:])
        lanes.spread(block, self.graph.sizes)
        return block

    def _stripes(self, first: int) -> list[tuple[int, int]]:
        starts = range(first - first % STRIPE, len(self.graph), STRIPE)
        return [(max(start, first), min(start + STRIPE, len(self.graph))) for start in starts]


def _greatest_onwards(values: Array) -> Array:
    return np.maximum.accumulate(values[::-1])[::-1]


def _padded(values: Array) -> Array:
    """With zeros up to a whole number of blocks."""
    return np.pad(values, (0, -len(values) % LANES))
