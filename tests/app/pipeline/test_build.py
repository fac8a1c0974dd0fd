"""What a build runs, skips and leaves behind, and what `recommend` then answers from."""

import json
import shutil

import pytest
from plain import random_data
from stores import fill

import tagfield
from tagfield.etl import stages


@pytest.fixture
def store(db):
    random_data(0, users=20, photos=300).write(db)
    return tagfield.Store(db)


def ran(outcomes):
    return {name for name, outcome in outcomes.items() if outcome.endswith(" s")}


def test_only_stages_with_changed_inputs_run(store):
    assert ran(store.build()) >= {"tags", "cooccurrence", "influence"}
    assert ran(store.build()) == set()
    fill(store.db, [("new", "u1", 999, "sea sky")])
    assert ran(store.build()) - {"ranker"} == {"tags", "cooccurrence"}
    assert ran(store.build(kernel="reciprocal")) == {"influence"}
    assert len(list(store.db.index_folder.glob("tags-*"))) == 1


def test_settings_are_kept_until_reset(store, tmp_path):
    stop_list = tmp_path / "stop.txt"
    commonest = lambda: store.recommend(method="popular")[0].tag  # noqa: E731
    store.build(only="cooccurrence")
    first = commonest()
    stop_list.write_text(f"\ufeff{first.upper()}\r\n\r\nother\r\n")
    store.build(only="cooccurrence", stop_list=stop_list)
    assert ran(store.build(only="cooccurrence")) == set()
    assert commonest() != first
    store.build(only="cooccurrence", reset=True)
    assert commonest() == first


def test_a_stage_without_data_says_so_and_succeeds(db, cli):
    assert "tags: skipped: no tagged photos" in cli("build", db.path).stderr
    fill(db, [("1", "ann", None, "sea sky")])
    assert "influence: skipped: no contacts" in cli("build", db.path).stderr
    answer = cli("recommend", db.path, "sea", "--json")
    assert json.loads(answer.stdout)["tags"][0]["tag"] == "sky"
    assert "fixed mixture" in answer.stderr


def test_a_stage_that_dies_leaves_the_last_result_whole(store, monkeypatch):
    store.build(only="cooccurrence")
    pairs = store.db.execute("SELECT * FROM cooccurrence").fetchall()
    answer = store.recommend(method="hu")
    fill(store.db, [(f"new{n}", "u1", 999, "sea sky") for n in range(500)])

    def disk_full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(stages, "write_cooccurrence", disk_full)
    with pytest.raises(tagfield.TagfieldError, match="No space"):
        store.build(only="cooccurrence")
    assert store.db.execute("SELECT * FROM cooccurrence").fetchall() == pairs
    assert tagfield.open(store.db.path).recommend(method="hu") == answer
    assert len(list(store.db.index_folder.glob("cooccurrence-*"))) == 1


def test_recommend_never_builds_and_says_when_it_is_behind(store, cli):
    path = store.db.path
    assert "run `tagfield build`" in cli("recommend", path, code=1).stderr
    store.build(only="cooccurrence")
    assert "changed" not in cli("recommend", path).stderr
    fill(store.db, [("new", "u1", 999, "sea sky")])
    stale = cli("recommend", path, "sea", "--method", "hu-cc")
    assert "has changed since the last build" in stale.stderr and not stale.stdout
    store.build(only="cooccurrence")
    assert cli("recommend", path, "sea", "--method", "hu-cc").stdout.split() == ["sky", "1"]


def test_a_deleted_index_is_built_again(store):
    store.build(only="cooccurrence")
    answer = store.recommend(method="hu")
    shutil.rmtree(store.db.index_folder)
    assert ran(store.build(only="cooccurrence")) == {"tags", "cooccurrence"}
    assert store.recommend(method="hu") == answer


def test_an_upgrade_rebuilds_only_if_it_lays_the_index_out_anew(store, monkeypatch):
    store.build(only="cooccurrence")
    monkeypatch.setattr("tagfield.db.stages.VERSION", "10.0.0")
    assert store.recommend(method="hu") and not ran(store.build(only="cooccurrence"))
    monkeypatch.setattr("tagfield.db.stages.LAYOUT", 0)
    assert ran(store.build(only="cooccurrence")) == {"tags", "cooccurrence"}


def test_a_second_build_is_refused(store, cli):
    with store.db.only_one("build"):
        assert "another build" in cli("build", store.db.path, code=1).stderr
