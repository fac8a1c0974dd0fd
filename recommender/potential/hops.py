"""Breadth-first search from 64 classes at once, one in each bit of a word."""

from collections.abc import Iterator

import numpy as np

from tagfield.config.compiled import kernel
from tagfield.db.arrays import Array
from tagfield.recommender.potential.reach import Reach
from tagfield.recommender.potential.twins import TwinGraph

RUN = 64


def hop_reach(graph: TwinGraph, length: int, run: range, weights: Array) -> Reach:
    """The weight that lies at each number of hops from each class of `run`."""
    twin_keys, rings = np.zeros(len(run)), []
    for classes, words in _rings(graph, length, run, twin_keys):
        rings.append(np.zeros(RUN))
        _weigh(classes, words, weights, np.zeros((8, 256)), rings[-1])
    by_hop = np.reshape(rings, (-1, RUN)).T
    rows, hops = np.nonzero(by_hop)
    return Reach(rows.astype(np.int32), hops + 1.0, by_hop[rows, hops], twin_keys)


def hop_counts(graph: TwinGraph, length: int, source: int, others: Array) -> Array:
    """Hops from a member of each class in `others` to a different member of `source`, or 0."""
    row = np.zeros(len(graph))
    rings = _rings(graph, length, range(source, source + 1), row[source : source + 1])
    for hop, (classes, _) in enumerate(rings, 1):
        row[classes] = hop
    return row[others]


def likely_steps(graph: TwinGraph, length: int) -> float:
    """The edges that all searches follow, judged from a few runs spread over the graph."""
    runs, degrees = graph.runs(RUN), graph.neighbours.lengths
    sample = runs[:: len(runs) // 8 + 1]
    steps = sum(
        (degrees[classes] + 8).sum()
        for run in sample
        for classes, _ in _rings(graph, length, run, np.zeros(len(run)))
    )
    return float(steps) * len(runs) / len(sample)


def _rings(
    graph: TwinGraph, length: int, run: range, twin_keys: Array
) -> Iterator[tuple[Array, Array]]:
    """Hop after hop: the classes met, and for each a word of the searches that are new to it."""
    seen, arriving = np.zeros((2, len(graph)), np.uint64)
    classes = np.arange(run.start, run.stop, dtype=np.uint32)
    words = np.uint64(1) << np.arange(len(run), dtype=np.uint64)
    edges = graph.neighbours.offsets, graph.neighbours.values.view(np.uint32)
    for hop in range(1, (length or len(graph)) + 1):
        met, new = np.empty(len(graph) + 1, np.uint32), np.empty(len(graph), np.uint64)
        count = _advance(edges, classes, words, seen, arriving, met, new, run.start, twin_keys, hop)
        if not count:
            return
        classes, words = met[:count], new[:count]
        yield classes, words


@kernel
def _advance(
    edges: tuple[Array, ...],
    classes: Array,
    words: Array,
    seen: Array,
    arriving: Array,
    met: Array,
    new: Array,
    first: int,
    twin_keys: Array,
    hop: int,
) -> int:
    offsets, neighbours = edges
    touched = count = 0
    for i in range(len(classes)):
        word = words[i]
        for step in neighbours[offsets[classes[i]] : offsets[classes[i] + 1]]:
            met[touched] = step
            touched += arriving[step] == 0
            arriving[step] |= word
    for step in met[:touched]:
        word, arriving[step] = arriving[step] & ~seen[step], 0
        seen[step] |= word
        if 0 <= step - first < len(twin_keys):  # a search that comes home has met the twins
            own = np.uint64(1) << np.uint64(step - first)
            if word & own:
                twin_keys[step - first] = hop
                word ^= own
        met[count], new[count] = step, word
        count += word != 0
    return count


@kernel
def _weigh(classes: Array, words: Array, weights: Array, by_byte: Array, by_bit: Array) -> None:
    """Sum the weights for each bit, by way of a table that takes eight bits at a time."""
    for i in range(len(classes)):
        word, weight = np.int64(words[i]), weights[classes[i]]
        for place in range(8):
            by_byte[place, word >> 8 * place & 255] += weight
    for place in range(8):
        for byte in range(256):
            if by_byte[place, byte]:
                for bit in range(8):
                    by_bit[8 * place + bit] += by_byte[place, byte] * (byte >> bit & 1)
