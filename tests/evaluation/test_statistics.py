"""Marks of significance keep to their stated rate."""

import numpy as np
import pytest
from scipy import stats

from tagfield.db.splits import Split, SplitQuery
from tagfield.evaluation import statistics
from tagfield.evaluation.outcomes import Outcomes, sample_of
from tagfield.evaluation.statistics import Sample, holm, summarise

TRIALS, METHODS = 1000, 6


def simulated(users, gain):
    """Each trial is a column. A method suits some users, by chance, on all of their photos."""
    random = np.random.default_rng(users)
    owners = np.arange(users).repeat(np.minimum(random.geometric(0.25, users), 10))
    values = {
        str(method): random.beta(2, 5, (users, TRIALS))[owners]
        + random.random((len(owners), TRIALS)) / 4
        + gain * method
        for method in range(METHODS)
    }
    sample = Sample(owners, np.zeros(len(owners), int), np.zeros(len(owners), bool))
    p_values = summarise(values, range(TRIALS), sample, "0", 0)["p_values"]
    return values, np.array([list(row.values()) for row in p_values.values()])


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 100)


@pytest.mark.parametrize("users", [30, 150])
def test_equal_methods_earn_a_mark_no_more_often_than_stated(users):
    values, p_values = simulated(users, gain=0)
    for level in (0.05, 0.01):
        tables_with_a_mark = (p_values < level).any(axis=0).mean()
        assert 0 < tables_with_a_mark <= level
    over_photos = stats.ttest_rel(values["1"], values["0"]).pvalue
    assert (over_photos < 0.05).mean() > 0.25, "the simulation can show a test that is too eager"


def test_a_real_gain_earns_its_mark():
    assert (simulated(150, gain=0.03)[1][-1] < 0.01).mean() > 0.95


def test_a_user_counts_once_over_pooled_seeds():
    users = sorted(f"u{number}" for number in range(1000))
    queries = [SplitQuery(0, "", user, 0, "", [], [], 0) for user in users]
    run = Outcomes(sample_of(Split("", {}, {}, None, "", queries, {})), {}, 0)
    sizes = Outcomes.pooled([run, run]).sample.sizes
    assert (sizes["queries"], sizes["users"]) == (2000, 1000)


def test_holm():
    corrected = holm(np.array([[0.04, 0.9], [0.01, 0.6], [0.03, 0.001]]))
    assert corrected == pytest.approx(np.array([[0.06, 1], [0.03, 1], [0.06, 0.003]]))
