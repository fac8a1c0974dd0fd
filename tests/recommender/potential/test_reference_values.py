"""Figures that were worked out independently of this code."""

import networkx as nx
import numpy as np
import pytest

from tagfield import topological_potential
from tagfield.config.influence import InfluenceSettings
from tagfield.recommender.potential.solve import solve


@pytest.mark.parametrize(
    ("distance", "sigma", "entropy", "highest"),
    [("hops", 1.0169, 3.43586, [33, 0, 32, 2, 1]), ("paths", 0.5704, 3.33818, [33, 32, 0, 2, 1])],
)
def test_karate_club(distance, sigma, entropy, highest):
    found = topological_potential(nx.karate_club_graph(), distance=distance)
    assert (round(found.sigma, 4), round(found.entropy, 5)) == (sigma, entropy)
    assert list(found)[:5] == highest
    assert not found.on_boundary


@pytest.mark.parametrize(
    ("name", "sigma", "entropy", "greatest", "highest"),
    [
        ("lastfm", 0.06989, 5.9060, 5.660e-5, [1300, 1023, 179, 1247, 129]),
        ("flickr-contacts", 0.003523, 8.4207, 1.833e-7, [837, 142, 675, 902, 109]),
    ],
)
@pytest.mark.large
def test_real_contacts(shared, name, sigma, entropy, greatest, highest):
    edges = np.loadtxt(shared / "data" / name / "contacts.csv", int, delimiter=",", skiprows=1)
    solution = solve(np.arange(edges.max() + 1), *edges.T, InfluenceSettings())
    field = solution.field
    assert (field.sigma, field.potential.max()) == pytest.approx((sigma, greatest), rel=3e-4)
    assert round(solution.entropy, 4) == entropy
    assert field.user_keys[np.argsort(field.rank)[:5]].tolist() == highest
