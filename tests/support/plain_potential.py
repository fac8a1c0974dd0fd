"""Topological potential straight from the formulas, one pair at a time."""

import math

import networkx as nx

KERNELS = {
    "gaussian": lambda d, sigma: math.exp(-((d / sigma) ** 2)),
    "reciprocal": lambda d, sigma: 1 / (sigma * d + 1),
    "inverse-square": lambda d, sigma: 1 / ((sigma * d) ** 2 + 1),
}


def plain_distances(graph, distance="paths", path_length=3, directed=False):
    """D(j, i) as `[i][j]`, for users with an edge and pairs within reach."""
    graph = (nx.DiGraph if directed else nx.Graph)(
        edge for edge in graph.edges() if len(set(edge)) > 1
    )
    found = {i: {i: 0.0} for i in graph}
    for j in graph:
        if distance == "hops":
            reached = nx.single_source_shortest_path_length(graph, j, path_length or None)
        else:
            conductance = {}
            for path in nx.all_simple_paths(graph, j, set(graph) - {j}, path_length or None):
                conductance[path[-1]] = conductance.get(path[-1], 0) + 1 / (
                    math.e ** (len(path) - 1) - 1
                )
            reached = {i: math.log(1 + 1 / c) for i, c in conductance.items()}
        for i, d in reached.items():
            found[i][j] = d
    return found


def plain_potentials(distances, sigma, kernel="gaussian", mass=None):
    mass = mass or dict.fromkeys(distances, 1)
    scale = len(distances) * sum(mass[j] for j in distances)
    return {
        i: sum(mass[j] * KERNELS[kernel](d, sigma) for j, d in row.items()) / scale
        for i, row in distances.items()
    }


def plain_entropy(distances, sigma, kernel="gaussian"):
    potentials = plain_potentials(distances, sigma, kernel).values()
    total = sum(potentials)
    return -sum(p / total * math.log(p / total) for p in potentials)
