import json

import networkx as nx
import pytest
from stores import fill

import tagfield
from tagfield.core.errors import SettingsError


@pytest.fixture
def karate(db):
    fill(db, contacts=[(str(a), str(b)) for a, b in nx.karate_club_graph().edges])
    return db


@pytest.fixture
def ask(cli, karate):
    return lambda *flags: json.loads(cli("influence", karate.path, "--json", *flags).stdout)


def test_json_lists_everyone_highest_first(ask):
    answer = ask()
    potentials = [user["potential"] for user in answer["users"]]
    assert (round(answer["sigma"], 4), round(answer["entropy"], 5)) == (0.5704, 3.33818)
    assert potentials == pytest.approx(sorted(potentials, reverse=True))
    assert len(potentials) == 34
    assert [user["user"] for user in ask("--top", 3)["users"]] == ["33", "32", "0"]


def test_the_table_shows_sigma_and_twenty_users(cli, karate):
    lines = cli("influence", karate.path).stdout.splitlines()
    assert lines[0].startswith("σ = 0.5704")
    assert lines[3].split()[::2] == ["1", "33"]
    assert len(lines) == 23


def test_settings_are_kept_until_they_are_changed(ask):
    assert ask("--distance", "hops", "--sigma", 2)["sigma"] == 2
    assert ask()["sigma"] == 2
    assert round(ask("--sigma", "search", "--path-length", 0)["sigma"], 4) == 1.0169


def test_a_current_ranking_is_read_even_during_a_build(ask, karate):
    first = ask()
    with karate.only_one("build"):
        assert ask("--kernel", "gaussian") == first


def test_a_new_contact_renews_the_ranking(ask, karate):
    ask()
    fill(karate, contacts=[("new", "0")])
    assert len(ask()["users"]) == 35


def test_a_minimum_on_the_boundary_is_pointed_out(cli, db):
    fill(db, contacts=[("a", "b")])
    assert "boundary" in cli("influence", db.path).stdout


def test_failures_name_their_cause(cli, db):
    assert "no contacts" in cli("influence", db.path, code=1).stderr
    assert "sigma" in cli("influence", db.path, "--sigma", "-1", code=2).stderr
    fill(db, contacts=[("a", "b")])
    assert "mass of 0" in cli("influence", db.path, "--mass", "photos", code=1).stderr


def test_python_gets_the_same_with_the_curve(karate):
    with tagfield.open(karate.path) as store:
        found = store.influence(2, distance="hops")
        with pytest.raises(SettingsError, match="top"):
            store.influence(-1)
    assert [user for user, _ in found.users] == ["33", "0"]
    assert min(found.curve, key=lambda point: point["entropy"])["sigma"] == found.sigma
