"""Each metric against its definition, and against trec_eval where it has one."""

import math

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from tagfield.core.arrays import Ragged
from tagfield.core.errors import SettingsError
from tagfield.evaluation.calibration import calibration
from tagfield.evaluation.metrics import Exposure, HiddenRanks, parse_metric, query_scores

tags = st.integers(0, 14)
queries = st.lists(
    st.tuples(st.lists(tags, unique=True), st.lists(tags, unique=True, min_size=1)), min_size=1
)
lengths = st.integers(1, 20)


def answers_to(queries):
    """A query is its suggestions and its hidden tags."""
    ranks = [listed.index(t) + 1 if t in listed else 0 for listed, true in queries for t in true]
    relevant = np.array([len(true) for _, true in queries])
    sizes = np.array([len(listed) for listed, _ in queries])
    return HiddenRanks(Ragged.of_lengths(relevant, np.array(ranks)), sizes)


@given(queries, lengths)
def test_metrics_equal_trec_evals(queries, k):
    def trec_eval(measure, cut=None):
        qrels = {str(n): dict.fromkeys(map(str, true), 1) for n, (_, true) in enumerate(queries)}
        run = {
            str(n): {str(tag): -float(rank) for rank, tag in enumerate(listed[:cut])}
            for n, (listed, _) in enumerate(queries)
            if listed
        }
        scores = pytrec_eval.RelevanceEvaluator(qrels, {measure}).evaluate(run)
        return [sum(scores.get(query, {}).values()) for query in qrels]

    expected = {
        f"precision@{k}": trec_eval(f"P.{k}"),
        f"recall@{k}": trec_eval(f"recall.{k}"),
        f"map@{k}": trec_eval(f"map_cut.{k}"),
        f"ndcg@{k}": trec_eval(f"ndcg_cut.{k}"),
        f"success@{k}": trec_eval(f"success.{k}"),
        f"mrr@{k}": trec_eval("recip_rank", k),
        "map": trec_eval("map"),
        "ndcg": trec_eval("ndcg"),
        "recall": trec_eval("set_recall"),
    }
    pairs = zip(expected[f"precision@{k}"], expected[f"recall@{k}"], strict=True)
    expected[f"f1@{k}"] = [2 * p * r / (p + r or 1) for p, r in pairs]
    for metric, scores in expected.items():
        assert query_scores(answers_to(queries), metric).tolist() == pytest.approx(scores), metric


@given(queries, lengths)
def test_tagrecs_variants(queries, k):
    def mean(score):
        hits = [[r for r, t in enumerate(listed[:k], 1) if t in true] for listed, true in queries]
        return np.mean([score(ranks, *query) for ranks, query in zip(hits, queries, strict=True)])

    def dcg(ranks):
        return sum(1 / math.log2(rank + 1) for rank in ranks)

    recall = mean(lambda ranks, _, true: len(ranks) / len(true))
    by_k = mean(lambda ranks, *_: len(ranks) / k)
    by_length = mean(lambda ranks, listed, _: len(ranks) / (len(listed[:k]) or 1))
    expected = {
        "tagrec-mrr": mean(lambda ranks, _, true: sum(1 / rank for rank in ranks) / len(true)),
        "tagrec-ndcg": mean(lambda ranks, _, true: dcg(ranks) / dcg(range(1, len(true) + 1))),
        "tagrec-f1": 2 * by_k * recall / (by_k + recall or 1),
        "tagrec-listed-p": by_length,
        "tagrec-listed-f1": 2 * by_length * recall / (by_length + recall or 1),
    }
    for name, value in expected.items():
        assert query_scores(answers_to(queries), f"{name}@{k}").mean() == pytest.approx(value)


def test_coverage_and_novelty():
    exposure = Exposure(np.array([8, 4, 2, 1]), photo_count=16, depth=3)
    exposure.add(np.array([[0, 1, -1], [0, 2, 1]]))
    exposure.add(np.array([[9, -1, -1]]))  # from a query's history
    assert exposure.curves() == {
        "coverage": [1 / 4, 3 / 4, 3 / 4],
        "novelty": [(1 + 1 + 4) / 3, (6 + 2 + 3) / 5, (11 + 2) / 6],
    }


def test_calibration():
    found = calibration(np.array([0.01, 0.03, 0.95, 1]), np.array([0, 0, 1, 0]))
    assert found["error"] == pytest.approx((0.04 + 0.95) / 4)
    assert found["bins"] == [
        {"score": 0.02, "used": 0, "count": 2},
        {"score": 0.975, "used": 0.5, "count": 2},
    ]


@pytest.mark.parametrize("name", ["auc", "p", "coverage", "p@0", "p@-1", "map@", "p@" + "9" * 30])
def test_what_is_no_metric_is_refused(name):
    with pytest.raises(SettingsError, match="metric"):
        parse_metric(name)
