"""`learned` on a simulated world: what it may see, what it answers, and how well."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from stores import fill

import tagfield
from tagfield.config.recommend import Query
from tagfield.core.arrays import Ragged
from tagfield.core.reporter import SILENT
from tagfield.etl.index.build import build_index
from tagfield.recommender.learned import Learned, LearnedSettings
from tagfield.recommender.learned.queries import Queries, top
from tagfield.recommender.learned.retrieval import CANDIDATES, CandidateGenerator
from tagfield.recommender.learned.training import TrainingQuerySampler
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

WORLD = WorldSettings.of(users=120, contacts=900, photos=3000, groups=12, max_photos=150)


class Mixture(Learned):
    def fit(self, rng, reporter):
        return None


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with tagfield.open(tmp_path_factory.mktemp("learned") / "world.db", create=True) as store:
        write_world(store.db, WORLD)
        with store.db.writing():
            store.db.execute("UPDATE photos SET item_id = substr(tags, 1, 3) WHERE id % 4 = 0")
        assert "queries" in store.build()["ranker"]
        yield store


@pytest.fixture(scope="module")
def data(store):
    return store.recommender.data()


def query_of(corpus, photo, given):
    tags, fields = corpus.tags.texts(corpus.photo_tags[photo].tolist()), corpus.fields
    place = {"latitude": float(fields.latitude[photo]), "longitude": float(fields.longitude[photo])}
    return Query(
        user=corpus.users[corpus.owners[photo]],
        tags=tags[:given],
        time=int(corpus.times[photo]) - 1,
        taken=int(corpus.times[photo]) - 1000 if photo % 3 else None,
        title=tags[-1] if photo % 2 else None,
        description=" ".join(tags[-3:]) if photo % 5 == 0 else None,
        item=corpus.items[fields.item_id[photo]] if fields.item_id[photo] >= 0 else None,
        **({} if np.isnan(place["latitude"]) else place),
    )


def queries_of(corpus, count):
    photos = np.random.default_rng(0).integers(corpus.photo_count, size=count)
    return [query_of(corpus, photo, n % 4) for n, photo in enumerate(photos)]


def features_by_tag(corpus, query, fitted):
    data = TrainingData(build_index(corpus))
    found = CandidateGenerator(Queries(data, QueryBatch.of(data, [query]), np.arange(1)))
    tags, mixture = top(*found.mixed, CANDIDATES)
    named = Learned("learned", LearnedSettings(), data).features(fitted, found, tags, mixture)
    return {
        (corpus.tags[tag], name): float(values[0, column % values.shape[1]])
        for name, values in named.items()
        for column, tag in enumerate(tags[0])
        if tag >= 0
    }


@pytest.mark.parametrize("number", range(4))
def test_the_tags_of_the_users_later_photos_change_no_feature(store, data, number):
    corpus = data.corpus
    query = queries_of(corpus, 4)[number]
    is_later = (corpus.owners == corpus.users.find(query.user)) & (corpus.times > query.time)
    tags = corpus.photo_tags.values.copy()
    entries = is_later[corpus.photo_tags.rows]
    tags[entries] = (tags[entries] + 101) % len(corpus.tags)
    retagged = replace(corpus, photo_tags=Ragged(corpus.photo_tags.offsets, tags))
    retagged = retagged.part(np.ones(len(corpus.owners), bool))  # counted and numbered anew
    fitted = store.recommender.model("learned").state.feature_data  # see test_embedding.py
    before, after = (features_by_tag(each, query, fitted) for each in (corpus, retagged))
    assert before.keys() == after.keys()
    np.testing.assert_allclose([*before.values()], [after[key] for key in before], 1e-3, 1e-5)


def test_kept_titles_are_the_stores_and_spare_reading_it(store, data):
    titles = store.recommender.model("learned").state.feature_data.titles
    keys = data.corpus.photo_keys
    assert titles.read(data, keys) == [title for title, _ in data.texts(keys)]
    newest = keys[data.corpus.user_photos[1:][np.diff(data.corpus.user_photos) > 0] - 1]
    expected = [title or "" for title, _ in data.texts(newest)]
    assert titles.read(replace(data, texts=None), newest) == expected and any(expected)


def test_no_training_query_sees_its_own_photo(data):
    random = np.random.default_rng(0)
    sampler = TrainingQuerySampler(data, 500, random)
    queries, _ = sampler.queries(np.arange(len(sampler.photos)), random)
    for name, source in CandidateGenerator(queries).sources.items():
        is_own = source.owners == source.each(queries.users)
        assert is_own.all() if name == "own" else not is_own.any()
        assert len(source) and np.all((source.photos < source.each(sampler.photos))[is_own])


def test_it_beats_both_papers_and_its_own_mixture(store):
    store.define("mixture", scorer=Mixture)
    summary = store.evaluate(protocol="replay", method=["hu", "rae", "mixture", "learned"]).summary
    maps = {name: scores["map"] for name, scores in summary["methods"].items()}
    assert maps["learned"] > 1.2 * max(maps["hu"], maps["rae"])
    assert maps["learned"] > 1.05 * maps["mixture"]
    assert summary["calibration"]["learned"]["error"] < 0.05  # of few queries, so it is noisy


def test_training_depends_on_the_seed_and_not_on_threads(data, monkeypatch):
    networks = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setenv("TAGFIELD_THREADS", str(threads))
        model = Learned("learned", LearnedSettings(training_queries=400), data)
        model.fit(np.random.default_rng(seed), SILENT)
        networks.append(model.state.networks.tobytes())
    assert networks[0] == networks[1] != networks[2]


def test_single_and_batch_answers_are_equal(store, data):
    queries = queries_of(data.corpus, 60)
    for query, answer in zip(queries, store.recommend_many(queries), strict=True):
        alone = next(store.recommend_many([query]))
        assert {s.tag: s.score for s in alone} == pytest.approx(
            {s.tag: s.score for s in answer}, 1e-4
        )


@pytest.mark.parametrize("time", [None, 1 - 2**62, 2**62 - 1])
@pytest.mark.parametrize("given", [0, 1, 500])
def test_any_query_is_filled_up_to_the_vocabulary(store, data, given, time):
    corpus = data.corpus
    tags = ["unheardof", *corpus.tags.texts(list(range(given)))]
    for user in (None, corpus.users[corpus.owners[0]]):
        asked = {"user": user, "time": time, "title": "東京 ?! " * 900}
        answer = store.recommend(tags, k=10_000, **asked)
        assert len({s.tag for s in answer} - {*tags}) == len(answer)
        assert len(answer) == len(corpus.tags) - given or (user and time and time < 0)
        scores = np.array([s.score for s in answer])
        assert 0 <= scores[-1] <= scores[0] < 1 and np.all(np.diff(scores) < 1e-12)
        assert [s.tag for s in store.recommend(tags, k=7, **asked)] == [s.tag for s in answer[:7]]


def test_history_brings_tags_that_no_build_has_seen(store):
    history = [{"tags": ["Zq Falls", "zqtrip", f"zq{n}"], "time": 10**9 + n} for n in range(5)]
    asked = {"user": "newcomer", "time": 10**9 + 9, "history": history, "explain": True}
    best = store.recommend("zqtrip", **asked)[0]
    assert (best.label, best.reasons[0].context) == ("Zq Falls", "history") and best.score > 0.5


def test_a_prefix_brings_its_own_candidates(store, data):
    rarest = data.corpus.tags[len(data.corpus.tags) - 1]
    assert rarest not in [s.tag for s in store.recommend(k=CANDIDATES)]
    assert {s.tag: s.score for s in store.recommend(prefix=rarest)}[rarest] > 0


def test_every_tag_has_a_reason_and_sources_are_the_users_own(store, data):
    corpus, contexts = data.corpus, set()
    queries = queries_of(corpus, 12)
    answers = store.recommend_many(queries, k=100, explain=True)
    for query, answer in zip(queries, answers, strict=True):
        user = corpus.users.find(query.user)
        known = {
            "contacts": corpus.users.texts(corpus.contacts[user].tolist()),
            "groups": corpus.groups.texts(corpus.memberships[user].tolist()),
        }
        assert all(suggestion.reasons for suggestion in answer)
        for reason in (reason for suggestion in answer for reason in suggestion.reasons):
            contexts.add(reason.context)
            assert bool(reason.sources) == (reason.context in known)
            assert all(s in known[reason.context] and s in reason.text for s in reason.sources)
    fields = {"title", "description", "place", "item", "taken"}
    assert contexts >= {"personal", "collective", "contacts", "groups", *fields}


def test_the_ranker_outlives_its_index(store, data, tmp_path):
    store.snapshot(tmp_path / "copy.db")
    commonest, query = data.corpus.tags[0], queries_of(data.corpus, 1)
    with tagfield.open(tmp_path / "copy.db") as copy:
        copy.build(only=["cooccurrence"], stop_tag=[commonest])
        copy.recommender.model("learned").state = store.recommender.model("learned").state
        renumbered = {s.tag for s in next(copy.recommend_many(query))}
    assert commonest not in renumbered
    assert len(renumbered & {s.tag for s in next(store.recommend_many(query))}) >= 7


def test_a_small_store_answers_with_the_mixture(db):
    photos = [("1", "ann", 10, "rome italy forum"), ("2", "bob", 20, "rome pasta")]
    fill(db, [*photos, ("3", "bob", 30, "cat")])
    store = tagfield.Store(db)
    assert "fixed mixture" in store.build()["ranker"]
    answer = store.recommend("rome", user="bob", explain=True)
    assert answer[0].tag == "pasta" and len(answer) == 4
    assert "the user has put it with rome" in [reason.text for reason in answer[0].reasons]


@pytest.mark.parametrize("size", [3, 200])
def test_a_query_reads_few_tags_of_a_heavy_user_a_crowded_place_and_a_popular_item(db, size):
    usual = " ".join(f"t{n}" for n in range(size))
    owners = ("ann" if n % 2 else f"u{n}" for n in range(6000))
    fill(db, [(str(n), owner, n + 1, f"{usual} x{n % 7}") for n, owner in enumerate(owners)])
    with db.writing():
        db.execute("UPDATE photos SET item_id = 'i', latitude = 44, longitude = -68")
    store = tagfield.Store(db)
    store.build(only=["cooccurrence"])
    data, query = store.recommender.data(), {"item": "i", "latitude": 44, "longitude": -68}
    batch = QueryBatch.of(data, [Query(user="ann", tags=["t0", "t1"], **query)])
    sources = CandidateGenerator(Queries(data, batch, np.arange(1))).sources
    assert all(0 < len(sources[name]) <= 900 for name in ("own", "place", "item"))
    assert sum(len(source.entries[2]) for source in sources.values()) < 150_000


def test_a_common_tags_many_neighbors_crowd_out_no_tag_of_the_item(db):
    varied = (" ".join(f"t{n}x{step}" for step in range(100)) for n in range(300))
    photos = [(str(n), f"u{n}", 1, f"common {tags}") for n, tags in enumerate(varied)]
    fill(db, [*photos, ("post", "bob", 1, "wanted")])
    with db.writing():
        db.execute("UPDATE photos SET item_id = 'i' WHERE photo_id = 'post'")
    store = tagfield.Store(db)
    store.build(only=["cooccurrence"])
    assert store.recommend("common", item="i")[0].tag == "wanted"


def test_answering_imports_no_heavy_library(store):
    code = (
        "import sys, tagfield; assert tagfield.open(sys.argv[1]).recommend(explain=True);"
        "print(*{'scipy.sparse', 'pandas', 'pyarrow'} & {*sys.modules})"
    )
    line = [sys.executable, "-P", "-c", code, store.db.path]
    assert subprocess.run(line, capture_output=True, text=True, check=True).stdout.split() == []
