"""From the ranks of the hidden tags to the figures that an evaluation reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.db.results import Json, QueryRanks
from tagfield.db.splits import Split
from tagfield.evaluation.breakdowns import breakdowns
from tagfield.evaluation.metrics import HiddenRanks, is_per_query, list_score, query_scores
from tagfield.evaluation.statistics import Sample, summarise


@dataclass(frozen=True)
class Outcomes:
    """How each method did on each query of a split. Fresh and stored evaluations both give one."""

    sample: Sample
    answers: dict[str, HiddenRanks]
    random_seed: int

    @classmethod
    def pooled(cls, runs: Sequence[Self]) -> Self:
        """Runs of the same methods, such as one for each seed. A user counts once in tests."""

        def joined(parts: list[HiddenRanks]) -> HiddenRanks:
            ranks = Ragged.of_lengths(
                np.concatenate([part.relevant for part in parts]),
                np.concatenate([part.ranks.values for part in parts]),
            )
            curves = {n: np.mean([p.curves[n] for p in parts], 0).tolist() for n in parts[0].curves}
            return HiddenRanks(ranks, np.concatenate([part.lengths for part in parts]), curves)

        samples = [run.sample for run in runs]
        sample = Sample(
            np.concatenate([sample.users for sample in samples]),
            np.concatenate([s.sets * len(runs) + number for number, s in enumerate(samples)]),
            np.concatenate([sample.unseen for sample in samples]),
        )
        answers = {name: joined([run.answers[name] for run in runs]) for name in runs[0].answers}
        return cls(sample, answers, runs[0].random_seed)

    def scored(self, names: Sequence[str], metrics: Sequence[str], baseline: str | None) -> Json:
        """Sizes, means, intervals and tests, for those of the methods that answered."""
        answers = {name: self.answers[name] for name in names if name in self.answers}
        per_query = list(filter(is_per_query, metrics)) or ["map"]
        values = {
            name: np.column_stack([query_scores(ranks, metric) for metric in per_query])
            for name, ranks in answers.items()
        }
        block = summarise(values, per_query, self.sample, baseline, self.random_seed)
        for name, ranks in answers.items():
            of_lists = [metric for metric in metrics if ranks.curves and metric not in per_query]
            block["methods"][name] |= {metric: list_score(ranks, metric) for metric in of_lists}
        return block


@dataclass(frozen=True)
class SplitOutcomes:
    """Outcomes, with what it takes to break them down and to store them."""

    split: Split
    answers: dict[str, HiddenRanks]
    traits: list[Json]  # from `query_traits`

    @classmethod
    def restored(cls, split: Split, rows: Sequence[QueryRanks], curves: Json) -> Self:
        """From `rows`, and each method's `HiddenRanks.curves`."""
        relevant = np.array([len(query.hidden) for query in split.queries])

        def answers(name: str) -> HiddenRanks:
            ranks = np.array([rank for row in rows for rank in row.ranks[name]])
            lengths = np.array([row.lengths[name] for row in rows])
            return HiddenRanks(Ragged.of_lengths(relevant, ranks), lengths, curves[name])

        return cls(split, {name: answers(name) for name in curves}, [row.traits for row in rows])

    def rows(self) -> Iterator[QueryRanks]:
        ranks = {name: iter(own.ranks.values.tolist()) for name, own in self.answers.items()}
        lengths = {name: iter(own.lengths.tolist()) for name, own in self.answers.items()}
        for query, traits in zip(self.split.queries, self.traits, strict=True):
            yield QueryRanks(
                query.number,
                {name: list(islice(rest, len(query.hidden))) for name, rest in ranks.items()},
                {name: next(rest) for name, rest in lengths.items()},
                traits,
            )

    @cached_property
    def whole(self) -> Outcomes:
        unseen = np.array([not query["photos"] for query in self.traits])
        sample = replace(sample_of(self.split), unseen=unseen)
        return Outcomes(sample, self.answers, self.split.settings["random_seed"])

    @cached_property
    def parts(self) -> dict[str, dict[str, Outcomes]]:
        """By breakdown and label. A part has its own hidden tags, and the queries with any."""
        relevant = [len(query.hidden) for query in self.split.queries]
        query_of_tag = np.arange(len(relevant)).repeat(relevant)

        def part(mask: Array) -> Outcomes:
            queries, relevant = np.unique(query_of_tag[mask], return_counts=True)
            answers = {
                name: HiddenRanks(
                    Ragged.of_lengths(relevant, whole.ranks.values[mask]), whole.lengths[queries]
                )
                for name, whole in self.answers.items()
            }
            return replace(self.whole, sample=self.whole.sample[queries], answers=answers)

        masks = breakdowns(self.traits, self.whole.sample.user_numbers, query_of_tag)
        return {by: {label: part(mask) for label, mask in masks[by].items()} for by in masks}

    def scored(self, metrics: Sequence[str], baseline: str | None, presets: Json) -> Json:
        """Every figure of a summary. `presets` are tables of presets.toml."""

        def broken_down(by: str, names: list[str], baseline: str | None) -> list[Json]:
            return [
                {"label": label} | part.scored(names, metrics, baseline)
                for label, part in self.parts[by].items()
            ]

        def preset(table: Json) -> Json:
            if "facts" in table:
                return table | self.whole.sample.sizes
            names = list(table["rows"].values())
            if "by" in table:
                return table | {"parts": broken_down(table["by"], names, table["baseline"])}
            return table | self.whole.scored(names, metrics, table["baseline"])

        names = list(self.answers)
        return self.whole.scored(names, metrics, baseline) | {
            "breakdowns": {by: broken_down(by, names, baseline) for by in self.parts},
            "presets": {name: preset(table) for name, table in presets.items()},
        }


def sample_of(split: Split) -> Sample:
    users = np.array([query.user for query in split.queries], object)
    sets = np.array([query.sample for query in split.queries])
    return Sample(users, sets, np.zeros(len(users), np.bool_))
