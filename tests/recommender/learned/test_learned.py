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
from tagfield.etl.index.counting import invert
from tagfield.recommender.learned import examples, ranker_stage
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.factorising import fit_embedding
from tagfield.recommender.learned.features import feature_matrix
from tagfield.recommender.learned.view import View
from tagfield.recommender.queries import Queries
from tagfield.simulator.world import WorldSettings, write_world

WORLD = WorldSettings.of(users=120, contacts=900, photos=3000, groups=12, most_photos=150)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with tagfield.open(tmp_path_factory.mktemp("learned") / "world.db", create=True) as store:
        write_world(store.db, WORLD)
        assert "queries" in store.build()["ranker"]
        yield store


@pytest.fixture(scope="module")
def model(store):
    return store.recommender.model()


def queries_of(corpus, count):
    random = np.random.default_rng(0)
    for photo in random.integers(corpus.photo_count, size=count):
        tags = corpus.tags.texts(random.permutation(corpus.photo_tags[photo]).tolist())
        yield Query(
            user=corpus.users[corpus.owners[photo]],
            tags=tags[: random.integers(4)],
            time=int(corpus.times[photo]),
            title=tags[-1] if photo % 2 else None,
        )


def features_by_tag(corpus, query, hidden=None):
    postings = invert(corpus.photo_tags, corpus.owners, len(corpus.tags))
    queries = Queries.of(corpus, [query])
    view = (
        View(corpus, postings, queries, *hidden)
        if hidden
        else View.of_all(corpus, postings, queries)
    )
    evidence = Evidence(view)
    aligned = fit_embedding(corpus, postings).aligned(corpus)
    matrix = feature_matrix(evidence, aligned)
    return dict(zip(corpus.tags.texts(evidence.tags.values.tolist()), matrix, strict=True))


def assert_same(one, other):
    assert one and one.keys() == other.keys()
    np.testing.assert_allclose([*one.values()], [other[tag] for tag in one], 1e-4, 1e-6)


def test_no_training_query_sees_the_tags_of_its_photo(store, model):
    corpus, examiner = model.corpus, examples.Examiner(store.db, model.index, 0)
    photos = examiner.photos[:128]
    view = next(examiner.rounds()[0]).view
    assert np.all((view.hidden_starts <= photos) & (photos < view.hidden_stops))
    for query in range(0, len(view), 8):
        hidden = view.hidden_starts[[query]], view.hidden_stops[[query]]
        entries = slice(*corpus.photo_tags.offsets[np.concatenate(hidden)])
        tags = corpus.photo_tags.values.copy()
        tags[entries] = (tags[entries] + 101) % len(corpus.tags)
        retagged = replace(corpus, photo_tags=Ragged(corpus.photo_tags.offsets, tags))
        retagged = retagged.part(np.ones(len(corpus.owners), bool))  # counted and numbered anew
        asked = view.queries.texts[query].model_copy(
            update={
                "user": corpus.users[view.queries.users[query]],
                "time": int(view.queries.times[query]),
            }
        )
        assert_same(
            features_by_tag(corpus, asked, hidden), features_by_tag(retagged, asked, hidden)
        )


def test_queries_after_a_cut_see_nothing_later(store, model):
    _, *rounds = examples.Examiner(store.db, model.index, 0).rounds()
    views = [batch.view for batches in rounds for batch in batches]
    assert views and all(view.corpus.times.max() < view.queries.times.min() for view in views)


def test_the_times_of_later_photos_change_no_feature(model):
    corpus = model.corpus
    for query in queries_of(corpus, 10):
        delayed = replace(corpus, times=corpus.times + (corpus.times >= query.time) * 10**7)
        assert_same(features_by_tag(corpus, query), features_by_tag(delayed, query))


def test_it_beats_both_papers(store):
    methods = store.evaluate(protocol="latest", method=["hu", "rae", "learned"]).summary["methods"]
    assert methods["learned"]["map"] > 1.1 * max(methods["hu"]["map"], methods["rae"]["map"])


def test_training_depends_on_the_seed_and_not_on_threads(store, model, monkeypatch):
    monkeypatch.setattr(examples, "MAX_QUERIES", 400)
    rankers = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setenv("TAGFIELD_THREADS", str(threads))
        ranker = ranker_stage(store.db, model, seed, SILENT).arrays
        rankers.append(ranker.networks.tobytes() + ranker.trees.leaves.tobytes())
    assert rankers[0] == rankers[1] != rankers[2]


def test_single_and_batch_answers_are_equal(store, model):
    queries = list(queries_of(model.corpus, 150))
    singly = [next(store.recommend_many([query], k=30)) for query in queries]
    assert singly == list(store.recommend_many(queries, k=30))


@pytest.mark.parametrize("time", [None, 1 - 2**62, 2**62 - 1])
@pytest.mark.parametrize("given", [0, 1, 500])
def test_any_query_is_filled_up_to_the_vocabulary(store, model, given, time):
    corpus = model.corpus
    tags = ["unheardof", *corpus.tags.texts(list(range(given)))]
    for user in (None, corpus.users[corpus.owners[0]]):
        asked = {"user": user, "time": time, "title": "東京 ?! " * 900}
        answer = store.recommend(tags, k=10_000, **asked)
        assert len({s.tag for s in answer} - {*tags}) == len(answer) == len(corpus.tags) - given
        scores = np.array([s.score for s in answer])
        assert 0 <= scores[-1] <= scores[0] < 1 and np.all(np.diff(scores) < 1e-12)
        assert store.recommend(tags, k=7, **asked) == answer[:7]


def test_a_blank_query_gets_the_tags_with_most_users(store, model):
    users = store.table("tags").set_index("tag")["users"]
    informed = next(queries_of(model.corpus, 1))
    blank, other, unheard = store.recommend_many(
        [{}, informed, {"user": "nobody", "tags": ["zzqqxx"]}], k=30, explain=True
    )
    assert [users[s.tag] for s in blank] == users.nlargest(30).tolist()
    assert {r.text for s in blank for r in s.reasons} == {"one of the commonest tags"}
    assert blank == unheard != other


def test_every_tag_has_a_reason_and_sources_are_the_users_own(store, model):
    corpus, contexts = model.corpus, set()
    queries = list(queries_of(corpus, 12))
    answers = store.recommend_many(queries, k=400, explain=True)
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
    assert contexts >= {"personal", "collective", "contacts", "groups", "title"}


def test_the_ranker_outlives_its_index(store, model, tmp_path):
    store.snapshot(tmp_path / "copy.db")
    commonest, query = model.corpus.tags[0], next(queries_of(model.corpus, 1))
    with tagfield.open(tmp_path / "copy.db") as copy:
        copy.build(only=["cooccurrence"], stop_tag=[commonest])
        copy.recommender.model().ranker = model.ranker
        renumbered = {s.tag for s in next(copy.recommend_many([query]))}
    assert commonest not in renumbered
    assert len(renumbered & {s.tag for s in next(store.recommend_many([query]))}) >= 7


def test_a_small_store_answers_with_the_mixture(db):
    photos = [("1", "ann", 10, "rome italy forum"), ("2", "bob", 20, "rome pasta")]
    fill(db, [*photos, ("3", "bob", 30, "cat")])
    store = tagfield.Store(db)
    assert "fixed mixture" in store.build()["ranker"]
    answer = store.recommend("rome", user="bob", explain=True)
    assert answer[0].tag == "pasta" and len(answer) == 4
    assert "the user has put it with rome" in [reason.text for reason in answer[0].reasons]


def test_answering_imports_no_heavy_library(store):
    code = (
        "import sys, tagfield; assert tagfield.open(sys.argv[1]).recommend(explain=True);"
        "print(*{'lightgbm', 'pandas', 'pyarrow'} & {*sys.modules})"
    )
    line = [sys.executable, "-P", "-c", code, store.db.path]
    assert subprocess.run(line, capture_output=True, text=True, check=True).stdout.split() == []
