import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from plain_potential import plain_distances, plain_potentials
from stores import fill

from tagfield.config.influence import InfluenceSettings
from tagfield.core.arrays import load_arrays, save_arrays
from tagfield.core.errors import DataError
from tagfield.core.reporter import SILENT
from tagfield.pipeline.influence import influence_stage
from tagfield.recommender.potential.field import PotentialField

CHAIN = [("é", "9"), ("9", "10"), ("10", "Z"), ("Z", "a"), ("a", "b")]


def run(db, photo_counts=None, **settings):
    return influence_stage(db, InfluenceSettings.of(**settings), SILENT, photo_counts)


def by_user(db, field, values):
    ids = dict(db.execute("SELECT id, user_id FROM users"))
    return {ids[key]: value for key, value in zip(field.user_keys, values, strict=True)}


def test_there_is_no_output_without_a_contact_between_two_users(db):
    assert run(db) is None
    assert run(db, mass="photos") is None
    fill(db, contacts=[("a", "a")])
    assert run(db) is None


def test_nodes_are_the_users_with_a_contact_in_text_order(db):
    fill(db, photos=[("1", "alone", 0, "x")], contacts=[("b", "a"), ("self", "self")])
    fill(db, contacts=CHAIN)

    output = run(db)
    with db.writing():
        output.write_tables(db)

    assert list(by_user(db, output.arrays, output.arrays.rank)) == ["10", "9", "Z", "a", "b", "é"]
    assert (output.summary["users"], output.summary["edges"]) == (6, 5)
    table = db.execute("SELECT rank, user_id FROM influence").fetchall()
    assert table == list(enumerate(["10", "Z", "9", "a", "b", "é"], 1))


def test_masses_come_from_the_store_unless_counts_are_given(db):
    fill(db, photos=[("1", "9", 0, "x"), ("2", "9", 0, ""), ("3", "b", 0, "x")], contacts=CHAIN)
    distances, nobody = plain_distances(nx.Graph(CHAIN)), dict.fromkeys(nx.Graph(CHAIN), 0)
    counts = np.bincount([db.value("SELECT id FROM users WHERE user_id = 'Z'")])

    for given, mass in ((None, {"9": 2, "b": 1}), (counts, {"Z": 1})):
        field = run(db, given, mass="photos", sigma=2).arrays
        expected = plain_potentials(distances, 2, mass=nobody | mass)
        assert by_user(db, field, field.potential) == pytest.approx(expected)
    with pytest.raises(DataError, match="equal masses"):
        run(db, counts * 0, mass="photos")


@pytest.mark.parametrize("distance", ["paths", "hops"])
def test_a_saved_field_tells_near_from_far_where_the_gaussian_cannot(db, tmp_path, distance):
    fill(db, contacts=CHAIN)
    save_arrays(run(db, sigma=1e-3, distance=distance, path_length=3).arrays, tmp_path)
    field = load_arrays(PotentialField, tmp_path)
    node = by_user(db, field, range(6))
    others = np.array([node[user] for user in ("9", "10", "Z", "a")])

    assert not field.pairwise(node["é"], others).any()
    assert field.closeness(node["é"], others) == pytest.approx([1 / 2, 1 / 3, 1 / 4, 0])


def test_reading_a_field_loads_no_slow_library():
    code = "import sys, tagfield.pipeline.influence; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"pyarrow", "pandas", "scipy.sparse", "networkx"} & set(loaded)
