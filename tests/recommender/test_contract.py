"""What every method of the registry promises."""

import shutil

import pytest
from plain import random_data, random_queries
from stores import fill

import tagfield
from tagfield.recommender import models
from tagfield.recommender.registry import Methods

ALL = list(Methods())
TRAINED = [name for name in ALL if Methods()[name].kind.fit is not tagfield.Recommender.fit]
DATA = random_data(7, users=40, photos=1000, tags=150, most_tags=10)
LEAVER, LEAVERS_TAG = "u3", "withdrawn"


def described(number):
    return {"item": f"i{number % 50}", "latitude": 44 + number % 9 / 100, "longitude": -68}


QUERIES = [
    {"time": 900} | query
    for query in [
        {},
        {"tags": ["unseen"], "item": "unseen", "title": "Ünseen", "taken": -5},
        {"tags": ["?!"], "user": "", "prefix": "?", "latitude": 0, "longitude": 0},
        {"user": "stranger", "tags": ["new"], "history": [{"tags": ["new", "newer"]}, {}]},
        *(query | described(n) for n, query in enumerate(random_queries(DATA, 0, 130))),
    ]
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with tagfield.open(tmp_path_factory.mktemp("contract") / "s.db", create=True) as store:
        DATA.write(store.db)
        fill(store.db, [(f"w{n}", LEAVER, n, f"{LEAVERS_TAG} a{n}") for n in range(30)])
        with store.db.writing():
            store.db.execute(
                "UPDATE photos SET item_id = 'i' || (id % 50), longitude = -68,"
                " latitude = 44 + id % 9 / 100.0"
            )
        store.build()
        yield store


def ranking(answer):
    """Scores to the precision of float32, whose sums may depend on a batch's shape."""
    return [(s.tag, pytest.approx(s.score, rel=1e-4, abs=1e-6)) for s in answer]


def pairs(answer):
    return [(s.tag, s.score) for s in answer]


@pytest.mark.parametrize("name", ALL)
def test_answers_are_ranked_and_do_not_depend_on_the_batch(store, name):
    answers = list(store.recommend_many(QUERIES, method=name, k=7))
    assert any(answers)
    for query, answer in zip(QUERIES, answers, strict=True):
        tags, scores = [s.tag for s in answer], [round(s.score, 12) for s in answer]
        assert len(tags) == len(set(tags)) <= 7
        assert not set(tags) & set(query.get("tags", ()))
        assert scores == sorted(scores, reverse=True)
        assert "history" in query or "newer" not in tags
    for query, answer in list(zip(QUERIES, answers, strict=True))[3::22]:
        shouted = [f" {tag.upper()}!" for tag in query.get("tags", ())] * 2
        alone = store.recommend(**query | {"tags": shouted}, method=name, k=30, explain=True)
        assert pairs(alone[:7]) == ranking(answer)
        assert all(s.reasons for s in alone)


@pytest.mark.parametrize("name", ALL)
def test_a_prefix_filters_before_the_cut(store, name):
    queries = QUERIES[:20]
    usual = list(store.recommend_many(queries, method=name, k=1000))
    # The last tag of a long list is one that a short list would have lost.
    prefixes = [answer[-1].tag[:2] if answer else "zz" for answer in usual]
    asked = [q | {"prefix": f" {p.upper()}"} for q, p in zip(queries, prefixes, strict=True)]
    mixed = store.recommend_many([*asked, *queries], method=name, k=30, explain=True)
    for prefix, whole in zip(prefixes, usual, strict=True):
        answer, expected = next(mixed), [s.tag for s in whole if s.tag.startswith(prefix)]
        assert all(s.tag.startswith(prefix) and s.reasons for s in answer)
        assert set(expected) <= {s.tag for s in answer}
        if not store.recommender.model(name).build_stage:  # a ranker has other candidates
            assert [s.tag for s in answer[: len(expected)]] == expected
    assert [pairs(answer) for answer in mixed] == [ranking(whole[:30]) for whole in usual]


@pytest.mark.parametrize("name", ALL)
def test_history_counts_in_the_methods_that_read_it(store, name):
    inputs = store.recommender.model(name).inputs
    query = {"user": "u5", "tags": ["fresh"], "time": 1000, "item": "i1", "method": name, "k": 500}
    earlier, later = ({"tags": ["Fresh", "Brand New"], "time": time} for time in (999, 1001))
    labels = {s.tag: s.label for s in store.recommend(**query, history=[earlier])}
    assert labels.get("brandnew") == ("Brand New" if "history" in inputs else None)
    if "time" in inputs:
        assert store.recommend(**query, history=[later]) == store.recommend(**query)


@pytest.mark.parametrize("name", TRAINED)
def test_a_saved_model_answers_as_the_fitted_one(store, name, monkeypatch):
    assert store.recommender.model(name).state is not None
    fitted = list(store.recommend_many(QUERIES, method=name))
    monkeypatch.delattr(models, "fit")
    with tagfield.open(store.db.path) as again:
        assert list(again.recommend_many(QUERIES, method=name)) == fitted


def test_forget_reaches_every_method_and_the_others_keep_their_answers(store, tmp_path):
    query = {"user": LEAVER, "tags": ["a1"], "item": "i1", "k": 1000}
    assert all(store.recommender.model(name).state for name in TRAINED)
    store.snapshot(tmp_path / "s.db")
    shutil.copytree(store.db.index_folder, tmp_path / "s.db.index")
    with tagfield.open(tmp_path / "s.db") as copy:
        assert LEAVERS_TAG in [s.tag for s in copy.recommend(**query)]
        old_folders = {*copy.db.index_folder.iterdir()}
        copy.forget(LEAVER)
        assert not {folder for folder in old_folders if folder.is_dir()}
        for name in ALL:
            answers = list(copy.recommend_many(QUERIES[:30], method=name, k=1000))
            assert any(answers), name
            assert LEAVERS_TAG not in {s.tag for answer in answers for s in answer}, name


def test_the_default_method_always_answers(store):
    assert all(len(answer) == 10 for answer in store.recommend_many(QUERIES))
