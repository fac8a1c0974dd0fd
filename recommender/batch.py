"""Until its callers move to `query_batch` and `models`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tagfield.config.methods import DEPTH
from tagfield.db.database import Database
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.models import Models
from tagfield.recommender.queries import Queries
from tagfield.recommender.query_batch import BATCH_SIZE, QueryBatch
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData
lazy from tagfield.recommender import learned

__all__ = ["BATCH_SIZE", "Batch", "lacks"]


class Batch:
    def __init__(self, model: TrainingData, methods: Any, queries: Any, depth: int = DEPTH) -> None:
        self.model, self.methods, self.queries = model, methods, queries
        self.numbered = QueryBatch.of(model, queries.texts, depth=depth)

    def rank(self, name: str, limit: int) -> Rankings:
        return _models(self.model, self.methods)[name].rank(self.numbered, limit)


def _models(data: TrainingData, methods: Any) -> Models:
    return data.once(methods, lambda: Models(data, methods))


def lacks(model: TrainingData, methods: Any, name: str) -> tuple[list[str], bool]:
    found = _models(model, methods)[name]
    return found.lacks(), not found.can_answer()


class Adapter(Recommender):
    state: learned.Ranker | None = None
    inputs = ("tags", "user", "time", "title")
    build_stage, untrained = "ranker", "a fixed mixture"

    def fit(self, rng: Any, reporter: Any) -> Any:
        texts: Any = self.data.texts
        with Database(texts.args[0]) as db:
            output = learned.ranker_stage(db, self.data, self.data.random_seed, reporter)
        self.state = output and output.arrays
        return output and output.summary

    def lacks(self) -> list[str]:
        return [] if self.state else ["fixed mixture"]

    def _batch(self, queries: QueryBatch) -> Batch:
        old = Queries(queries.users, queries.known_given, queries.times, queries.records)
        data = self.data.once(self, lambda: replace(self.data, ranker=self.state))
        return Batch(data, None, old)

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        return learned.rank_learned(self._batch(queries), k)

    def explain(
        self, queries: QueryBatch, row: int, ranks: Mapping[int, int]
    ) -> list[list[Reason]]:
        return learned.learned_reasons(self._batch(queries), row, list(ranks))


def __getattr__(name: str) -> Any:
    if name != "Learned":
        raise AttributeError(name)
    return getattr(learned, name, Adapter)
