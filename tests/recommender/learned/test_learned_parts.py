"""The compiled parts of `learned` against plain code."""

from collections import Counter
from difflib import SequenceMatcher

import lightgbm
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import random_data

import tagfield
from tagfield.config.recommend import Query
from tagfield.core.arrays import Vocabulary
from tagfield.recommender.learned import network, rows, spelling
from tagfield.recommender.learned.photos import Photos
from tagfield.recommender.learned.training import BOOSTING
from tagfield.recommender.learned.trees import Trees
from tagfield.recommender.learned.view import View
from tagfield.recommender.queries import Queries

WORDS = st.text("abé東", min_size=1, max_size=9)


def listed(ragged):
    return [ragged[row].tolist() for row in range(len(ragged))]


def test_trees_score_as_lightgbm_does():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(6001, 8)).round(1).astype(np.float32)
    labels = inputs[:, 0] * inputs[:, 1] + inputs[:, 2:].sum(axis=1) > random.normal(size=6001)
    booster = lightgbm.train(
        BOOSTING | {"feature_fraction": 1}, lightgbm.Dataset(inputs, labels), 9
    )
    scores = Trees.of(booster.dump_model()["tree_info"]).scores(inputs)
    assert len(np.unique(scores)) > 100
    assert scores == pytest.approx(booster.predict(inputs, raw_score=True, num_threads=1))


def test_network_learns_a_product_and_ignores_what_never_varied():
    random = np.random.default_rng(0)
    features = random.lognormal(size=(4000, 3)).astype(np.float32) * np.float32([1, 1, 0])
    labels = (features[:, 0] * features[:, 1] > 1).astype(np.float32)
    scaling = network.Scaling.of(features)
    weights = np.ones_like(labels)
    parameters, scores = network.train_network(scaling.apply(features), labels, weights, random)
    assert np.mean((scores > 0) == labels) > 0.95
    features[:, 2] = 50
    again = network.network_scores(parameters, scaling.apply(features))
    assert again == pytest.approx(scores, abs=1e-3)


@given(st.sets(WORDS, min_size=1), st.lists(st.lists(WORDS, max_size=4), min_size=1, max_size=3))
def test_spelling_equals_plain_code(vocabulary, lists):
    words = sorted(vocabulary)
    names = Vocabulary.of(pa.array(words))
    lists[0] = [words[-1], *lists[0]]
    expected = [[words.index(w) for w in dict.fromkeys(row) if w in words] for row in lists]
    assert listed(spelling.tags_named(names, lists)) == expected

    texts = [" ".join(row) for row in lists]
    shared = spelling.shared_bytes(names, rows.ragged([range(len(words))] * len(texts)), texts)
    assert shared.tolist() == [
        SequenceMatcher(None, word.encode(), text.encode()).find_longest_match().size
        for text in texts
        for word in words
    ]


def test_tags_alike_are_pieces_and_other_endings():
    words = ["eiffel", "eiffeltowers", "paris", "parks", "tower"]
    alike = spelling.tags_alike(
        Vocabulary.of(pa.array(words)), [["eiffeltower"], [], ["ab", "park"]]
    )
    assert [{words[tag] for tag in row} for row in listed(alike)] == [
        {"eiffel", "tower", "eiffeltowers"},
        set(),
        {"parks"},
    ]


@given(st.lists(st.lists(st.integers(0, 6), max_size=8), min_size=1, max_size=5))
def test_rows_equal_plain_code(lists):
    ragged = rows.ragged(lists)
    scores = ragged.values.astype(float)
    assert rows.sums(ragged, scores).tolist() == [*map(sum, lists)]
    assert rows.peaks(ragged, scores).tolist() == [max(row, default=0) for row in lists]
    assert rows.ranks(ragged, scores).tolist() == [
        sum(other > score for other in row) for row in lists for score in row
    ]
    assert listed(rows.best(ragged, scores, 3)[0]) == [
        [score for score in row if score and sum(other >= score for other in row) <= 3]
        for row in lists
    ]
    others = lists[::-1]
    assert rows.among(ragged, rows.ragged(others)).tolist() == [
        value in other for row, other in zip(lists, others, strict=True) for value in row
    ]


@pytest.mark.parametrize("seed", range(2))
def test_a_view_finds_the_photos_that_plain_code_does(db, seed):
    random_data(seed, tags=12).write(db)
    store = tagfield.Store(db)
    store.build(only=["cooccurrence"])
    index = store.recommender.model().index
    corpus, runs, random = index.corpus, index.postings.runs, np.random.default_rng(seed)
    asked = [
        Query(user=corpus.users[corpus.owners[photo]], time=int(corpus.times[photo]))
        for photo in random.integers(corpus.photo_count, size=20)
    ]
    queries = Queries.of(corpus, [*asked, Query(user="stranger")])
    view = View.of_all(corpus, index.postings, queries)
    tags = rows.ragged([random.permutation(8)[:2] for _ in range(len(view))])
    whole, few = view.having(tags, view.others, 1000), view.having(tags, view.others, 3)
    both, newest = view.having_both(tags, 1000), view.newest(view.own, 1000)
    weights = random.random(len(whole.photos.values))
    photos = Photos(corpus, whole.photos)
    links, (vocabulary, totals) = photos.links(tags), photos.tag_sums(weights)
    shared = links.photo_sums(np.ones(len(tags.values)))
    lasts = np.flatnonzero(runs[: corpus.photo_count]).tolist()

    for query, user in enumerate(queries.users):
        others = [photo for photo in lasts if corpus.owners[photo] != user]
        span = slice(*whole.photos.offsets[query : query + 2])
        weighted = [*zip(whole.photos[query], weights[span], strict=True)]
        for row, tag in enumerate(tags[query], 2 * query):
            having = [photo for photo in others if tag in corpus.photo_tags[photo]]
            assert whole.by_tag[row].tolist() == having and few.totals[row] == len(having)
            assert len({*few.by_tag[row]} & {*having}) == min(3, len(having))
            found = [weight for photo, weight in weighted if photo in having]
            assert links.sums(weights)[row] == pytest.approx(sum(found))
            assert links.peaks(weights)[row] == pytest.approx(max(found, default=0))
        expected = Counter()
        for photo, weight in weighted:
            expected.update(dict.fromkeys(corpus.photo_tags[photo], weight))
        counted = zip(vocabulary[query], totals[vocabulary.offsets[query] :], strict=False)
        assert dict(counted) == pytest.approx(expected)
        assert shared[span].tolist() == [
            len({*tags[query]} & {*corpus.photo_tags[photo]}) for photo, _ in weighted
        ]
        assert both[query].tolist() == [
            photo for photo in others if {*tags[query]} <= {*corpus.photo_tags[photo]}
        ]
        earlier = np.flatnonzero((corpus.owners == user) & (corpus.times < queries.times[query]))
        earlier = earlier[earlier < corpus.photo_count].tolist()
        assert newest[query].tolist() == [p for p in earlier if runs[p] or p == earlier[-1]][::-1]
