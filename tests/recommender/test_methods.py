"""The papers' methods against their formulas."""

from collections import Counter
from itertools import chain
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from plain import Plain, built, random_data, random_queries

import tagfield
from tagfield.core.arrays import spanned
from tagfield.etl.index import build as index
from tagfield.recommender import large_contexts
from tagfield.recommender.contexts import community
from tagfield.recommender.history import ragged
from tagfield.recommender.methods import recency
from tagfield.recommender.registry import Methods

PAPERS = {name for name in Methods() if name.startswith(("hu", "rae"))} - {"hu-sc-pairwise"}
EXTRA = {
    "short-lists": {"scorer": "sum", "m": 3},
    "long-lists": {"scorer": "sum", "m": 150},
    "short-votes": {"scorer": "vote", "context": "groups", "measure": "jaccard", "m": 4},
    "few-friends": {"scorer": "rae", "context": "community", "community_size": 2},
    "own-favourites": {"scorer": "popular", "context": "personal"},
    "shallow": {
        "fusion": "borda",
        "parts": ["rae-cc", "bll", "hu-pt"],
        "weights": [1, 2, 0.25],
        "depth": 5,
    },
}


@pytest.mark.parametrize(
    ("seed", "size"),
    [(0, {}), (1, {}), (2, {"tags": 8}), (3, {"photos": 500, "tags": 900, "most_tags": 30})],
)
def test_methods_equal_their_formulas(tmp_path, monkeypatch, seed, size):
    monkeypatch.setattr(index, "COMMON_TAG_PHOTOS", 25)  # some rows stored, some counted
    data = random_data(seed, **size)
    store = built(tmp_path / "s.db", data, only=["cooccurrence", "influence"])
    for name, table in EXTRA.items():
        store.define(name, **table)
    influential = [user for (user,) in store.db.execute("SELECT user_id FROM influence")]
    plain = Plain(data, store.methods, influential)
    queries = list(random_queries(data, seed, 4 if size.get("photos") else 25))
    for name in sorted({*PAPERS, *EXTRA, "popular", "bll"}):
        for query, answer in zip(
            queries, store.recommend_many(queries, method=name, k=20), strict=True
        ):
            expected = plain.rank(name, query["user"], query["tags"], query["time"], 20)
            assert [s.tag for s in answer] == [tag for tag, _ in expected], (name, query)
            if "simple" not in name:
                assert [s.score for s in answer] == pytest.approx([float(x) for _, x in expected])


@pytest.mark.parametrize("name", ["rae-cc", "hu-cc-jaccard", "long-lists"])
def test_skipping_the_tail_of_long_rows_changes_nothing(tmp_path, name):
    data = random_data(4, photos=1500, tags=1500, most_tags=25)
    store = built(tmp_path / "s.db", data, only="cooccurrence")
    store.define("long-lists", **EXTRA["long-lists"])
    plain = Plain(data, store.methods)
    common = [tag for tag, _ in plain.overall.most_common()]
    for given in ([common[0]], common[:2], common[1:8], [common[0], common[-1]], common[:60]):
        for k in (1, 100):
            answer = [s.tag for s in store.recommend(given, method=name, k=k)]
            assert answer == [tag for tag, _ in plain.rank(name, None, given, 0, k)]


@pytest.fixture(scope="module")
def data():
    return random_data(7, users=60, photos=1000, tags=300, most_tags=10)


@pytest.fixture(scope="module")
def store(tmp_path_factory, data):
    with built(
        tmp_path_factory.mktemp("methods") / "s.db", data, only=["cooccurrence", "influence"]
    ) as store:
        yield store


def test_large_contexts_give_the_same_answers(store, data, monkeypatch):
    queries = [{"time": 0} | query for query in random_queries(data, 0, 60)]
    expected = list(store.recommend_many(queries, method="rae-pc-scc-sgc-cc", k=100))
    monkeypatch.setattr(large_contexts, "MIN_PHOTOS", 0)
    assert [store.recommend(**q, method="rae-pc-scc-sgc-cc", k=100) for q in queries] == expected


@pytest.mark.parametrize("prefix", [None, "a"])
def test_skipping_old_photos_changes_no_recent_tag(store, data, monkeypatch, prefix):
    queries = [query | {"prefix": prefix} for query in random_queries(data, 0, 60)]
    expected = list(store.recommend_many(queries, method="hu-pt", k=5))
    monkeypatch.setattr(recency, "NEWEST_PHOTOS", 3)
    assert list(store.recommend_many(queries, method="hu-pt", k=5)) == expected


def test_dense_counts_pass_what_a_byte_holds():
    counts = [0, 1, 254, 255, 256, 508, 509, 0, 3000]
    tags = np.random.default_rng(0).permutation(np.arange(9, dtype=np.int32).repeat(counts))
    lists = ragged([[7], *([tag] for tag in tags)])
    ranges = np.array([1, 100]), np.array([100, len(lists)])
    found = large_contexts.count_densely(lists, 9, *ranges)
    assert dict(zip(*found[0], strict=True)) == {t: n for t, n in enumerate(counts) if n}


def test_pooled_ranges_hold_each_photo_once():
    random = np.random.default_rng(0)
    pools = [random.choice(20_000, size, False) for size in (0, 1, 50, 3000, 15_000)]
    corpus = SimpleNamespace(owners=range(20_000), pools=ragged(pools))
    for groups in ([0], [1, 2], [2, 3, 4], [3]):
        starts, stops = large_contexts.pooled_ranges(corpus, np.array(groups, np.int32))
        assert spanned(starts, stops - starts).tolist() == sorted(
            {*chain(*(pools[g] for g in groups))}
        )
        assert (starts[1:] > stops[:-1]).all()
        firsts, ends = large_contexts.pool_entries(corpus, np.array(groups, np.int32))
        photos = np.sort(corpus.pools.values[spanned(firsts, ends - firsts)])
        assert photos.tolist() == spanned(starts, stops - starts).tolist()


def test_pairwise_community_goes_by_parallel_paths(store, data):
    graph, follows = nx.Graph(data.contacts), nx.DiGraph(data.contacts)
    model = store.recommender.data()
    tagging = {photo[1] for photo in data.photos if photo[3]}
    for user in sorted(follows)[:15]:

        def conductance(other, user=user):
            paths = nx.all_simple_paths(graph, user, other, 3)
            return round(sum(1 / (2.718281828459045 ** (len(path) - 1) - 1) for path in paths), 9)

        near = set(nx.single_source_shortest_path_length(follows, user, 2)) & tagging - {user}
        expected = sorted(near, key=lambda other: (-conductance(other), other))[:4]
        found = community(model, model.corpus.users.find(user), 4, "pairwise")
        assert model.corpus.users.texts(found.tolist()) == expected


def test_rste_takes_a_users_taste_from_their_contacts(db):
    photos = [
        (f"{camp}{user}.{n}", f"{camp}{user}", n, {f"{camp}{(user + n) % 12}", f"{camp}{n}"})
        for camp in "ab"
        for user in range(15)
        for n in range(8)
    ]
    data = random_data(0)
    data.photos, data.pools, data.memberships, data.pool_only = photos, [], [], []
    data.contacts = [
        (f"{c}{u}", f"{c}{(u + d) % 15}") for c in "ab" for u in range(15) for d in (1, 4)
    ]
    data.contacts += [("newcomer", "b1"), ("newcomer", "b2")]
    data.write(db)
    store = tagfield.Store(db)
    store.build(only="cooccurrence")
    for user, camp in [("a3", "a"), ("b9", "b"), ("newcomer", "b")]:
        assert {s.tag[0] for s in store.recommend(user=user, method="rste", k=8)} == {camp}


def test_explanations_name_the_contacts_and_groups(store, data):
    user = next(user for user, _ in data.memberships if user in dict(data.contacts))
    followed = {other for follower, other in data.contacts if follower == user}
    joined = {group for member, group in data.memberships if member == user}
    given = next(iter(store.recommend(method="popular"))).tag
    answer = store.recommend(given, user=user, method="rae-pc-scc-sgc-cc", explain=True)
    by_context = {reason.context: reason for reason in answer[0].reasons}
    assert set() < set(by_context["contacts"].sources) <= followed
    assert set() < set(by_context["groups"].sources) <= joined
    assert by_context["groups"].sources[0] in by_context["groups"].text


@pytest.mark.parametrize("context", ["contacts", "groups"])
def test_the_sources_are_those_that_have_the_tag_most(store, data, context):
    store.define("commonest", context=context, scorer="popular")
    tags_of = {photo[0]: photo[3] for photo in data.photos + data.pool_only}
    links, held = data.memberships, [(group, tags_of[photo]) for group, photo, _ in data.pools]
    if context == "contacts":
        links, held = data.contacts, [(photo[1], photo[3]) for photo in data.photos]
    given = {suggestion.tag for suggestion in store.recommend(method="popular")[-2:]}
    for user in sorted({user for user, _ in links})[:8]:
        mine = [(holder, tags) for holder, tags in held if (user, holder) in links]
        for tag, _, (reason,), _ in store.recommend(
            given, user=user, method="commonest", explain=True
        ):
            uses = Counter(h for h, tags in mine if tag in tags for _ in tags & given)
            uses = uses or Counter(holder for holder, tags in mine if tag in tags)
            assert list(reason.sources) == sorted(uses, key=lambda h: (-uses[h], h))[:3]
