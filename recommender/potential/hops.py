"""Breadth-first search from 64 classes at once, one in each bit of a word."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.recommender.potential.reach import Reach
from tagfield.recommender.potential.twins import TwinGraph

RUN = 64
STEPS_TO_WEIGH = 8  # a class, counted as so many edges
STEPS_PER_HOP = 1000


class Outcome(NamedTuple):
    reach: Reach
    hops: Array  # when each class was last met, which is its distance if the run is one class
    steps: int


def search(graph: TwinGraph, length: int, run: range, weights: Array) -> Outcome:
    """The weight that lies at each number of hops, up to `length`, from each class of `run`."""
    length = min(length, len(graph))
    found, hops = Reach.with_room(len(run) * length, run), np.zeros(len(graph))
    edges = graph.neighbours.offsets, graph.neighbours.values.view(np.uint32)
    words, classes = np.zeros((3, len(graph)), np.int64), np.empty((2, len(graph) + 1), np.uint32)
    size, steps = _search(edges, run.start, length, weights, words, classes, hops, found)
    return Outcome(found.first(size), hops, steps)


def hop_counts(graph: TwinGraph, length: int, source: int, others: Array) -> Array:
    """Hops from a member of each class in `others` to a different member of `source`, or 0."""
    return search(graph, length, range(source, source + 1), np.zeros(len(graph))).hops[others]


def estimated_steps(graph: TwinGraph, length: int) -> float:
    """The edges that all searches follow, judged from a few runs spread over the graph."""
    runs, weights = graph.runs(RUN), np.zeros(len(graph))
    sample = runs[:: len(runs) // 8 + 1]
    return len(runs) * float(np.mean([search(graph, length, run, weights).steps for run in sample]))


@kernel
def _search(
    edges: tuple[Array, ...],
    first: int,
    length: int,
    weights: Array,
    words: Array,
    classes: Array,
    hops: Array,
    found: Reach,
) -> tuple[int, int]:
    """Fill `hops` and `found`. Returns the size of `found`, and the steps taken."""
    offsets, neighbours = edges
    seen, arriving, leaving = words[0], words[1], words[2]
    frontier, met, by_byte = classes[0], classes[1], np.zeros((8, 256))
    count = searches = len(found.twin_keys)
    for bit in range(searches):
        frontier[bit], leaving[bit] = first + bit, 1 << bit
    size = steps = 0
    for hop in range(1, length + 1):
        met_count = 0
        for i in range(count):
            word, start, stop = leaving[i], offsets[frontier[i]], offsets[frontier[i] + 1]
            steps += stop - start + STEPS_TO_WEIGH
            for step in neighbours[start:stop]:
                met[met_count] = step
                met_count += arriving[step] == 0
                arriving[step] |= word
        count = 0
        for step in met[:met_count]:
            word, arriving[step] = arriving[step] & ~seen[step], 0
            if not word:
                continue
            seen[step] |= word
            hops[step], own = hop, step - first
            if 0 <= own < searches and word >> own & 1:  # a search that comes home meets its twins
                found.twin_keys[own] = hop
                word ^= 1 << own
            for place in range(8):  # eight additions serve 64 searches
                by_byte[place, word >> 8 * place & 255] += weights[step]
            frontier[count], leaving[count] = step, word
            count += word != 0
        if not count:
            break
        size = _record(by_byte, hop, found, size)
        steps += STEPS_PER_HOP
    return size, steps


@kernel
def _record(by_byte: Array, hop: int, found: Reach, size: int) -> int:
    """Turn the weights of each value of each byte into those of each bit, and clear them."""
    rows, keys, weights, _ = found
    for place in range(8):
        for bit in range(7, -1, -1):
            # The upper half has this bit set. Folded onto the lower, it leaves one bit fewer.
            half, weight = 1 << bit, 0.0
            for value in range(half):
                weight += by_byte[place, half + value]
                by_byte[place, value] += by_byte[place, half + value]
                by_byte[place, half + value] = 0
            if weight:
                rows[size], keys[size], weights[size] = 8 * place + bit, hop, weight
                size += 1
    return size
