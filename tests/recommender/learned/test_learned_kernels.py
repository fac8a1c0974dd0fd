"""The compiled and vectorised parts of `learned` against plain code."""

from collections import Counter
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import built, random_data, random_queries

from tagfield.config.recommend import Query
from tagfield.core.arrays import Vocabulary
from tagfield.core.reporter import SILENT
from tagfield.recommender.learned import network, retrieval, spelling
from tagfield.recommender.learned.queries import Queries, top
from tagfield.recommender.query_batch import QueryBatch

WORDS = st.text("abé東", min_size=1, max_size=9)


def listed(rows):
    return [row[row >= 0].tolist() for row in rows]


def test_the_network_learns_a_product_and_ignores_what_never_varied():
    random = np.random.default_rng(0)
    first, second = random.lognormal(size=(2, 4000)).astype("f4")
    named, labels = {"a": first, "b": second, "c": 0 * first}, first * second > 1
    scaling = network.Scaling.of([named])
    table = network.Table(scaling.quantized(named), labels, np.ones(4000, "f4"), 1)
    parameters = network.train_ensemble(table, 2, 1, random, SILENT)
    scores = network.probabilities(parameters, scaling.inputs(named | {"c": 50 * first}))
    assert np.mean((scores > 0.5) == labels) > 0.95


@given(st.sets(WORDS, min_size=1), st.lists(st.lists(WORDS, max_size=12), min_size=1, max_size=3))
def test_spelling_equals_plain_code(vocabulary, lists):
    words = sorted(vocabulary)
    lists[0] = [words[-1], *lists[0]]
    expected = [[words.index(w) for w in dict.fromkeys(row) if w in words] for row in lists]
    assert listed(spelling.tags_named(Vocabulary.of(pa.array(words)), lists)) == expected

    texts = [" ".join(row) for row in lists]
    shared = spelling.shared_bytes(spelling.encoded(words * len(texts)), spelling.encoded(texts))
    assert shared.ravel().tolist() == [
        SequenceMatcher(None, word.encode(), text.encode(), False).find_longest_match().size
        for text in texts
        for word in words
    ]


def test_tags_alike_are_pieces_and_other_endings():
    words = sorted(["eiffel", "eiffeltowers", "tower", *(f"m{n}" for n in range(20))])
    (alike,) = listed(spelling.tags_alike(Vocabulary.of(pa.array(words)), ["eiffeltower"]))
    assert {"eiffel", "tower", "eiffeltowers"} <= {words[tag] for tag in alike} < set(words)


@given(st.lists(st.integers(-1, 6), min_size=1, max_size=9))
def test_top_leaves_out_a_tie_for_the_last_place(scores):
    tags, _ = top(np.arange(len(scores), dtype=np.int32)[None], np.array([scores]), 3)
    kept = [n for n, s in enumerate(scores) if s > 0 and sum(o >= s for o in scores) <= 3]
    assert listed(tags) == [sorted(kept, key=lambda n: -scores[n])]


@pytest.mark.parametrize("seed", range(2))
def test_retrieval_and_its_sums_equal_plain_code(tmp_path, seed):
    world = random_data(seed, tags=12)
    with built(tmp_path / "s.db", world, only=["cooccurrence"]) as store:
        data = store.recommender.data()
    corpus, runs = data.corpus, data.index.postings.runs
    asked = [Query(**query | {"time": 30}) for query in random_queries(world, seed, 20)]
    queries = Queries(data, QueryBatch.of(data, asked), np.arange(20))
    found = retrieval.CandidateGenerator(queries)
    lasts = np.flatnonzero(runs[: corpus.photo_count]).tolist()

    def of_query(name, query, values=None):
        source = found.sources[name]
        values = source.photos if values is None else values
        return values[slice(*source.offsets[query : query + 2])].tolist()

    tags, totals = found.mixed
    for query, (user, leads) in enumerate(zip(queries.users, listed(found.leads), strict=True)):
        others = [photo for photo in lasts if corpus.owners[photo] != user]
        having = [[photo for photo in others if tag in corpus.photo_tags[photo]] for tag in leads]
        assert of_query("others", query) == [photo for photos in having for photo in photos]
        both = sorted({*having[0]} & {*having[1]}) if len(leads) > 1 else []
        assert of_query("both", query) == both
        own = np.flatnonzero(((corpus.owners == user) & (corpus.times <= 30))[: corpus.photo_count])
        assert of_query("own", query) == [p for p in own if runs[p] or p == own[-1]][::-1]

        expected = Counter()
        for named, weight in found.named.values():
            expected.update(dict.fromkeys(listed(named)[query], weight))
        for name, source in found.sources.items():
            on, weights = source.incidence(tags.copy()), found.weights[name]
            pairs = [*zip(of_query(name, query), of_query(name, query, weights), strict=True)]
            for column, tag in enumerate(listed(tags)[query]):
                each = [weight for photo, weight in pairs if tag in corpus.photo_tags[photo]]
                assert on.sum(weights)[query, column] == pytest.approx(sum(each), 1e-4)
                assert on.max(weights)[query, column] == pytest.approx(max(each, default=0))
                expected[tag] += sum(each)
        expected = {tag: w for tag, w in expected.items() if w and tag not in queries.given[query]}
        mixed = {tag: w for tag, w in zip(tags[query], totals[query], strict=True) if w > 0}
        assert mixed == pytest.approx(expected, 1e-4)


@given(st.lists(st.integers(-1, 6), max_size=30), st.integers(1, 8))
def test_top_equals_a_sort(scores, count):
    tags = np.random.default_rng(0).permutation(len(scores)).astype(np.int32)
    ranked = sorted(zip(scores, tags.tolist(), strict=True), key=lambda pair: (-pair[0], pair[1]))
    floor = max(ranked[count][0] if count < len(ranked) else 0, 0)
    kept = [pair for pair in ranked[:count] if pair[0] > floor]
    found, values = top(tags[None], np.array([scores], float), count)
    assert [*zip(values[0], found[0], strict=True)] == kept + [(0, -1)] * (count - len(kept))
