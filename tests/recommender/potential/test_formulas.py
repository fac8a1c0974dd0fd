"""The compiled sweeps against the plain formulas, and the search for σ."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_potential import KERNELS, plain_distances, plain_entropy, plain_potentials

from tagfield import topological_potential
from tagfield.recommender.potential.formulas import ranks
from tagfield.recommender.potential.search import least_entropy


@st.composite
def graphs_with_twins(draw):
    """A small directed graph, each node of which is copied up to three times."""
    copies = draw(st.lists(st.sampled_from([1, 1, 2, 3]), min_size=2, max_size=5))
    pairs = [(a, b) for a in range(len(copies)) for b in range(len(copies)) if a != b]
    edges = draw(st.lists(st.sampled_from(pairs), min_size=1, max_size=12))
    return nx.DiGraph(
        ((a, i), (b, j)) for a, b in edges for i in range(copies[a]) for j in range(copies[b])
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("distance", "path_length"),
    [*(("paths", length) for length in range(1, 6)), ("hops", 0), ("hops", 1), ("hops", 2)],
)
@given(graphs_with_twins(), st.sampled_from(list(KERNELS)), st.floats(0.3, 3), st.randoms())
def test_potentials_follow_the_formulas(
    distance, path_length, directed, graph, kernel, sigma, random
):
    settings = {"distance": distance, "path_length": path_length, "directed": directed}
    mass = {node: random.choice([0, 1, 7.5]) for node in graph} | {next(iter(graph)): 2}
    distances = plain_distances(graph, **settings)

    found = topological_potential(graph, kernel=kernel, sigma=sigma, mass=mass, **settings)

    assert found == pytest.approx(
        plain_potentials(distances, sigma, kernel, mass), rel=1e-11, abs=0
    )
    assert found.entropy == pytest.approx(plain_entropy(distances, sigma, kernel))
    node = random.choice(list(graph))
    pairwise = {j: KERNELS[kernel](distances[node].get(j, math.inf), sigma) for j in graph}
    assert found.pairwise(node) == pytest.approx(pairwise, rel=1e-11, abs=0)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("distance", "path_length"), [("paths", 3), ("paths", 6), ("hops", 0)])
def test_a_graph_of_many_runs_follows_the_formulas(distance, path_length, directed, monkeypatch):
    monkeypatch.setattr("tagfield.recommender.potential.sweeps.STEPS_PER_RUN", 5000)
    graph = nx.gnm_random_graph(200, 230, seed=1, directed=True)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    settings = {"distance": distance, "path_length": path_length, "directed": directed}
    distances = plain_distances(graph, **settings)

    found = topological_potential(graph, **settings)

    assert found == pytest.approx(plain_potentials(distances, found.sigma), rel=1e-11, abs=0)
    for point in found.curve[::10]:
        assert point["entropy"] == pytest.approx(plain_entropy(distances, point["sigma"]), abs=1e-4)


def test_no_limit_counts_every_simple_path():
    graph = nx.krackhardt_kite_graph()
    expected = plain_potentials(plain_distances(graph, path_length=0), 1)
    assert topological_potential(graph, path_length=0, sigma=1) == pytest.approx(
        expected, rel=1e-11
    )


@pytest.mark.parametrize("kernel", KERNELS)
@given(graphs_with_twins(), st.sampled_from(["paths", "hops"]), st.booleans())
def test_no_sigma_beats_the_one_found(kernel, graph, distance, directed):
    distances = plain_distances(graph, distance, 3, directed)
    found = topological_potential(
        graph, kernel=kernel, distance=distance, path_length=3, directed=directed
    )
    scan = [plain_entropy(distances, sigma, kernel) for sigma in np.geomspace(1e-3, 1e3, 60)]
    assert found.entropy <= min(scan) + (2e-3 if found.on_boundary else 1e-6)


def test_the_deeper_of_two_dips_wins_even_when_the_grid_favours_the_other():
    def entropy(sigma):
        x = math.log(sigma)
        return 5 - math.exp(-((x + 3) ** 2)) - 1.1 * math.exp(-(((x - 4.107) / 0.08) ** 2))

    search = least_entropy(entropy, 1e-3, 1e3)

    assert search.sigma == pytest.approx(math.exp(4.107), rel=1e-4)
    assert not search.on_boundary


@pytest.mark.parametrize("graph", [nx.cycle_graph(9), nx.grid_2d_graph(12, 12)])
def test_entropy_without_a_dip_ends_on_the_boundary(graph):
    found = topological_potential(graph)
    assert found.on_boundary
    assert found.sigma in (found.curve[0]["sigma"], found.curve[-1]["sigma"])


def test_sigma_is_searched_with_equal_masses():
    graph = nx.karate_club_graph()
    equal, weighed = topological_potential(graph), topological_potential(graph, mass=range(34))
    assert (weighed.sigma, weighed.entropy) == (equal.sigma, equal.entropy)
    assert list(weighed) != list(equal)


def test_potentials_tie_at_twelve_significant_digits():
    potentials = [0, 2e-14, 2.0000000000001e-14, 2.00000000001e-14, 0.99999999999999e-7, 1e-7, 0]
    assert ranks(np.array(potentials)).tolist() == [5, 3, 4, 2, 0, 1, 6]
