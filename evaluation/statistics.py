"""Means, confidence intervals and paired tests."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtr

from tagfield.config.evaluate import METRICS, MIN_USERS
from tagfield.core.arrays import Array

RESAMPLES = 1000


@dataclass(frozen=True)
class Sample:
    """Who asked each query."""

    users: Array
    sets: Array  # the `hu` protocol's sets count equally, whatever their sizes
    unseen: Array  # the user has no training photo

    def __getitem__(self, queries: Array) -> Self:
        return type(self)(self.users[queries], self.sets[queries], self.unseen[queries])

    @property
    def weights(self) -> Array:
        sizes = np.bincount(self.sets)
        return np.asarray(1 / (sizes[self.sets] * np.count_nonzero(sizes)))

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "queries": len(self.users),
            "users": len(np.unique(self.users)),
            "unseen_users": len(np.unique(self.users[self.unseen])),
        }


def summarise(values: dict[str, Array], sample: Sample, baseline: str | None) -> dict[str, Any]:
    """Each method's means, and p-values against the baseline. `values` are query by metric."""
    sizes, weights = sample.sizes, sample.weights[:, None]
    tested = baseline in values and sizes["users"] >= MIN_USERS
    return sizes | {
        "baseline": baseline if baseline in values else None,
        "methods": {
            name: _by_metric(np.minimum((rows * weights).sum(axis=0), 1))
            for name, rows in values.items()
        },
        "p_values": {
            name: _by_metric(paired_p_values(rows - values[str(baseline)]))
            for name, rows in values.items()
            if tested and name != baseline
        },
    }


def paired_p_values(differences: Array) -> Array:
    """Student's two-sided paired t-test on each column. Identical columns get 1."""
    count, means = len(differences), differences.mean(axis=0)
    errors = differences.std(axis=0, ddof=1) / np.sqrt(count)
    t = np.divide(means, errors, out=np.where(means == 0, 0.0, np.inf), where=errors > 0)
    return np.asarray(2 * stdtr(count - 1, -np.abs(t)))


def intervals(
    values: dict[str, Array], sample: Sample, baseline: str | None, random_seed: int
) -> dict[str, Any]:
    """95% bootstrap intervals of each mean, and of its difference from the baseline's.

    Whole users are resampled, because one user's photos are not independent.
    """
    users, user_of_query = np.unique(sample.users, return_inverse=True)
    if len(users) < 2 or not values:
        return {"intervals": {}, "difference_intervals": {}}
    weights = sample.weights
    columns = np.column_stack([np.ones(len(weights)), *values.values()]).T
    sums = np.column_stack([np.bincount(user_of_query, column * weights) for column in columns])
    random = np.random.default_rng(random_seed)

    def resample(times: int) -> Array:
        draws = random.integers(len(users), size=(times, len(users)))
        return np.asarray(
            np.array([np.bincount(d, minlength=len(users)) for d in draws], float) @ sums
        )

    totals = np.vstack([resample(100) for _ in range(RESAMPLES // 100)])
    means = dict(zip(values, np.hsplit(totals[:, 1:] / totals[:, :1], len(values)), strict=True))

    def bounds(resampled: Array) -> dict[str, Any]:
        # Rounding hides the last digits, which depend on how many threads multiplied.
        return _by_metric(np.quantile(resampled, [0.025, 0.975], axis=0).T.round(6))

    return {
        "intervals": {name: bounds(resampled) for name, resampled in means.items()},
        "difference_intervals": {
            name: bounds(resampled - means[str(baseline)])
            for name, resampled in means.items()
            if baseline in means and name != baseline
        },
    }


def _by_metric(numbers: Array) -> dict[str, Any]:
    return dict(zip(METRICS, numbers.tolist(), strict=True))
