import random

import numpy as np
import pandas as pd
import pytest
from plain_baselines import Folksonomy

import tagfield

MIXTURES = ["mp-item", "mp-user-item", "girptm", "bll-c", "bll-ac"]
TAGS = [f"t{number}" for number in range(60)]


def random_posts(draw, count=300):
    """Users and items favour a few tags each. A tenth of the posts have no item."""
    for time in sorted(draw.choices(range(10**9, 10**9 + 200), k=count)):
        user, item = draw.randrange(30), int(draw.expovariate(0.1))
        tags = {TAGS[(key + int(draw.expovariate(0.5))) % 60] for key in (user, user, 7 * item)}
        yield f"u{user}", f"i{item}" if draw.random() > 0.1 else None, time, tags


def store_of(posts, folder):
    table = pd.DataFrame(posts, columns=["user_id", "item_id", "uploaded", "tags"])
    table.assign(tags=table.tags.map(" ".join)).to_csv(folder / "posts.csv", index_label="photo_id")
    store = tagfield.open(folder / "store.db", create=True)
    store.import_files(folder / "posts.csv")
    store.build(only="cooccurrence")
    return store


@pytest.fixture(scope="module", params=[0, 1])
def world(request, tmp_path_factory):
    draw = random.Random(request.param)
    posts = list(random_posts(draw))
    queries = [
        (
            f"u{draw.randrange(33)}",
            draw.choice([None, *(f"i{item}" for item in range(0, 70, 3))]),
            10**9 + draw.randrange(250),
            draw.sample([*TAGS, "unseen"], draw.choice([0, 0, 1, 3])),
        )
        for _ in range(70)
    ]
    queries.append(("nobody", None, 0, []))
    return store_of(posts, tmp_path_factory.mktemp("posts")), Folksonomy(posts), queries


def assert_same_scores(world, method, plain_scores, tolerance):
    store, plain, queries = world
    records = [dict(zip(("user", "item", "time", "tags"), query, strict=True)) for query in queries]
    answers = store.recommend_many(records, method=method, k=100)
    for (*_, given), answer, scores in zip(queries, answers, plain_scores, strict=True):
        expected = {
            tag: score
            for tag, score in zip(plain.tags, scores, strict=True)
            if tag not in given and score > -np.inf
        }
        assert {s.tag: s.score for s in answer} == pytest.approx(expected, abs=tolerance)
        assert (np.diff([s.score for s in answer]) < 1e-11).all()


@pytest.mark.parametrize("name", MIXTURES)
def test_mixtures_equal_their_formulas(world, name):
    assert_same_scores(world, name, world[1].mixture(name, world[2]), 1e-12)


@pytest.mark.parametrize("neighbours", [2, 20])
def test_user_cf_equals_its_formula(world, neighbours):
    world[0].define("cf", scorer="user-cf", neighbours=neighbours)
    assert_same_scores(world, "cf", world[1].user_cf(world[2], neighbours), 1e-12)


def test_folkrank_equals_the_difference_of_two_runs(world):
    assert_same_scores(world, "folkrank", world[1].folkrank(world[2]), 1e-6)


@pytest.mark.parametrize("settings", [{}, {"regularization": 1, "max_tags": 25}])
def test_ease_equals_the_whole_inverse(world, settings):
    world[0].define("linear", scorer="ease", **settings)
    assert_same_scores(world, "linear", world[1].ease(world[2], **settings), 1e-5)


def test_pitf_joins_a_user_and_an_item_that_never_met(tmp_path):
    posts = [
        (f"u{user}", f"i{item}", 10**9, {f"own{user}", f"about{item}"})
        for user in range(12)
        for item in range(12)
        if user != item
    ]
    store = store_of(posts, tmp_path)
    for number in range(12):
        answer = store.recommend(user=f"u{number}", item=f"i{number}", method="pitf", k=2)
        assert {s.tag for s in answer} == {f"own{number}", f"about{number}"}
    assert store.recommend(user="nobody", method="pitf") == []


@pytest.mark.parametrize("method", ["folkrank", "pitf", "ease"])
def test_a_model_too_large_for_memory_says_what_would_fit(tmp_path, monkeypatch, method):
    store = store_of(list(random_posts(random.Random(0))), tmp_path)
    monkeypatch.setenv("TAGFIELD_MEMORY", "0.00001")
    with pytest.raises(tagfield.TagfieldError, match="would fit"):
        store.recommend(["t1"], method=method)


def test_an_estimate_past_32_bits_is_refused_too(tmp_path, monkeypatch):
    store = store_of([("ann", None, 10**9, {"sea"})] * 140_000, tmp_path)
    store.define("wide", scorer="pitf", factors=4096)
    monkeypatch.setenv("TAGFIELD_MEMORY", "1")
    with pytest.raises(tagfield.TagfieldError, match=r"needs 2\.14 GiB"):
        store.recommend(method="wide")


def test_bibsonomy_gives_the_reference_figures(shared, tmp_path):
    expected = {
        "mp-item": 0.365, "mp-user-item": 0.408, "user-cf": 0.376, "folkrank": 0.428,
        "girptm": 0.424, "bll-c": 0.450, "bll-ac": 0.454,
    }  # fmt: skip
    with tagfield.open(tmp_path / "store.db", create=True) as store:
        store.import_files(*(shared / "data/bibsonomy-split").glob("*.csv"))
        result = store.evaluate(protocol="newest", method=list(expected), metric="map@10")
    found = {name: scores["map@10"] for name, scores in result.summary["methods"].items()}
    assert found == pytest.approx(expected, abs=0.01)
