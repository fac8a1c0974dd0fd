"""How much work it is to count paths, known before any is counted."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.potential.paths import BULK_STEPS
from tagfield.recommender.potential.twins import TwinGraph

STEPS_PER_CLASS = 12  # meeting a class costs as much as following so many edges
SAMPLE = 8
PROBES = 1000


def max_steps(graph: TwinGraph, length: int) -> Array:
    """For each class, an upper bound on the edges that its search follows."""
    walks, steps = np.ones(len(graph)), np.zeros(len(graph))
    for _ in range(min(length, BULK_STEPS)):
        walks = graph.around(walks)
        steps += np.minimum(walks, len(graph.mutual))
    for _ in range(length - BULK_STEPS):
        steps = np.minimum(graph.around(steps + 1), 1e30)
    return steps


def estimated_steps(graph: TwinGraph, length: int) -> float:
    """The edges that all searches follow, by Knuth's estimate: descend at random, and multiply."""
    random, total = np.random.default_rng(0), 0.0
    bulk = max_steps(graph, min(length, BULK_STEPS))
    sample = random.choice(len(graph), SAMPLE, p=bulk / bulk.sum())  # to tighten that bound
    bulk *= np.mean([_bulk_steps(graph, length, start) / bulk[start] for start in sample])
    if length <= BULK_STEPS:
        return float(bulk.sum())
    free = graph.sizes.copy()
    # Starts are drawn by degree, because the few hubs hold much of the work.
    chances = graph.neighbours.lengths / len(graph.mutual)
    for start in random.choice(len(graph), PROBES, p=chances):
        path, branches = [start], 1 / chances[start]
        free[start] -= 1
        for _ in range(length - BULK_STEPS):
            choices = graph.neighbours[path[-1]]
            total += branches * len(choices)
            choices = choices[free[choices] > 0]
            branches *= len(choices)
            if not branches:
                break
            path.append(choices[random.integers(len(choices))])
            free[path[-1]] -= 1
        total += branches * bulk[path[-1]]
        free[path] = graph.sizes[path]
    return float(total / PROBES)


def _bulk_steps(graph: TwinGraph, length: int, start: int) -> int:
    frontier, steps = np.array([start]), 0
    for _ in range(min(length, BULK_STEPS)):
        ends = graph.neighbours.take(frontier).values
        frontier = np.flatnonzero(np.bincount(ends))
        steps += len(ends) + STEPS_PER_CLASS * len(frontier)
    return steps
