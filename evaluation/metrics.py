"""Metrics, from the ranks at which the hidden tags were suggested.

To add one, write a `Metric` and name it in METRICS. Every k, test, interval, breakdown and stored
result then has it. Below, T is a query's hidden tags, and its hits lie at ranks k₁ < k₂ < … ≤ k.
A hidden tag that was not suggested still counts in T, and a query without hits scores zero.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.errors import SettingsError

WHOLE_LIST = 2**31  # the k of a metric that names none


@dataclass(frozen=True)
class HiddenRanks:
    """One method's answers, reduced to what the metrics need."""

    ranks: Ragged  # a row a query: each hidden tag's rank from 1, or 0 if it was not suggested
    lengths: Array  # (queries,) how many tags were suggested
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)  # from `Exposure`

    @cached_property
    def relevant(self) -> Array:
        """(queries,) the size of T."""
        return self.ranks.lengths

    def over_hits(self, k: int, gain: Callable[[Array, Array], Array]) -> Array:
        """(queries,) Σ_i gain(i, kᵢ)."""
        queries, places, ranks = self._hits
        return np.bincount(queries, gain(places, ranks) * (ranks <= k), len(self.ranks))

    @cached_property
    def _hits(self) -> tuple[Array, Array, Array]:
        found = self.ranks.values > 0
        queries = self.ranks.rows[found]
        ranks = Ragged.of_pairs(queries, self.ranks.values[found], len(self.ranks)).values
        return queries, np.arange(1, len(ranks) + 1) - queries.searchsorted(queries), ranks


type Metric = Callable[[HiddenRanks, int], Array]  # the answers and k, to (queries,) scores


def hits(answers: HiddenRanks, k: int) -> Array:
    return answers.over_hits(k, lambda place, rank: np.ones(len(rank)))


def precision(answers: HiddenRanks, k: int) -> Array:
    """hits / k, however short the list."""
    return hits(answers, k) / k


def recall(answers: HiddenRanks, k: int) -> Array:
    """hits / |T|."""
    return np.asarray(hits(answers, k) / answers.relevant)


def f1(answers: HiddenRanks, k: int) -> Array:
    """2PR / (P + R) of each query."""
    return np.asarray(2 * hits(answers, k) / (answers.relevant + float(k)))


def success(answers: HiddenRanks, k: int) -> Array:
    """1 if there is a hit."""
    return np.asarray(np.minimum(hits(answers, k), 1))


def reciprocal_rank(answers: HiddenRanks, k: int) -> Array:
    """1 / k₁."""
    return answers.over_hits(k, lambda place, rank: (place == 1) / rank)


def average_precision(answers: HiddenRanks, k: int) -> Array:
    """Σ_i (i / kᵢ) / |T|."""
    return np.asarray(answers.over_hits(k, lambda place, rank: place / rank) / answers.relevant)


def ndcg(answers: HiddenRanks, k: int) -> Array:
    """Σ_i 1 / log₂(kᵢ + 1), over that sum for a list whose first min(|T|, k) tags are hits."""
    return _dcg_over_ideal(answers, k, np.minimum(answers.relevant, k))


def tagrec_ndcg(answers: HiddenRanks, k: int) -> Array:
    """As `ndcg`, but the ideal list has all of T, even past k."""
    return _dcg_over_ideal(answers, k, answers.relevant)


def _dcg_over_ideal(answers: HiddenRanks, k: int, ideal_hits: Array) -> Array:
    ideals = np.cumsum(1 / np.log2(np.arange(ideal_hits.max()) + 2))
    dcg = answers.over_hits(k, lambda place, rank: 1 / np.log2(rank + 1.0))
    return np.asarray(dcg / ideals[ideal_hits - 1])


def tagrec_reciprocal_rank(answers: HiddenRanks, k: int) -> Array:
    """Σ_i (1 / kᵢ) / |T|."""
    return np.asarray(answers.over_hits(k, lambda place, rank: 1 / rank) / answers.relevant)


def listed_precision(answers: HiddenRanks, k: int) -> Array:
    """hits / min(k, the list's length)."""
    return np.asarray(hits(answers, k) / np.clip(answers.lengths, 1, k))


def f1_of_means(precision_of: Metric) -> Metric:
    """2PR / (P + R) of mean precision and mean recall.

    That equals P·∂F/∂P + R·∂F/∂R, so each query has a share whose mean is exactly F. Testing the
    shares is the delta method.
    """

    def shares(answers: HiddenRanks, k: int) -> Array:
        precisions, recalls = precision_of(answers, k), recall(answers, k)
        p, r = precisions.mean(), recalls.mean()
        return np.asarray(2 * (r * r * precisions + p * p * recalls) / ((p + r) ** 2 or 1))

    return shares


METRICS: dict[str, Metric] = {
    "mrr": reciprocal_rank,
    "map": average_precision,
    "ndcg": ndcg,
    "recall": recall,
    "p": precision,
    "precision": precision,
    "f1": f1,
    "s": success,
    "success": success,
    "tagrec-mrr": tagrec_reciprocal_rank,
    "tagrec-ndcg": tagrec_ndcg,
    "tagrec-f1": f1_of_means(precision),
    "tagrec-listed-p": listed_precision,
    "tagrec-listed-f1": f1_of_means(listed_precision),
}
K_IS_OPTIONAL = ("mrr", "map", "ndcg", "recall")


class Exposure:
    """Metrics of all of a method's lists together. Each is a curve: its value at k = 1, 2, …"""

    METRICS = ("coverage", "novelty")

    def __init__(self, tag_photos: Array, photo_count: int, depth: int) -> None:
        """`tag_photos` is (tags,): how many of the `photo_count` training photos have each."""
        # The last entry of each stands for all the tags that training lacks.
        self._information = np.log2(photo_count / np.append(tag_photos, 1).clip(1))
        self._best_place, self._depth = np.full(len(tag_photos) + 1, depth), depth
        self._bits, self._suggested = np.zeros(depth), np.zeros(depth)

    def add(self, lists: Array) -> None:
        """`lists` is (queries, depth), padded with -1. Higher numbers than training's are new."""
        tags, is_listed = np.minimum(lists, len(self._best_place) - 1), lists >= 0
        np.minimum.at(self._best_place, tags.ravel(), np.tile(np.arange(self._depth), len(tags)))
        self._bits += (self._information[tags] * is_listed).sum(axis=0)
        self._suggested += is_listed.sum(axis=0)

    def curves(self) -> dict[str, list[float]]:
        """Coverage is the share of training's tags that are in some top k. Novelty is the mean
        self-information, −log₂(o(t) / photos), of the tags in every top k."""
        covered = np.bincount(self._best_place[:-1], minlength=self._depth + 1)[:-1].cumsum()
        return {
            "coverage": (covered / (len(self._best_place) - 1)).tolist(),
            "novelty": (self._bits.cumsum() / np.maximum(self._suggested.cumsum(), 1)).tolist(),
        }


def parse_metric(name: str) -> tuple[str, int]:
    """The name and the k of a metric such as "nDCG@20". Raises SettingsError for any other text."""
    match = re.fullmatch(r"([^@]+)(?:@([1-9][0-9]{0,8}))?", name.lower())
    if not match or match[1] not in (*METRICS, *Exposure.METRICS):
        raise SettingsError(
            f"there is no metric {name!r}; write NAME@K, with K from 1 and one of "
            + ", ".join([*METRICS, *Exposure.METRICS])
        )
    if not match[2] and match[1] not in K_IS_OPTIONAL:
        raise SettingsError(f"the metric {name} needs a length; write it as {name}@10")
    return match[1], int(match[2] or WHOLE_LIST)


def is_per_query(metric: str) -> bool:
    """Only such a metric has intervals, tests and breakdowns."""
    return parse_metric(metric)[0] in METRICS


def query_scores(answers: HiddenRanks, metric: str) -> Array:
    """(queries,) scores under a metric such as "ndcg@10"."""
    name, k = parse_metric(metric)
    return METRICS[name](answers, k)


def list_score(answers: HiddenRanks, metric: str) -> float:
    """The score under a metric such as "coverage@10"."""
    name, k = parse_metric(metric)
    return answers.curves[name][:k][-1]
