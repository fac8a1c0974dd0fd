"""From the ranks of the hidden tags to everything that an evaluation reports."""

from typing import Any

import numpy as np

from tagfield.core.arrays import Array
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.breakdowns import breakdowns, data_facts, user_facts
from tagfield.evaluation.metrics import metrics, query_scores
from tagfield.evaluation.statistics import Sample, intervals, summarise
from tagfield.evaluation.testset import TestSet


class Summary:
    def __init__(self, test_set: TestSet, ranks: dict[str, Array]) -> None:
        self.test_set, self.ranks = test_set, ranks
        self._query_of_tag = test_set.hidden.rows
        self._parts = breakdowns(test_set)
        self.scores = {
            name: query_scores(method_ranks, self._query_of_tag, len(test_set.users))
            for name, method_ranks in ranks.items()
        }

    def overall(self, names: list[str], baseline: str | None) -> dict[str, Any]:
        values = {name: metrics(self.scores[name]) for name in names if name in self.scores}
        return self._judged(values, self.test_set.sample, baseline)

    def broken_down(self, by: str, names: list[str], baseline: str | None) -> list[dict[str, Any]]:
        """Each part is scored on its own hidden tags, over the queries that have any."""
        parts = []
        for label, mask in self._parts[by].items():
            queries, places = np.unique(self._query_of_tag[mask], return_inverse=True)
            values = {
                name: metrics(query_scores(self.ranks[name][mask], places, len(queries)))
                for name in names
                if name in self.ranks
            }
            parts.append(
                {"label": label} | self._judged(values, self.test_set.sample[queries], baseline)
            )
        return parts

    def all_breakdowns(self, baseline: str | None) -> dict[str, list[dict[str, Any]]]:
        return {by: self.broken_down(by, list(self.ranks), baseline) for by in self._parts}

    def preset(self, table: dict[str, Any], whole: Corpus) -> dict[str, Any]:
        """A table of presets.toml, with its numbers."""
        if "facts" in table:
            facts = data_facts(whole) if table["facts"] == "data" else user_facts(self.test_set)
            return {"title": table["title"], "facts": facts} | self.test_set.sample.sizes
        names = list(table["rows"].values())
        if "by" in table:
            return table | {"parts": self.broken_down(table["by"], names, table["baseline"])}
        return table | self.overall(names, table["baseline"])

    def _judged(
        self, values: dict[str, Array], sample: Sample, baseline: str | None
    ) -> dict[str, Any]:
        seed = self.test_set.split.settings["random_seed"]
        return summarise(values, sample, baseline) | intervals(values, sample, baseline, seed)
