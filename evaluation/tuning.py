"""Grid search over a method's settings."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from tagfield.core.errors import SettingsError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.results import Json
from tagfield.evaluation.answering import RankCollector, TestQueries
from tagfield.evaluation.metrics import is_per_query, list_score, query_scores
from tagfield.evaluation.outcomes import sample_of
from tagfield.recommender.interface import Recommender
from tagfield.recommender.models import Models
from tagfield.recommender.registry import Method, Methods

MAX_TRIALS = 1000


def variants(method: Method, grid: Mapping[str, Sequence[Any]]) -> list[tuple[Json, Method]]:
    """Every combination of the grid's values, as the method's settings model reads them."""
    if (count := prod(map(len, grid.values()))) > MAX_TRIALS:
        raise SettingsError(
            f"the grid of {method.name} has {count:,} combinations, and the limit is "
            f"{MAX_TRIALS:,}; give fewer values"
        )
    found = [method.varied(**dict(zip(grid, row, strict=True))) for row in product(*grid.values())]
    return [({key: variant.described()[key] for key in grid}, variant) for variant in found]


def tune(
    candidates: Sequence[tuple[Json, Method]],
    methods: Methods,
    validation: TestQueries,
    metric: str,
    reporter: Reporter,
) -> tuple[Method, Json]:
    """The best of `variants` on the validation queries, the first of equals, and every score."""
    split, scores = validation.test_set.split, list[float]()
    for _, method in candidates:
        reporter.progress(f"tuning {method.name}", len(scores), len(candidates))
        model = Models(validation.data, methods)[method]  # dropped after its trial
        scores.append(_score(model, validation, metric) if model.can_answer() else 0)
    chosen, best = candidates[scores.index(max(scores))]
    reporter.progress(f"tuning {best.name}", 1, 1)
    trials = [
        {"settings": values, "score": score}
        for (values, _), score in zip(candidates, scores, strict=True)
    ]
    return best, {"split": split.name, "metric": metric, "chosen": chosen, "trials": trials}


def _score(model: Recommender, queries: TestQueries, metric: str) -> float:
    collector = RankCollector(queries.test_set)
    for places, batch, lists in queries.answers({model.name: model}, SILENT):
        collector.add_batch(places, batch, lists[model.name])
    if not is_per_query(metric):
        return list_score(collector.hidden_ranks(), metric)
    weights = sample_of(queries.test_set.split).weights
    return float((query_scores(collector.hidden_ranks(), metric) * weights).sum())
