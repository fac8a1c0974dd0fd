"""Each protocol against its definition."""

import math
from collections import Counter, defaultdict

import pytest
from plain import random_data
from stores import fill

from tagfield.config.build import TagSettings
from tagfield.config.protocols import ProtocolSettings
from tagfield.core.errors import DataError, SettingsError
from tagfield.etl.index.snapshot import read_corpus
from tagfield.evaluation import testset
from tagfield.evaluation.cores import k_core
from tagfield.evaluation.splits import cut_split


def training_of(db, corpus, split):
    return testset.TestSet(db, split, corpus, TagSettings()).training


def cut(db, **settings):
    """The split, and the ids of its training photos."""
    corpus = read_corpus(db)
    split = cut_split(db, corpus, ProtocolSettings.of(**settings).resolved(corpus.dated))
    training = training_of(db, corpus, split)
    ids = dict(db.execute("SELECT id, photo_id FROM photos"))
    return split, {ids[key] for key in training.photo_keys[: training.photo_count]}


def with_new_sets(data):
    seen, by_user = set(), defaultdict(list)
    for photo in data.in_order():
        if photo[3] and (photo[1], frozenset(photo[3])) not in seen:
            seen.add((photo[1], frozenset(photo[3])))
            by_user[photo[1]].append(photo)
    return by_user


@pytest.fixture(params=range(3))
def data(request, db):
    data = random_data(request.param, users=25, photos=700, tags=20)
    data.write(db)
    return data


def test_latest(db, data):
    tested, since = {}, {}
    for user, photos in with_new_sets(data).items():
        newest = photos[-min(max(len(photos) // 5, 1), 5) :] if len(photos) >= 3 else []
        for photo in newest:
            if len(photo[3]) >= 4:
                tested[photo[0]], since[user] = photo[3], newest[0][2]
    split, training = cut(db, protocol="latest")
    assert {q.photo_id: {*q.given, *q.hidden} for q in split.queries} == tested
    assert {len(query.given) for query in split.queries} == {2}
    assert training == {p[0] for p in data.photos if p[3] and p[2] < since.get(p[1], math.inf)}


@pytest.mark.parametrize(("protocol", "given"), [("temporal", 2), ("cold", 0)])
def test_temporal(db, data, protocol, given):
    times = sorted(photo[2] for photo in data.photos if photo[3])
    date = next(t for t in times if 5 * sum(other <= t for other in times) >= 4 * len(times))
    allowed = {
        user: {photo[0] for photo in photos if photo[2] > date and len(photo[3]) >= 4}
        for user, photos in with_new_sets(data).items()
    }
    split, training = cut(db, protocol=protocol, test_photos=2)
    assert all(q.photo_id in allowed[q.user] and len(q.given) == given for q in split.queries)
    assert Counter(q.user for q in split.queries) == {
        u: min(len(p), 2) for u, p in allowed.items() if p
    }
    assert training == {photo[0] for photo in data.photos if photo[3] and photo[2] <= date}


def test_pools_stop_at_the_cut_date(db, data):
    corpus = read_corpus(db)
    split = cut_split(db, corpus, ProtocolSettings().resolved(True))
    early = {p[0] for p in data.photos + data.pool_only if p[3] and p[2] <= split.cut}
    expected = [entry for entry in data.pools if entry[1] in early and entry[2] <= split.cut]
    assert len(training_of(db, corpus, split).pools.values) == len(expected)


def test_hu_uses_what_qualifies_and_says_so(db, data):
    split, training = cut(db, protocol="hu", test_tags=4, test_photos=3)
    assert "not full size" in split.note
    assert set(Counter((query.sample, query.user) for query in split.queries).values()) == {3}
    assert all(len(q.hidden) - len(q.given) in (0, 1) for q in split.queries)
    assert training == {p[0] for p in data.photos if p[3]} - {q.photo_id for q in split.queries}


def test_rae_draws_users_from_each_bucket(db, data):
    settings = {"test_tags": 3, "min_history": 5, "min_candidates": 2, "test_photos": 2}
    split, _ = cut(db, protocol="rae", test_users=2, **settings)
    contacts = Counter(user for user, _ in set(data.contacts))
    buckets = Counter(sum(contacts[q.user] >= low for low in (1, 3, 11)) for q in split.queries)
    assert max(buckets.values()) == 4 and len(buckets) > 1
    assert len({(q.user, *sorted(q.given + q.hidden)) for q in split.queries}) == len(split.queries)
    assert min(query.time for query in split.queries) > split.cut


def test_the_seed_decides_the_split(db, data):
    first, again, other = (cut(db, random_seed=seed)[0].queries for seed in (5, 5, 6))
    assert first == again != other


def test_too_many_queries_become_a_sample_of_whole_users(db, data):
    whole, sample = (cut(db, protocol="latest", max_queries=n)[0] for n in (1000, 12))
    users = {query.user for query in sample.queries}
    assert 0 < len(sample.queries) <= 12 and "a random" in sample.note
    assert [q.photo_id for q in sample.queries] == [
        q.photo_id for q in whole.queries if q.user in users
    ]
    assert set(sample.holdouts) == users


@pytest.mark.parametrize(
    ("protocol", "cause"), [("temporal", "no dates"), ("hu", "no contacts"), ("rae", "no dates")]
)
def test_a_protocol_without_data_names_one_that_works(db, protocol, cause):
    fill(db, [(str(n), "ann", None, f"a b c d{n}") for n in range(5)])
    with pytest.raises(DataError, match=f"{cause}; --protocol latest would work"):
        cut(db, protocol=protocol)


def test_a_threshold_of_another_protocol_is_refused():
    with pytest.raises(SettingsError, match="latest protocol has no sets"):
        ProtocolSettings.of(protocol="latest", sets=3).resolved(True)


def test_newest(db, data):
    by_user = defaultdict(list)
    for photo in data.in_order():
        by_user[photo[1]] += [photo] * bool(photo[3])
    tested = {photos[-1][0]: photos[-1][3] for photos in by_user.values() if len(photos) > 1}
    split, training = cut(db, protocol="newest")
    assert {query.photo_id: set(query.hidden) for query in split.queries} == tested
    assert training == {photo[0] for photo in data.photos if photo[3]} - tested.keys()


def test_replay_asks_what_temporal_asks(db, data):
    (replay, its_training), (temporal, training) = cut(db, protocol="replay"), cut(db)
    assert (replay.queries, its_training) == (temporal.queries, training)


def test_a_split_with_nothing_to_train_on_is_refused(db):
    fill(db, [(str(n), "ann", 1_000, f"a b c d{n}") for n in range(3)])
    with pytest.raises(DataError, match="no photo is left to train on; --protocol newest would"):
        cut(db, protocol="latest")


@pytest.mark.parametrize("k", [2, 3])
def test_k_core(db, k):
    data = random_data(k, users=60, photos=500, tags=150, most_tags=3)
    data.write(db)
    items = {photo[0]: int(photo[0]) % 80 or None for photo in data.photos}
    with db.writing():
        sql = "UPDATE photos SET item_id = ?2 WHERE photo_id = ?1"
        db.connection.executemany(sql, items.items())
    photos, before = {p[0]: (p[1], p[3]) for p in data.photos if p[3]}, None
    while photos != before:
        before = photos
        users, of_item = Counter(u for u, _ in photos.values()), Counter(map(items.get, photos))
        uses = Counter(tag for _, tags in photos.values() for tag in tags)
        photos = {
            photo: (user, common)
            for photo, (user, tags) in photos.items()
            if users[user] >= k and (not items[photo] or of_item[items[photo]] >= k)
            if (common := {tag for tag in tags if uses[tag] >= k})
        }
    core, ids = k_core(read_corpus(db), k), dict(db.execute("SELECT id, photo_id FROM photos"))
    assert photos and {
        ids[key]: set(core.tags.texts(core.photo_tags[place].tolist()))
        for place, key in enumerate(core.photo_keys)
    } == {photo: tags for photo, (_, tags) in photos.items()}
