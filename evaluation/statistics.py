"""Means, confidence intervals and paired tests. The unit is the user, not the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any, Self

import numpy as np
from scipy.special import stdtr

from tagfield.config.evaluate import MIN_USERS
from tagfield.core.arrays import Array

RESAMPLES = 1000
DRAWS_PER_CHUNK = 50_000  # which stay in the processor's cache


@dataclass(frozen=True)
class Sample:
    """Who asked each query. Every array is (queries,)."""

    users: Array
    sets: Array  # sets count equally, whatever their sizes: those of the `hu` protocol, or seeds
    unseen: Array  # the user has no training photo

    def __getitem__(self, queries: Array) -> Self:
        return type(self)(self.users[queries], self.sets[queries], self.unseen[queries])

    @cached_property
    def weights(self) -> Array:
        sizes = np.bincount(self.sets)
        return np.asarray(1 / (sizes[self.sets] * np.count_nonzero(sizes)))

    @cached_property
    def user_numbers(self) -> Array:
        """From 0, in the order of the ids."""
        users = self.users.tolist()
        numbers = {user: number for number, user in enumerate(sorted(set(users)))}
        return np.array([numbers[user] for user in users])

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "queries": len(self.users),
            "users": int(self.user_numbers.max()) + 1,
            "unseen_users": len(np.unique(self.user_numbers[self.unseen])),
        }

    def user_totals(self, values: Array) -> Array:
        """From (queries, n) to (users, n): each user's part of each column's mean."""
        totals = [np.bincount(self.user_numbers, column * self.weights) for column in values.T]
        return np.column_stack(totals)


def summarise(
    values: dict[str, Array],
    metrics: Sequence[str],
    sample: Sample,
    baseline: str | None,
    random_seed: int,
) -> dict[str, Any]:
    """Means, intervals, and tests against the baseline. `values` are (queries, metrics)."""

    def by_metric(numbers: dict[str, Array]) -> dict[str, Any]:
        return {name: dict(zip(metrics, numbers[name].tolist(), strict=True)) for name in numbers}

    sizes = sample.sizes
    baseline = baseline if baseline in values else None
    totals = {name: sample.user_totals(rows) for name, rows in values.items()}
    others = [name for name in values if baseline not in (None, name)]
    p_values = {}
    if others and sizes["users"] >= MIN_USERS:
        tests = [paired_p_values(totals[name] - totals[str(baseline)]) for name in others]
        p_values = dict(zip(others, holm(np.array(tests)), strict=True))
    resampled = _resampled_means(totals, sample, random_seed) if sizes["users"] > 1 else {}
    differences = {n: resampled[n] - resampled[str(baseline)] for n in others if resampled}
    weights = sample.weights[:, None]
    return sizes | {
        "baseline": baseline,
        "methods": by_metric(
            {name: np.minimum((rows * weights).sum(axis=0), 1) for name, rows in values.items()}
        ),
        "p_values": by_metric(p_values),
        "intervals": by_metric(_bounds(resampled)),
        "difference_intervals": by_metric(_bounds(differences)),
    }


def paired_p_values(differences: Array) -> Array:
    """Student's two-sided t-test on each column of (users, n) differences. Zeros get 1.

    A row is one user's total, not their mean, so that the test is of the difference reported.
    """
    count, means = len(differences), differences.mean(axis=0)
    errors = differences.std(axis=0, ddof=1) / np.sqrt(count)
    t = np.divide(means, errors, out=np.where(means == 0, 0.0, np.inf), where=errors > 0)
    return np.asarray(2 * stdtr(count - 1, -np.abs(t)))


def holm(p_values: Array) -> Array:
    """Holm's step-down correction of each column of (comparisons, n) p-values."""
    order = np.argsort(p_values, axis=0)
    scaled = np.take_along_axis(p_values, order, 0) * np.arange(len(order), 0, -1)[:, None]
    corrected = np.minimum(np.maximum.accumulate(scaled), 1)
    return np.take_along_axis(corrected, np.argsort(order, axis=0), 0)


def _resampled_means(totals: dict[str, Array], sample: Sample, seed: int) -> dict[str, Array]:
    """(RESAMPLES, metrics) means of each method, over the same draws of whole users."""
    if not totals:
        return {}
    sums = np.hstack([sample.user_totals(np.ones((len(sample.users), 1))), *totals.values()])
    random, users = np.random.default_rng(seed), len(sums)

    def resample(times: int) -> Array:
        draws = random.integers(users, size=(times, users)) + users * np.arange(times)[:, None]
        counts = np.bincount(draws.ravel(), minlength=times * users).reshape(times, users)
        return np.asarray(counts.astype(np.float64) @ sums)

    chunks = batched(range(RESAMPLES), DRAWS_PER_CHUNK // users + 1, strict=False)
    drawn = np.vstack([resample(len(chunk)) for chunk in chunks])
    return dict(zip(totals, np.hsplit(drawn[:, 1:] / drawn[:, :1], len(totals)), strict=True))


def _bounds(resampled: dict[str, Array]) -> dict[str, Array]:
    # Rounding hides the last digits, which depend on how many threads multiplied.
    return {
        name: np.quantile(means, [0.025, 0.975], axis=0).T.round(6)
        for name, means in resampled.items()
    }
