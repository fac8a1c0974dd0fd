import networkx as nx
import pandas as pd
import pytest

from tagfield import topological_potential
from tagfield.core.errors import DataError, SettingsError

EDGES = [(1, "b"), ("b", (2, 3)), ((2, 3), frozenset()), ("b", 4.5)]


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_directions_repeats_loops_and_weights_are_ignored(kind):
    graph = kind([*EDGES, *EDGES, ("b", 1), (1, 1)])
    nx.set_edge_attributes(graph, 5, "weight")
    assert topological_potential(graph) == topological_potential(nx.Graph(EDGES))


def test_directed_potential_flows_to_the_followed():
    fans = [(fan, "star") for fan in range(4)]
    found = topological_potential(nx.DiGraph(fans), directed=True, sigma=1)
    assert found["star"] > found[0] == 1 / 25
    undirected = nx.Graph(fans)
    assert topological_potential(undirected, directed=True) == topological_potential(undirected)


def test_isolated_nodes_get_nothing_and_change_nothing():
    graph = nx.Graph([("loop", "loop"), *EDGES])
    graph.add_node("alone")
    found = topological_potential(graph)
    assert found == topological_potential(nx.Graph(EDGES)) | {"alone": 0, "loop": 0}
    assert found.pairwise("alone") == dict.fromkeys(graph, 0) | {"alone": 1}
    assert found.pairwise("b")["alone"] == 0
    with pytest.raises(DataError, match="no node 'absent'"):
        found.pairwise("absent")


@pytest.mark.parametrize("size", [0, 3])
def test_a_graph_without_edges_has_no_sigma(size):
    found = topological_potential(nx.empty_graph(size))
    assert (found, found.sigma, found.entropy) == (dict.fromkeys(range(size), 0), None, None)


def test_ties_go_by_text():
    assert list(topological_potential(nx.cycle_graph([9, 100, 10, 2]), sigma=1)) == [10, 100, 2, 9]


def test_every_way_to_give_masses_agrees():
    graph, masses = nx.path_graph("cab"), {"a": 1, "b": 5, "c": 0}
    nx.set_node_attributes(graph, masses, "photos")
    expected = topological_potential(graph, mass=masses)
    assert expected != topological_potential(graph)
    for mass in ("photos", [0, 2, 10], pd.Series(masses)):
        assert topological_potential(graph, mass=mass) == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"mass": "absent"},
        {"mass": [1, 2]},
        {"mass": [1, -1, 1]},
        {"mass": [1, float("nan"), 1]},
        {"mass": ["a", "b", "c"]},
        {"mass": 3},
        {"sigma": 0},
        {"kernel": "cubic"},
        {"path_length": -1},
        {"hops": 3},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(SettingsError, match=f"^{next(iter(settings))}"):
        topological_potential(nx.path_graph(3), **settings)
