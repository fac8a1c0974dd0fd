"""Photos that were stored after the build, or that a query brings, count at once."""

import json
import time

import pytest
from plain import Data, built, random_data, random_queries
from stores import fill

import tagfield
from tagfield.recommender import history

PERSONAL = ("hu-pc", "rae-pc", "hu-pt", "bll", "own-jaccard")


def scores(store, queries, name):
    store.define("own-jaccard", context="personal", scorer="sum", measure="jaccard")
    answers = store.recommend_many(queries, method=name, k=500)
    return [{s.tag: round(s.score, 9) for s in answer} for answer in answers]


@pytest.mark.parametrize("settings", [{}, {"min_tags": 2, "stop_tag": ["a0", "b1", "é2", "я3"]}])
def test_personal_answers_equal_those_of_a_new_build(tmp_path, settings):
    # A time apiece, since the order of photos of one second goes by their ids.
    photos = [
        (str(n), user, 3 * (n * 37 % 150), tags)
        for n, (_, user, _, tags) in enumerate(random_data(5, tags=90).photos)
    ]
    old, new = photos[:50], [*photos[50:], ("new", "newcomer", 7, {"x", "y"})]
    queries = [*random_queries(Data(photos), 1, 60), {"user": "newcomer", "tags": ["x"]}]
    queries = [{"time": 500} | query for query in queries]
    store = built(tmp_path / "s.db", Data(old), only="cooccurrence", **settings)
    with_history = [
        query | {"history": [{"tags": p[3], "time": p[2]} for p in new if p[1] == query["user"]]}
        for query in queries
    ]
    brought = [scores(store, with_history, name) for name in PERSONAL]
    Data(new).write(store.db)
    stored = [scores(store, queries, name) for name in PERSONAL]
    store.build(only="cooccurrence")
    assert brought == stored == [scores(store, queries, name) for name in PERSONAL]


@pytest.fixture
def store(db):
    fill(db, [("1", "ann", 10, "sea Sky"), ("2", "ann", 20, "sea boat"), ("3", "bo", 30, "sea")])
    store = tagfield.Store(db)
    store.build(only="cooccurrence")
    return store


def tags(store, method="hu-pt", **query):
    return [s.tag for s in store.recommend(**{"user": "ann"} | query, method=method)]


@pytest.mark.parametrize("uploaded", [None, "now"])
def test_a_photo_of_this_very_second_counts_in_the_next_query(store, cli, uploaded):
    assert "fog" not in tags(store)
    fill(store.db, [("4", "ann", uploaded and int(time.time()), "Fog")])
    assert tags(store)[0] == "fog"
    assert "fog" not in tags(store, user="bo")
    result = cli("recommend", store.db.path, "--user", "ann", "--method", "bll", "-k", 1)
    assert result.stdout.split()[::2] == ["fog", "Fog"]


def test_a_retagged_photo_counts_once_and_as_it_is_now(store):
    with store.db.writing():
        store.db.execute("UPDATE photos SET tags = 'sea\tship' WHERE photo_id = '2'")
    answer = store.recommend("sea", user="ann", method="hu-pc")
    assert {s.tag: s.score for s in answer} == {"sky": 0.5, "ship": 0.5}
    assert tags(store) == ["sea", "ship", "sky"]


def test_a_querys_history_joins_the_stores(store, cli, tmp_path):
    fill(store.db, [("4", "ann", 40, "fog")])
    (file := tmp_path / "h.jsonl").write_text('{"tags": ["mist"], "time": 35}\n{"tags": ["rain"]}')
    flags = "--user", "ann", "--method", "hu-pt", "--history", file, "--json"
    found = json.loads(cli("recommend", store.db.path, *flags).stdout)["tags"]
    assert [suggestion["tag"] for suggestion in found[:4]] == ["rain", "fog", "mist", "sea"]


def test_only_the_newest_of_a_long_history_count(store, monkeypatch):
    monkeypatch.setattr(history, "MAX_HISTORY", 2)
    photos = [{"tags": [f"t{n}"], "time": n} for n in range(9)]
    assert tags(store, user=None, history=photos, time=6) == ["t5", "t4"]


def test_a_tag_below_the_builds_minimum_of_users_stays_out(store):
    store.build(only="cooccurrence", min_users=2)
    assert tags(store, history=[{"tags": ["fog", "sky", "sea"]}]) == ["sea"]


def test_a_label_is_the_users_usual_spelling_or_else_the_commonest(db):
    spellings = {"ann": ["NewYork"] * 2, "bo": ["New-York"] * 3, "cy": ["sea"]}
    fill(db, [(f"{u}{n}", u, n, t) for u, own in spellings.items() for n, t in enumerate(own)])
    store = tagfield.Store(db)
    store.build(only="cooccurrence")

    def label(user, typed=0):
        photos = [{"tags": ["New York"]}] * typed
        return store.recommend(user=user, history=photos, prefix="new y", method="popular")[0].label

    assert [label("ann"), label("cy"), label(None)] == ["NewYork", "New-York", "New-York"]
    assert [label("ann", 1), label("ann", 2), label("cy", 1)] == ["NewYork", "New York", "New York"]
    assert store.recommender.labels("ann", ["newyork", "unseen"]) == ["NewYork", "unseen"]


@pytest.mark.parametrize("name", ["hu-cc", "hu", "rae", "hu-simple", "rae-cc", "popular"])
def test_a_completion_beyond_every_inner_cut_is_found(db, name):
    common = " ".join(f"t{n}" for n in range(150))
    fill(db, [("1", "ann", 1, f"sea {common}"), ("2", "ann", 2, f"sea {common} zebra")])
    store = tagfield.Store(db)
    store.build(only="cooccurrence")
    assert tags(store, name, tags=["sea"], prefix="Z") == ["zebra"]
