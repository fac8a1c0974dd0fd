"""Counting simple paths of any length, directed or not, from one class at a time.

All but the last three steps of a path are enumerated depth first. The last three are counted in
bulk, since a walk that short can only repeat a user by stepping back, which is easily subtracted.
A path may visit a class as often as it has members, so each step is multiplied by the members
that are still `free`.
"""

from typing import Any

import numpy as np

from tagfield.config.compiled import kernel
from tagfield.db.arrays import Array
from tagfield.recommender.potential.formulas import path_conductances
from tagfield.recommender.potential.reach import Reach
from tagfield.recommender.potential.twins import TwinGraph

BULK_STEPS = 3
PROBES = 2000
ZERO: Any = np.int64(0)  # a literal 0 would make numba compile each callee twice


def path_reach(graph: TwinGraph, length: int, run: range, weights: Array, room: int) -> Reach:
    """`room` bounds the number of classes reached, summed over `run`."""
    rows, targets, keys, twin_keys = _search(graph, length, run, room)
    return Reach(rows, keys, weights[targets], twin_keys)


def conductances_to(graph: TwinGraph, length: int, source: int) -> Array:
    """C from each class to a member of `source`."""
    _, targets, keys, twin_keys = _search(graph, length, range(source, source + 1), len(graph))
    row = np.zeros(len(graph))
    row[targets], row[source] = keys, twin_keys[0]
    return row


def most_steps(graph: TwinGraph, length: int) -> Array:
    """For each class, an upper bound on the edges that its search follows."""
    walks, steps = np.ones(len(graph)), np.zeros(len(graph))
    for _ in range(min(length, BULK_STEPS)):
        walks = graph.around(walks)
        steps += np.minimum(walks, len(graph.mutual))
    for _ in range(length - BULK_STEPS):
        steps = np.minimum(graph.around(steps + 1), 1e30)
    return steps


def likely_steps(graph: TwinGraph, length: int) -> float:
    """The edges that all searches follow, by Knuth's estimate: descend at random, and multiply."""
    bulk = most_steps(graph, min(length, BULK_STEPS))
    if length <= BULK_STEPS:
        return float(bulk.sum())
    random, total = np.random.default_rng(0), 0.0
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


def _search(graph: TwinGraph, length: int, run: range, room: int) -> tuple[Array, ...]:
    rows, targets, keys = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    twin_keys = np.zeros(len(run))
    size = _enumerate(
        (graph.neighbours.offsets, graph.neighbours.values.view(np.uint32), graph.mutual),
        graph.sizes.astype(float),
        path_conductances(length),
        run.start,
        np.zeros((3, len(graph))),
        np.empty((3, len(graph) + 1), np.uint32),
        np.empty((2, length), np.int64),
        np.ones(length),
        (rows, targets, keys, twin_keys),
    )
    return rows[:size], targets[:size], keys[:size], twin_keys


@kernel
def _enumerate(
    edges: tuple[Array, ...],
    free: Array,
    per_path: Array,
    first: int,
    sums: Array,
    touched: Array,
    stack: Array,
    ways: Array,
    found: tuple[Array, ...],
) -> int:
    """Fill `found`, and return its size. `ways[d]` paths of users follow `path[: d + 1]`."""
    offsets, neighbours, _ = edges
    rows, targets, keys, twin_keys = found
    path, next_edge = stack[0], stack[1]
    total, reached = sums[0], touched[0]
    deepest = max(len(ways) - BULK_STEPS, 0)
    size = 0
    for row in range(len(twin_keys)):
        source = first + row
        path[0], next_edge[0] = source, offsets[source]
        free[source] -= 1
        depth = count = ZERO
        while depth >= 0:
            end, edge = path[depth], next_edge[depth]
            if depth == deepest:
                count = _finish(
                    edges, free, per_path[depth:], end, ways[depth], sums, touched, count
                )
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
        for target in reached[:count]:
            if target == source:
                twin_keys[row] = total[target] / (free[target] - 1)
            else:
                rows[size], targets[size], keys[size] = row, target, total[target] / free[target]
                size += 1
            total[target] = 0
    return size


@kernel
def _finish(
    edges: tuple[Array, ...],
    free: Array,
    per_path: Array,
    end: int,
    ways: float,
    sums: Array,
    touched: Array,
    count: int,
) -> int:
    """Add the paths that go up to three steps beyond `end`, through classes a, b and c."""
    offsets, neighbours, mutual = edges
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
