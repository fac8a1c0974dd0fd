"""Methods that users define: variations, functions, and classes that train."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from plain import built, random_data

import tagfield
from tagfield.core.errors import SettingsError


@pytest.fixture(scope="module")
def data():
    return random_data(7, users=30, photos=400, tags=100)


@pytest.fixture(scope="module")
def store(tmp_path_factory, data):
    with built(tmp_path_factory.mktemp("plugins") / "s.db", data, only="cooccurrence") as store:
        yield store


def conditional(context, query):
    return {
        tag: count for given in query.tags for tag, count in context.cooccurrences(given).items()
    }


def test_a_python_scorer_plugs_in(store, data):
    def longest(context, query):
        assert {photo.user for photo in context.photos()} == {query.user}
        return {tag: len(tag) for tag in context.occurrences()} | {"not a known tag": 99}

    store.define("longest", context="personal", scorer=longest)
    store.define("counted", context="groups", scorer=conditional)
    store.define("groups-sum", context="groups", scorer="sum")
    own = set().union(*(photo[3] for photo in data.photos if photo[1] == "u3"))
    assert {s.tag for s in store.recommend(user="u3", method="longest", k=999)} == own
    query = {"tags": store.recommend(method="popular")[0].tag, "user": data.memberships[0][0]}
    mine, built_in = (store.recommend(**query, method=name) for name in ("counted", "groups-sum"))
    assert [s.tag for s in mine] == [s.tag for s in built_in] != []


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("hu", {"scorer": "rae"}, "built in"),
        ("../x", {"scorer": "rae"}, "cannot be a name"),
        ("x", {"context": "groups"}, "a scorer or a fusion"),
        ("x", {"scorer": 3}, "a function or a class"),
        ("x", {"scorer": "magic"}, "module:function"),
        ("x", {"scorer": "bll", "context": "groups"}, "should be .personal."),
        ("x", {"scorer": "no.such:module"}, "cannot load"),
        ("x", {"scorer": lambda context, query: {"a": float("nan")}}, "finite score"),
        ("x", {"fusion": "sum", "parts": ["hu", "x"]}, "part of itself"),
        ("x", {"fusion": "sum", "parts": ["hu", "rae-c"]}, "try rae-"),
        ("x", {"fusion": "sum", "parts": ["hu", "rae"], "weights": [1]}, "one weight"),
        ("x", {"scorer": "sum", "contxt": "groups"}, "unknown setting"),
    ],
)
def test_a_wrong_method_says_why(store, name, table, message):
    with pytest.raises(SettingsError, match=message), tagfield.open(store.db.path) as own:
        own.define(name, **table)
        own.recommend(method=name)


def lengths(context, query, power=1):
    return {tag: len(tag) ** power for tag in context.occurrences()}


def test_a_functions_further_parameters_are_its_settings(store):
    store.define("squares", scorer=lengths, power=2)
    (best,) = store.recommend(method="squares", k=1)
    assert best.score == len(best.tag) ** 2
    assert store.methods["squares"].varied(power="0.5").described()["power"] == 0.5


def test_a_built_in_method_can_be_varied(store):
    store.define("no-decay", scorer="bll", decay=0)
    store.define("own", scorer="popular", context="personal")
    undecayed, counts = (store.recommend(user="u3", method=name) for name in ("no-decay", "own"))
    assert [np.exp(s.score) for s in undecayed] == pytest.approx([s.score for s in counts])


def test_a_scorer_has_the_history_of_its_own_query_only(store):
    def seen(context, query):
        return {tag: 1 for photo in context.photos() for tag in photo.tags} | {"secret": 2}

    store.define("seen", context="personal", scorer=seen)
    queries = [{"history": [{"tags": ["secret"]}]}, {"history": [{"tags": ["other"]}]}]
    answers = store.recommend_many(queries, method="seen")
    assert [[s.tag for s in answer] for answer in answers] == [["secret"], ["other"]]


class RareSettings(tagfield.ContextSettings):
    size: int = 3


@dataclass
class RareTags:
    tags: np.ndarray


class Rare(tagfield.Scorer):
    settings: RareSettings
    state: RareTags
    fits = 0

    def fit(self, rng, reporter):
        Rare.fits += 1
        uses = self.training_photos().occurrences()
        self.state = RareTags(np.array(sorted(uses, key=uses.get)[: self.settings.size]))

    def score(self, context, query):
        return dict.fromkeys(self.state.tags.tolist(), 1)


def test_a_class_trains_once_for_its_settings_and_data(tmp_path, data, monkeypatch):
    monkeypatch.setattr(Rare, "fits", 0)
    built(tmp_path / "s.db", data, only="cooccurrence").close()

    def answer(**settings):
        with tagfield.open(tmp_path / "s.db") as store:
            store.define("rare", scorer=Rare, **settings)
            return len(store.recommend(method="rare")), Rare.fits

    assert [answer(), answer(), answer(size=5), answer()] == [(3, 1), (3, 1), (5, 2), (3, 2)]
    with tagfield.open(tmp_path / "s.db") as store:
        store.build(only="cooccurrence", min_users=2)
    assert answer() == (3, 3)
    for file in tmp_path.glob("s.db.index/model*/*.npy"):
        file.write_bytes(b"damaged")
    assert [answer(), answer()] == [(3, 4), (3, 4)]


def test_a_class_made_from_variables_never_gets_an_earlier_model(store):
    def size_of(size):
        class Sized(Rare):
            def fit(self, rng, reporter):
                self.state = RareTags(np.array([*self.training_photos().occurrences()][:size]))

        store.define("sized", scorer=Sized)
        return len(store.recommend(method="sized"))

    assert [size_of(2), size_of(4)] == [2, 4]


def test_a_class_that_reads_the_community_trains_again_when_that_changes(tmp_path, data):
    with built(tmp_path / "s.db", data, only="cooccurrence") as store:
        store.define("rare", scorer=Rare, context="community")
        before = Rare.fits
        for sigma in (1, 1, 2):
            store.build(only="influence", sigma=sigma, force=True)
            store.recommend(method="rare")
    assert Rare.fits == before + 2


def test_a_failed_fit_is_named_and_keeps_its_cause(store):
    class Broken(Rare):
        def fit(self, rng, reporter):
            raise KeyError("oops")

    store.define("broken", scorer=Broken)
    with pytest.raises(tagfield.TagfieldError, match="fitting broken failed") as caught:
        store.recommend(method="broken")
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_method_that_would_not_fit_in_memory_refuses_at_once(store):
    store.define("huge", scorer="rste", factors=10**9)
    with pytest.raises(tagfield.TagfieldError, match=r"huge needs .* GiB.*fewer factors"):
        store.recommend(method="huge")


def test_the_documented_class_trains(tmp_path, data, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "own-methods.md").read_text(encoding="utf-8")
    (tmp_path / "example.py").write_text(page.split("```python")[1].split("```")[0])
    built(tmp_path / "store.db", data, only="cooccurrence").close()
    monkeypatch.chdir(tmp_path)
    runpy.run_path("example.py")
    assert len([*tmp_path.glob("store.db.index/model*")]) == 1
