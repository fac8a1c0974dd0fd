"""Counting simple paths of any length, directed or not, from one class at a time.

All but the last three steps of a path are enumerated depth first. The last three are counted in
bulk, since a walk that short can only repeat a user by stepping back, which is easily subtracted.
A path may visit a class as often as it has members, so each step is multiplied by the members
that are still `free`.
"""

from typing import Any, NamedTuple

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.recommender.potential.formulas import path_conductances
from tagfield.recommender.potential.reach import Reach
from tagfield.recommender.potential.twins import TwinGraph

BULK_STEPS = 3
SLOTS = 4096
ZERO: Any = np.int64(0)  # a literal 0 would make numba compile each callee twice


class Workspace(NamedTuple):
    offsets: Array
    neighbours: Array
    mutual: Array
    per_path: Array  # what a path adds to C, by its length
    free: Array  # the members of each class that are not on the current path
    sums: Array  # by class: the total of C over its members, and two rows of scratch
    touched: Array  # the classes whose `sums` are not 0
    stack: Array  # by depth: the class on the path, and its next edge
    ways: Array  # by depth: how many paths of users follow those classes


def path_reach(graph: TwinGraph, length: int, run: range, weights: Array, room: int) -> Reach:
    """`room` bounds the number of classes reached, summed over `run`."""
    found = Reach.with_room(room, run)
    size = _collect(_workspace(graph, length), run.start, weights, found, np.zeros(SLOTS, np.int64))
    return found.first(size)


def conductances(graph: TwinGraph, length: int, source: int, others: Array) -> Array:
    """C from a member of each class in `others` to a different member of `source`."""
    space = _workspace(graph, length)
    _enumerate(space, source)
    members = graph.sizes[others] - (others == source)
    return np.asarray(space.sums[0, others] / np.maximum(members, 1))


def _workspace(graph: TwinGraph, length: int) -> Workspace:
    return Workspace(
        graph.neighbours.offsets,
        graph.neighbours.values.view(np.uint32),  # unsigned indexes need no check for wrapping
        graph.mutual,
        path_conductances(length),
        graph.sizes.astype(float),
        np.zeros((3, len(graph))),
        np.empty((3, len(graph) + 1), np.uint32),
        np.empty((2, length), np.int64),
        np.ones(length),
    )


@kernel
def _collect(space: Workspace, first: int, weights: Array, found: Reach, slots: Array) -> int:
    """Fill `found` and return its size. Most equal keys share an entry, which `slots` remembers."""
    rows, keys, found_weights, twin_keys = found
    total, reached, free = space.sums[0], space.touched[0], space.free
    size = 0
    for row in range(len(twin_keys)):
        source, start = first + row, size
        for target in reached[: _enumerate(space, source)]:
            key, total[target] = total[target] / (free[target] - (target == source)), 0
            if target == source:
                twin_keys[row] = key
                continue
            slot = int(min(key, 1e15) * 1009) & SLOTS - 1
            if not (start <= slots[slot] < size and keys[slots[slot]] == key):
                slots[slot] = size
                rows[size], keys[size], found_weights[size] = row, key, 0
                size += 1
            found_weights[slots[slot]] += weights[target]
    return size


@kernel
def _enumerate(space: Workspace, source: int) -> int:
    """Add every path from a member of `source` to the totals, and return the classes reached."""
    offsets, neighbours, _, per_path, free, sums, touched, stack, ways = space
    total, reached, path, next_edge = sums[0], touched[0], stack[0], stack[1]
    deepest = max(len(ways) - BULK_STEPS, 0)
    path[0], next_edge[0] = source, offsets[source]
    free[source] -= 1
    depth = count = ZERO
    while depth >= 0:
        end, edge = path[depth], next_edge[depth]
        if depth == deepest:
            count = _finish(space, depth, count)
        if depth == deepest or edge == offsets[end + 1]:
            free[end] += 1
            depth -= 1
            continue
        next_edge[depth] += 1
        step = neighbours[edge]
        if free[step]:
            depth += 1
            path[depth], next_edge[depth] = step, offsets[step]
            ways[depth] = ways[depth - 1] * free[step]
            count = _add(total, reached, count, step, ways[depth] * per_path[depth])
            free[step] -= 1
    return int(count)


@kernel
def _finish(space: Workspace, depth: int, count: int) -> int:
    """Add the paths that go up to three steps beyond `depth`, through classes a, b and c."""
    offsets, neighbours, mutual, _, free, sums, touched, _, _ = space
    end, ways, per_path = space.stack[0, depth], space.ways[depth], space.per_path[depth:]
    total, into_b, into_c = sums[0], sums[1], sums[2]
    reached, all_b, all_c = touched[0], touched[1], touched[2]
    steps = len(per_path) - 1
    b_count = c_count = ZERO
    all_a = neighbours[offsets[end] : offsets[end + 1]]
    for a in all_a:
        paths = free[a]
        if paths:
            count = _add(total, reached, count, a, ways * paths * per_path[1])
            if steps > 1:
                for b in neighbours[offsets[a] : offsets[a + 1]]:
                    b_count = _add(into_b, all_b, b_count, b, paths)
    for b in all_b[:b_count]:
        paths, into_b[b] = into_b[b] * free[b], 0
        if paths:
            count = _add(total, reached, count, b, ways * paths * per_path[2])
            if steps > 2:
                for c in neighbours[offsets[b] : offsets[b + 1]]:
                    c_count = _add(into_c, all_c, c_count, c, paths)
    for a in all_a:
        if into_c[a] and free[a]:  # take away the walks that stepped back to the same user
            for edge in range(offsets[a], offsets[a + 1]):
                into_c[a] -= mutual[edge] * free[neighbours[edge]]
    for c in all_c[:c_count]:
        paths, into_c[c] = into_c[c] * free[c], 0
        if paths:
            count = _add(total, reached, count, c, ways * paths * per_path[3])
    return count


@kernel
def _add(sums: Array, touched: Array, count: int, where: int, amount: float) -> int:
    """Add to `sums[where]`, and list the place if it is new, without a branch to mispredict."""
    is_new = int(sums[where] == 0)
    sums[where] += amount
    touched[count] = where
    return count + is_new
