"""A sweep visits every pair of classes within reach of each other, on all cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import even_spans, in_threads
from tagfield.recommender.potential import hops, path_costs, paths
from tagfield.recommender.potential.histogram import Cells, Histogram, HistogramRows
from tagfield.recommender.potential.reach import Reach
from tagfield.recommender.potential.twins import TwinGraph

STEPS_PER_RUN = 4e6
SECONDS_PER_STEP = 1.6e-9

Strength = Callable[[Array], Array]  # from keys to pairwise potentials
Progress = Callable[[float], None]  # hears the share that is done


class Sweep(Protocol):
    @property
    def seconds(self) -> float:
        """A rough time for one sweep on one core."""

    def count(self, progress: Progress) -> Histogram:
        """How many other users each class has at each key."""

    def sums(self, strength: Strength, masses: Array, progress: Progress) -> tuple[Array, Array]:
        """For each class: Σ mass × strength over the other classes, and the key between twins."""


@dataclass(frozen=True)
class RowSweep:
    """Searches outwards from each class, so its cost follows what is within reach."""

    graph: TwinGraph
    reach: Callable[[range, Array], Reach]
    runs: list[range]  # cut by the graph alone, so that sums never depend on the thread count
    costs: Array  # of the runs, in any unit
    seconds: float

    def count(self, progress: Progress) -> Histogram:
        sizes = self.graph.sizes.astype(float)

        def count_run(run: range) -> HistogramRows:
            rows, keys, counts, twin_keys = self.reach(run, sizes)
            span = np.append(keys, twin_keys[twin_keys > 0]) if len(keys) else np.ones(1)
            cells = Cells.spanning(len(run), span.min(), span.max())
            cells.add(rows, keys, counts)
            cells.add_twins(twin_keys, sizes[run.start : run.stop])
            return cells.filled()

        return Histogram.of(list(reporting(in_threads(count_run, self.runs), self.costs, progress)))

    def sums(self, strength: Strength, masses: Array, progress: Progress) -> tuple[Array, Array]:
        def add(run: range) -> tuple[Array, Array]:
            rows, keys, weights, twin_keys = self.reach(run, masses)
            return np.bincount(rows, strength(keys) * weights, len(run)), twin_keys

        parts = reporting(in_threads(add, self.runs), self.costs, progress)
        sums, twin_keys = map(np.concatenate, zip(*parts, strict=True))
        return sums, twin_keys


def path_sweep(graph: TwinGraph, length: int) -> RowSweep:
    steps = path_costs.max_steps(graph, length)
    room = np.minimum(steps, len(graph)).astype(np.int64)
    # A class costs a row of cells even when it reaches nothing.
    spans = even_spans(np.minimum(steps + 200, STEPS_PER_RUN), STEPS_PER_RUN)

    def reach(run: range, weights: Array) -> Reach:
        size = int(room[run.start : run.stop].sum())
        return paths.path_reach(graph, length, run, weights, size)

    costs = np.add.reduceat(steps + 1, [start for start, _ in spans])
    seconds = path_costs.estimated_steps(graph, length) * SECONDS_PER_STEP
    return RowSweep(graph, reach, [range(*span) for span in spans], costs, seconds)


def hop_sweep(graph: TwinGraph, length: int) -> RowSweep:
    def reach(run: range, weights: Array) -> Reach:
        return hops.search(graph, length, run, weights).reach

    runs, seconds = graph.runs(hops.RUN), hops.estimated_steps(graph, length) * SECONDS_PER_STEP
    return RowSweep(graph, reach, runs, np.ones(len(runs)), seconds)


def reporting[Part](parts: Iterator[Part], costs: Array, progress: Progress) -> Iterator[Part]:
    """Pass `parts` on, telling `progress` what share of their `costs` is done."""
    done = np.cumsum(costs)
    for part, share in zip(parts, (done / done[-1]).tolist(), strict=True):
        progress(share)
        yield part
