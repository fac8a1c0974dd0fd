"""Stored results: further metrics, results that 0.2.0 stored, tuning, and kept models."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from evaluating import folksonomy
from scipy import stats

import tagfield
from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array
from tagfield.db.splits import load_split
from tagfield.evaluation import answering
from tagfield.recommender.interface import Recommender

FURTHER = ["ndcg@10", "tagrec-listed-f1@5", "coverage@10", "novelty@3"]


@pytest.fixture
def store(db):
    return folksonomy(db)


@dataclass(frozen=True)
class Counts:
    photos: Array


class SharesSettings(MethodSettings):
    power: float = 1


class Shares(Recommender):
    """Each tag's share of the photos, to a power."""

    settings: SharesSettings
    state: Counts
    gives_probabilities = True
    fitted_on: list[set[int]] = []  # noqa: RUF012

    def fit(self, rng, reporter):
        self.fitted_on.append(set(self.data.corpus.photo_keys.tolist()))
        self.state = Counts(self.data.corpus.tag_photos + 1)

    def recommend(self, queries, k):
        shares = (self.state.photos / self.data.corpus.photo_count) ** self.settings.power
        return queries.rank_each([(np.arange(len(shares)), shares)] * len(queries), k)


@pytest.fixture
def fits(store):
    store.define("shares", scorer=Shares)
    Shares.fitted_on.clear()
    return Shares.fitted_on


def test_a_stored_result_answers_a_new_metric_as_a_rerun_would(store, cli, tmp_path):
    settings = {"protocol": "latest", "method": ["hu", "bll"], "preset": "rae-figure-5a"}
    store.evaluate(**settings)
    rerun = store.evaluate(**settings, metric=FURTHER, trec=tmp_path)  # for which methods answer
    flags = [word for metric in FURTHER for word in ("--metric", metric)]
    flags += ["--by", "used-before", "--by", "photos", "--json"]
    stored, expected = (json.loads(cli("results", store.db.path, n, *flags).stdout) for n in (1, 2))
    assert stored | {"id": 2, "created": 0} == expected | {"created": 0}
    assert list(stored["p_values"]["bll"])[-2:] == FURTHER[:2] and stored["breakdowns"]["photos"]
    assert "NDCG@10, 95%" in rerun.render() and "S@5" not in rerun.render()
    compared = json.loads(cli("results", store.db.path, 1, 2, *flags[:2], "--json").stdout)
    assert compared["p_values"]["2:hu"]["ndcg@10"] == 1 > compared["p_values"]["2:bll"]["ndcg@10"]


def test_built_in_methods_answer_the_same_request_once(store, monkeypatch, tmp_path):
    answers, asked = answering.TestQueries.answers, []
    monkeypatch.setattr(
        answering.TestQueries, "answers", lambda *given: asked.append(1) or answers(*given)
    )
    settings = {"method": ["hu", "bll"], "metric": FURTHER, "baseline": "bll"}
    store.evaluate(method=["hu", "bll"])
    again = store.evaluate(**settings).summary
    assert len(asked) == 1
    afresh = store.evaluate(**settings, trec=tmp_path).summary
    assert len(asked) == 2 and again | {"id": 3, "created": 0} == afresh | {"created": 0}

    store.evaluate(**settings, run={"mine": tmp_path / "hu.run"})
    assert list(store.evaluate(**settings).summary["methods"]) == ["hu", "bll"]
    store.evaluate(**settings, without="contacts")
    store.forget("u1")
    store.evaluate(**settings, split=again["split"])
    assert len(asked) == 5

    store.define("own", scorer=lambda context, query: {})
    store.evaluate(method="own")
    store.evaluate(method="own")
    assert len(asked) == 7


def test_a_bad_metric_is_refused_before_any_work(store, cli):
    assert "no metric 'auc'" in cli("evaluate", store.db.path, "--metric", "auc", code=2).stderr
    assert store.status()["splits"] == 0
    assert "Lists end at 100" in store.evaluate(method="hu", metric="recall@500").render()


def test_a_result_of_format_1_is_tested_over_users(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("tagfield.evaluation.statistics.MIN_USERS", 2)
    packed = Path(__file__).parents[2] / "db/format_1/evaluated.db.xz"
    (path := tmp_path / "old.db").write_bytes(lzma.decompress(packed.read_bytes()))
    with tagfield.open(path) as store:
        with store.db.writing():  # it has too few users for 0.2.0 to have tested them
            store.db.execute(
                "UPDATE evaluations SET summary = json_set(summary, '$.p_values', json(?1),"
                " '$.breakdowns.photos[0].p_values', json(?1))",
                ('{"bll": {"map": 0.0}}',),
            )
        summary = store.results()[1].summary
        totals = [
            store.db.execute(
                "SELECT sum(average_precision) FROM query_scores JOIN split_queries USING (number)"
                " WHERE (evaluation, split, method) = (2, 'temporal-1', ?) GROUP BY user_id",
                (method,),
            ).fetchall()
            for method in ("hu", "bll")
        ]
        again = store.evaluate(split="temporal-1", method=["hu", "bll"]).summary
    assert summary["p_values"]["bll"]["map"] == pytest.approx(stats.ttest_rel(*totals).pvalue[0])
    assert summary["breakdowns"]["photos"][0]["p_values"] == {}
    assert again["methods"] == summary["methods"] and again.keys() == summary.keys()
    assert "without its ranks" in cli("results", path, 2, "--metric", "ndcg", code=1).stderr
    assert "2:bll" in cli("results", path, 2, 3).stdout


def test_tuning_sees_only_validation_data_and_keeps_its_choice(store, cli, fits):
    summary = store.evaluate(protocol="latest", tune={"shares": {"power": [-1, 1]}}).summary
    tuning, keys = (
        summary["tuning"]["shares"],
        dict(store.db.execute("SELECT photo_id, id FROM photos")),
    )
    test, validation = (
        {keys[query.photo_id] for query in load_split(store.db, name).queries}
        for name in ("latest-1", "latest-1-validation")
    )
    *trials, final = fits
    assert len(trials) == 2 and not any(seen & (test | validation) for seen in trials)
    assert validation <= final and not final & test
    assert (
        tuning["chosen"] == {"power": 1} and summary["settings"]["methods"]["shares"]["power"] == 1
    )
    alone = store.evaluate(protocol="latest", method="shares", validation=True).summary
    assert tuning["trials"][1]["score"] == pytest.approx(alone["methods"]["shares"]["map"])
    assert (
        "shares was tuned on latest-1-validation: power = 1"
        in cli("results", store.db.path, 1).stdout
    )


def test_a_functions_parameters_and_a_fusions_weights_can_be_tuned(store, cli):
    def counts(context, query, sign=-1):
        return {tag: sign * count for tag, count in context.occurrences().items()}

    store.define("counts", scorer=counts)
    grids = ["counts.sign=-1,1", "hu.weights=[1,1],[1,0.1]", "hu-cc.measure=jaccard,probability"]
    summary = store.evaluate(tune=grids, method="popular").summary
    assert summary["methods"]["counts"] == summary["methods"]["popular"]
    assert [len(tuning["trials"]) for tuning in summary["tuning"].values()] == [2, 2, 2]
    for grid, cause in (("hu-cc.mm=1", "unknown setting"), ("hu-cc", "METHOD.SETTING")):
        assert cause in cli("evaluate", store.db.path, "--tune", grid, code=2).stderr


def test_a_splits_models_are_kept_until_a_user_is_forgotten(store, fits):
    first, second = (store.evaluate(method="shares").summary for _ in range(2))
    assert len(fits) == 1 and first["methods"] == second["methods"]
    store.evaluate(method="shares", protocol="replay", given=0, without="history")
    assert len(fits) == 1, "its training is the same"
    store.evaluate(method="shares", protocol="latest")
    assert len(fits) == 2
    store.forget("u1")
    assert not store.db.value("SELECT count(*) FROM stages WHERE name LIKE '%shares%'")
    store.evaluate(method="shares", split=first["split"])
    assert len(fits) == 3 and fits[2] < fits[0]


def test_calibration_is_kept_for_methods_that_give_probabilities(store, fits):
    summary = store.evaluate(method=["shares", "hu"]).summary
    assert list(summary["calibration"]) == ["shares"]
    bins = summary["calibration"]["shares"]["bins"]
    assert sum(part["count"] for part in bins) == 10 * summary["queries"]
    hits = sum(part["count"] * part["used"] for part in bins)
    assert hits == pytest.approx(10 * summary["queries"] * summary["methods"]["shares"]["p@10"])
