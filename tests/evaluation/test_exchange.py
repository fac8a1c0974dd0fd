"""Test files, exported splits and validation queries."""

import csv
import json
import shutil

import pytest
from evaluating import answers, exported_queries, folksonomy
from stores import fill

import tagfield
from tagfield.db.splits import load_split

METHODS = ["hu", "rae", "bll", "hu-pt"]
FIGURES = ("queries", "users", "methods", "intervals", "p_values", "lacks", "inputs", "breakdowns")


@pytest.fixture
def store(db):
    return folksonomy(db)


def figures(evaluation):
    return {key: evaluation.summary[key] for key in FIGURES}


def imported(folder, path):
    store = tagfield.open(path, create=True)
    store.import_files(folder)
    return store


@pytest.mark.parametrize(
    ("settings", "build", "dated"),
    [
        ({"protocol": "replay", "random_seed": 3}, {"min_users": 3, "min_tags": 2}, True),
        ({"protocol": "newest", "core": 2}, {"mass": "photos"}, True),
        ({"protocol": "hu", "test_tags": 4, "test_photos": 2, "test_users": 20}, {}, False),
        ({"protocol": "latest"}, {}, "partly"),
    ],
    ids=["replay", "core", "hu, undated", "partly dated"],
)
def test_an_exported_split_gives_the_same_figures_elsewhere(db, tmp_path, settings, build, dated):
    store, folder = folksonomy(db, bool(dated)), tmp_path / "split"
    if dated == "partly":
        with db.writing():
            db.execute("UPDATE photos SET uploaded = NULL WHERE id % 3 = 0 OR user_id = 'u5'")
        fill(db, [("untagged", "u1", 1_000_000_000, "")])
    store.build(only="tags", **build)
    methods = [*METHODS, *(["rste", "folkrank", "learned"] if "min_users" in build else [])]
    here = store.evaluate(method=methods, **settings)
    store.export(folder, split=here.summary["split"])
    with imported(folder, tmp_path / "elsewhere.db") as elsewhere:
        if "mass" in build:
            with pytest.raises(tagfield.TagfieldError, match="goes with mass = photos"):
                elsewhere.evaluate(method=METHODS, test=folder / "test.jsonl")
            elsewhere.build(only="tags", **build)
        there = elsewhere.evaluate(method=methods, test=folder / "test.jsonl")
    assert figures(there) == figures(here)
    with pytest.raises(tagfield.TagfieldError, match="into a store of its own"):
        store.evaluate(method="hu", test=folder / "test.jsonl")


@pytest.mark.parametrize(("protocol", "dated"), [("replay", True), ("latest", False)])
def test_recommend_answers_exported_queries_as_evaluate_did(db, tmp_path, protocol, dated):
    store, folder = folksonomy(db, dated), tmp_path / "split"
    expected = answers(store, tmp_path / "runs", protocol=protocol, method=METHODS)
    store.export(folder, split=protocol)
    with imported(folder, tmp_path / "elsewhere.db") as elsewhere:
        elsewhere.build(only=["cooccurrence", "influence"])
        for method in METHODS:
            lists = elsewhere.recommend_many(exported_queries(folder), method=method, k=100)
            found = {n: [s.tag for s in tags] for n, tags in enumerate(lists, 1) if tags}
            assert found == expected[method], method


def test_a_pseudonymous_splits_queries_are_as_coarse_as_its_photos(store, tmp_path):
    store.export(tmp_path / "out", split="replay", pseudonymous=True)
    queries = exported_queries(tmp_path / "out")
    photos = [*queries, *(photo for query in queries for photo in query.get("history", ()))]
    with (tmp_path / "out/photos.csv").open(encoding="utf-8-sig") as file:
        items = {row["item_id"] for row in csv.DictReader(file)}
    assert len(photos) > len(queries) and {photo["item"] for photo in photos} & items
    assert {(p["longitude"], p["time"] % 86_400, "title" in p) for p in photos} == {
        (-70.1, 0, False)
    }
    with pytest.raises(tagfield.TagfieldError, match="holds a pseudonymous export"):
        store.evaluate(method="hu", trec=tmp_path / "out")


def test_a_published_split_runs_as_it_is(store, cli, tmp_path):
    ours = store.evaluate(protocol="newest", method=METHODS)
    tested = [query.photo_id for query in load_split(store.db, "newest-1").queries]
    store.export(tmp_path / "train", split="newest")
    photos = store.table("photos").drop(columns="raw_tags")
    photos[photos.photo_id.isin(tested)].to_csv(test := tmp_path / "test.csv", index=False)
    with imported(tmp_path / "train", tmp_path / "train.db") as training:
        assert figures(training.evaluate(test=test, method=METHODS)) == figures(ours)
        again = training.evaluate(test=test, method="hu", protocol="newest").summary
        assert again["split"] == "test-1" and len(training.table("photos")) < len(photos)
    assert figures(store.evaluate(test=test, method=METHODS)) == figures(ours), "it holds them too"
    refusal = cli("evaluate", store.db.path, "--test", test, "--core", 2, code=2)
    assert "leave out --core" in refusal.stderr


def test_a_test_file_that_leaves_no_training_is_refused(tmp_path):
    (test := tmp_path / "test.csv").write_text("photo_id,user_id,tags\n1,ann,sea sky\n2,bob,sea\n")
    with (
        imported(test, tmp_path / "same.db") as store,
        pytest.raises(tagfield.TagfieldError, match="no photo left to train on"),
    ):
        store.evaluate(test=test)


def test_a_test_files_users_and_ids_are_its_own(store, tmp_path):
    taken = store.db.value("SELECT photo_id FROM photos WHERE tags != '' AND user_id != 'u1'")
    (test := tmp_path / "test.csv").write_text(
        f"photo_id,user_id,tags\n{taken},u1,sea sky\nb,stranger,sea\nc,u2,sea\nd,u3,\n"
    )
    store.forget("u2")
    summary = store.evaluate(test=test, method=["hu", "bll"]).summary
    assert (summary["queries"], summary["unseen_users"]) == (2, 1)
    store.forget("stranger")
    assert [query.user for query in load_split(store.db, summary["split"]).queries] == ["u1"]
    assert store.db.value("SELECT count(*) FROM query_fields") == 1


def test_an_outside_run_is_scored_on_the_validation_queries(store, cli, tmp_path):
    store.export(folder := tmp_path / "split", split="latest")
    ours = store.evaluate(split="latest", validation=True, method="rae", trec=tmp_path).summary
    assert (tmp_path / "qrels").read_text() == (folder / "validation.qrels").read_text()
    assert (ours["split"], ours["validation"]) == ("latest-1-validation", True)
    run = shutil.copy(tmp_path / "rae.run", tmp_path / "mine.run")
    for split in ("latest-1", "latest-1-validation"):
        flags = ["--split", split, "--method", "hu", "--run", f"mine={run}", "--json"]
        theirs = json.loads(cli("evaluate", store.db.path, *flags).stdout)
        assert (theirs["split"], theirs["methods"]["mine"]) == (
            ours["split"],
            ours["methods"]["rae"],
        )
    test, validation = (load_split(store.db, name) for name in ("latest-1", ours["split"]))
    assert not {q.photo_id for q in test.queries} & {q.photo_id for q in validation.queries}
