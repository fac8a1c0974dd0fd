"""The lane sweep, which only large graphs get by themselves, and the estimates of time."""

import networkx as nx
import numpy as np
import pytest
from plain_potential import KERNELS, plain_distances, plain_entropy, plain_potentials

from tagfield import Reporter, topological_potential
from tagfield.core.errors import SettingsError
from tagfield.recommender.potential import lane_sweep, solve, sweeps
from tagfield.recommender.potential.lane_sweep import LaneSweep


def use_lanes(monkeypatch):
    monkeypatch.setattr(solve, "choose_sweep", lambda graph, *_: LaneSweep(graph))
    monkeypatch.setattr(lane_sweep, "STRIPE", 256)


def snowball(seed, listed, users, contacts):
    """A few listed users, of unequal appetite, follow everyone else."""
    random = np.random.default_rng(seed)
    followers = (listed * random.random(contacts) ** 2).astype(int)
    followed = (users * random.random(contacts) ** 2).astype(int)
    edges = zip(followers.tolist(), followed.tolist(), strict=True)
    return nx.Graph((a, b) for a, b in edges if a != b)


@pytest.mark.parametrize(("seed", "kernel"), list(enumerate(KERNELS)))
def test_lanes_follow_the_formulas(seed, kernel, monkeypatch):
    use_lanes(monkeypatch)
    graph = snowball(seed, 70, 260, 380)
    mass = {node: node % 4 for node in graph}
    distances = plain_distances(graph)

    found = topological_potential(graph, kernel=kernel, mass=mass)

    expected = plain_potentials(distances, found.sigma, kernel, mass)
    assert found == pytest.approx(expected, rel=1e-11, abs=0)
    for point in found.curve[::16]:
        plain = plain_entropy(distances, point["sigma"], kernel)
        assert point["entropy"] == pytest.approx(plain, abs=2e-4)


@pytest.mark.parametrize("sigma", [None, 0.002, 1])
@pytest.mark.parametrize(
    "graph",
    [snowball(0, 60, 3000, 9000), nx.gnp_random_graph(384, 0.8, seed=0), nx.star_graph(16_000)],
    ids=["snowball", "dense", "star"],
)
def test_lanes_equal_the_search_from_each_user(graph, sigma, monkeypatch):
    by_rows = topological_potential(graph, sigma=sigma)
    use_lanes(monkeypatch)
    assert topological_potential(graph, sigma=sigma).sigma == pytest.approx(by_rows.sigma, rel=1e-3)
    by_lanes = topological_potential(graph, sigma=by_rows.sigma)
    np.testing.assert_allclose([by_lanes[node] for node in by_rows], list(by_rows.values()), 1e-11)


@pytest.mark.parametrize("sweep", ["lanes", "paths", "hops"])
def test_the_thread_count_changes_no_bit(sweep, monkeypatch):
    monkeypatch.setattr(sweeps, "STEPS_PER_RUN", 100_000)
    if sweep == "lanes":
        use_lanes(monkeypatch)
    graph, results = snowball(1, 60, 3000, 9000), []
    for threads in ("1", "5"):
        monkeypatch.setenv("TAGFIELD_THREADS", threads)
        found = topological_potential(graph, distance="hops" if sweep == "hops" else "paths")
        results.append((found.sigma, found.entropy, found.curve, list(found.items())))
    assert results[0] == results[1]


def test_a_hopeless_path_length_is_refused():
    with pytest.raises(SettingsError, match=r"would take about .* years.*shorter path length"):
        topological_potential(nx.gnm_random_graph(300, 3000, seed=0), path_length=14)


def test_long_paths_are_counted_where_they_are_few():
    assert topological_potential(nx.ladder_graph(8), path_length=0).sigma > 0
    assert topological_potential(nx.path_graph(200), path_length=64).sigma > 0
    with pytest.raises(SettingsError, match="up to 64 steps"):
        topological_potential(nx.path_graph(200), path_length=65)


def test_a_long_run_is_announced_and_then_shows_progress(monkeypatch):
    monkeypatch.setattr(sweeps, "SECONDS_PER_STEP", 1e-2)
    monkeypatch.setattr(sweeps, "STEPS_PER_RUN", 2000)
    heard = []

    class Listener(Reporter):
        def note(self, message):
            heard.append(message)

        def progress(self, task, done, total=None, detail=""):
            heard.append((task, done / total))

    topological_potential(nx.karate_club_graph(), path_length=4, reporter=Listener())

    assert "should take about" in heard[0]
    shares = [share for task, share in heard[1:] if task == "influence: potentials"]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
