"""Topological potential: tagfield, with its search for σ, beside scipy products for one σ.

scipy is timed on a seeded sample of users, on every core, and extrapolated. Its potentials for
that sample must equal ours. Compilation is left out.
"""

import argparse

import numpy as np
from measure import REAL_DATA, in_new_process, print_table, timed
from scipy.sparse import csr_array

from tagfield.config.influence import InfluenceSettings
from tagfield.core.compiled import in_threads
from tagfield.recommender.potential.solve import solve
from tagfield.simulator.world import contact_edges
from tagfield.simulator.world_settings import WorldSettings

C1, C2, C3 = 1 / np.expm1([1, 2, 3])
BLOCK_SIZES = (16, 64)


def ours(edges):
    solution = solve(np.arange(edges.max() + 1), *edges, InfluenceSettings())
    field = solution.field
    return field.user_keys, field.potential, field.sigma, len(field.graph), solution.edges


def gaussian(conductances, sigma):
    return np.exp(-((np.log1p(1 / conductances) / sigma) ** 2))


def sparse_products(graph, users, sigma):
    """Rows of A, A² and A³, all sparse."""
    degrees, one = np.diff(graph.indptr), graph[users]
    two = one @ graph
    edges = one.copy()
    ends = np.repeat(degrees[users], degrees[users]) + degrees[one.indices]
    edges.data = C1 - C3 * (ends - 1)
    pairs = edges + (C2 * one + C3 * two) @ graph
    pairs.data = gaussian(pairs.data, sigma)
    return 1 + pairs.sum(axis=1) - pairs[np.arange(len(users)), users]


def dense_blocks(graph, users, sigma):
    """The last product on a dense block, skipping pairs whose Gaussian is below 1e-18."""
    degrees, one = np.diff(graph.indptr), graph[users]
    pairs = graph @ (C2 * one + C3 * (one @ graph)).T.toarray(order="C")
    columns, rows = one.nonzero()
    pairs[rows, columns] += C1 - C3 * (degrees[rows] + degrees[users[columns]] - 1)
    pairs[users, np.arange(len(users))] = 0
    places = np.flatnonzero(pairs > 1 / np.expm1(6.5 * sigma))
    return 1 + np.bincount(places % len(users), gaussian(pairs.ravel()[places], sigma), len(users))


def scipy_sample(products, edges, keys, users, sigma):
    """The time for `users` at the best block size, and their potentials."""
    graph = csr_array((np.ones(edges.shape[1]), edges), (edges.max() + 1,) * 2)
    graph = (graph + graph.T > 0).astype(float)[keys][:, keys]

    def run(size):
        blocks = np.array_split(users, max(1, len(users) // size))
        return np.concatenate(list(in_threads(lambda rows: products(graph, rows, sigma), blocks)))

    seconds, sums = min((timed(run, size) for size in BLOCK_SIZES), key=lambda pair: pair[0])
    return seconds, sums / len(keys) ** 2


def ours_warm(edges):
    """The second of two runs, unless the first was long enough to dwarf loading the kernels."""
    seconds, result = timed(ours, edges)
    return timed(ours, edges) if seconds < 15 else (seconds, result)


def compare(name, edges, sample_size):
    edges = edges[:, edges[0] != edges[1]]
    cost = in_new_process(ours_warm, edges)
    seconds, (keys, potential, sigma, classes, edge_count) = cost.result
    label = f"{name}: {len(keys):,} users, {edge_count:,} edges, {classes:,} neighbour sets"
    rows = [{"Work": f"tagfield, σ searched ({sigma:.4g})", "s": seconds, "GiB": cost.peak_gib}]
    users = np.random.default_rng(0).permutation(len(keys))[:sample_size]
    for products in (sparse_products, dense_blocks):
        peer = in_new_process(scipy_sample, products, edges, keys, users, sigma)
        np.testing.assert_allclose(peer.result[1], potential[users], rtol=1e-8)
        whole = peer.result[0] * len(keys) / len(users)
        work = f"scipy {products.__name__.replace('_', ' ')}, one σ"
        note = f" (extrapolated from {len(users):,} users)" if len(users) < len(keys) else ""
        rows.append(
            {"Work": work + note, "s": whole, "GiB": peer.peak_gib, "× ours": whole / seconds}
        )
    print_table(label, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=float, nargs="*", default=[0.01, 0.1], help="shares of paper scale, up to 1"
    )
    parser.add_argument("--sample", type=int, default=512, help="users that scipy is timed on")
    options = parser.parse_args()
    for name in ("lastfm", "flickr-contacts"):
        if (path := REAL_DATA / name / "contacts.csv").exists():
            compare(name, np.loadtxt(path, int, delimiter=",", skiprows=1).T, options.sample)
    for share in options.scale:
        edges = np.array(contact_edges(WorldSettings.paper_scale(share)))
        compare(f"simulated, {share:.0%} of paper scale", edges, options.sample)


if __name__ == "__main__":
    main()
