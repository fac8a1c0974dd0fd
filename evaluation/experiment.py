"""The result of an experiment: methods down the side, and stores and protocols across."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from tagfield.config.evaluate import MIN_USERS
from tagfield.config.experiment import ExperimentDisplaySettings, ExperimentFile
from tagfield.evaluation.metrics import is_per_query
from tagfield.evaluation.outcomes import Outcomes, SplitOutcomes
from tagfield.evaluation.result import as_csv, as_text, records
from tagfield.evaluation.statistics import holm
from tagfield.evaluation.tables import (
    TEST_NOTE,
    Json,
    Table,
    chosen_settings,
    input_notes,
    mark,
    significance_mark,
)

WHOLE = "all"  # the part that is every query


def column(plan: ExperimentFile, runs: Sequence[tuple[Json, SplitOutcomes]]) -> Json:
    """The figures of one store and protocol, from each seed's summary and outcomes."""
    summaries, seeds = zip(*runs, strict=True)
    parts = {WHOLE: Outcomes.pooled([seed.whole for seed in seeds])}
    for by in plan.by:
        for label in dict.fromkeys(label for seed in seeds for label in seed.parts[by]):
            found = [seed.parts[by][label] for seed in seeds if label in seed.parts[by]]
            parts[f"{by}: {label}"] = Outcomes.pooled(found)
    first = summaries[0]
    return {
        "evaluations": [summary["id"] for summary in summaries],
        **{key: first[key] for key in ("lacks", "inputs", "notes", "settings")},
        "tuning": {name: [s["tuning"][name] for s in summaries] for name in first["tuning"]},
        "parts": {
            label: part.scored(plan.methods, plan.metrics, first["baseline"])
            for label, part in parts.items()
        },
        "comparisons": _compared(plan, parts[WHOLE]),
    }


def _compared(plan: ExperimentFile, outcomes: Outcomes) -> Json:
    """Each pair's difference under the first metric, with Holm's correction over the pairs.

    Two that score alike throughout are left out: the data lacks what sets them apart.
    """
    metric, found = next(filter(is_per_query, plan.metrics), "map"), {}
    for label, (first, second) in plan.comparisons.items():
        block = outcomes.scored([first, second], [metric], second)
        if any(block["difference_intervals"].get(first, {}).get(metric, ())):
            found[label] = {
                "metric": metric,
                "difference": block["methods"][first][metric] - block["methods"][second][metric],
                "interval": block["difference_intervals"][first][metric],
                "p": block["p_values"].get(first, {}).get(metric, 1.0),
            }
    corrected = holm(np.array([pair["p"] for pair in found.values()])[:, None])[:, 0].tolist()
    return {label: found[label] | {"p": p} for label, p in zip(found, corrected, strict=True)}


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `tagfield.experiment` returns.

    Attributes:
        plan: The TOML file, checked.
        columns: For each store and protocol, the figures that `experiment --json` prints.
    """

    plan: ExperimentFile
    columns: list[Json]

    def to_frame(self) -> pd.DataFrame:
        """A row for each store, protocol, part and method, with intervals and p-values."""
        return pd.DataFrame(self._records()).set_index(["store", "protocol", "part", "method"])

    def render(self, **settings: Any) -> str:
        """The text that the command prints. The setting is `format`."""
        form = ExperimentDisplaySettings.of(**settings).format
        if form == "json":
            return json.dumps({"columns": self.columns}, ensure_ascii=False)
        if form == "csv":
            return as_csv([*self._records(), *self._comparison_records()])
        return "\n\n".join(as_text(table, form) for table in self._tables())

    def __repr__(self) -> str:
        return self.render(format="table")

    def _records(self) -> Iterator[Json]:
        for column in self.columns:
            for part, block in column["parts"].items():
                key = {"store": column["store"], "protocol": column["protocol"], "part": part}
                yield from (key | row for row in records(column, block, self.plan.methods))

    def _comparison_records(self) -> Iterator[Json]:
        for column in self.columns:
            for label, pair in column["comparisons"].items():
                method, baseline = self.plan.comparisons[label]
                numbers = (pair["difference"], *pair["interval"], pair["p"])
                suffixes = ("difference", "difference_low", "difference_high", "p")
                yield (
                    {"store": column["store"], "protocol": column["protocol"], "part": WHOLE}
                    | {"method": method, "baseline": baseline, "comparison": label}
                    | {f"{pair['metric']}_{s}": n for s, n in zip(suffixes, numbers, strict=True)}
                )

    def _tables(self) -> Iterator[Table]:
        for protocol in dict.fromkeys(column["protocol"] for column in self.columns):
            columns = [column for column in self.columns if column["protocol"] == protocol]
            title = ", ".join(filter(None, [self.plan.title, protocol]))
            for part in dict.fromkeys(part for column in columns for part in column["parts"]):
                having = [column for column in columns if part in column["parts"]]
                yield self._scores(title if part == WHOLE else f"{title}, {part}", having, part)
            if self.plan.comparisons:
                yield self._differences(f"{title}, differences", columns)

    def _scores(self, title: str, columns: list[Json], part: str) -> Table:
        def cell(block: Json, name: str, metric: str) -> str:
            if metric not in block["methods"].get(name, ()):
                return "-"
            score = f"{block['methods'][name][metric]:.3f}{mark(block, name, metric)}"
            bounds = block["intervals"].get(name, {}).get(metric)
            return score + (" ({:.3f} to {:.3f})".format(*bounds) if bounds else "")

        blocks = [column["parts"][part] for column in columns]
        metrics, methods = self.plan.metrics, self.plan.methods
        header = [f"{c['store']} {metric.upper()}" for c in columns for metric in metrics]
        rows = [[name, *(cell(b, name, m) for b in blocks for m in metrics)] for name in methods]
        seeds = ", ".join(map(str, self.plan.seeds))
        notes = [f"Means over seed{'s' * (',' in seeds)} {seeds}, with 95% intervals over users."]
        baselines = dict.fromkeys(block["baseline"] for block in blocks if block["p_values"])
        notes += [TEST_NOTE.format(" or ".join(baselines))] * bool(baselines)
        for column, block in zip(columns, blocks, strict=True):
            sizes = f"{block['queries']:,} queries, {block['users']:,} users"
            few = ", too few for marks" * (block["users"] < MIN_USERS)
            details = self._details(column) if part == WHOLE else ()
            notes.append(" ".join([f"{column['store']}: {sizes}{few}.", *details]))
        return Table(title, ["Method", *header], rows, notes)

    def _details(self, column: Json) -> Iterator[str]:
        yield from column["notes"]
        yield from input_notes(column, {name: name for name in self.plan.methods})
        lacking = defaultdict(list)
        for name in filter(column["lacks"].__contains__, self.plan.methods):
            lacking[column["lacks"][name]].append(name)
        yield from (f"With {lack}: {', '.join(names)}." for lack, names in lacking.items())
        if without := column["settings"]["without"]:
            yield f"Without {' or '.join(without)}."
        for name, seeds in column["tuning"].items():
            yield f"Tuned {name}: {'; '.join(dict.fromkeys(map(chosen_settings, seeds)))}."

    def _differences(self, title: str, columns: list[Json]) -> Table:
        def cell(pair: Json | None) -> str:
            if not pair:
                return "-"
            bounds = "({:+.3f} to {:+.3f})".format(*pair["interval"])
            return f"{pair['difference']:+.3f}{significance_mark(pair['p'])} {bounds}"

        rows = [
            [label, " less ".join(pair), *(cell(c["comparisons"].get(label)) for c in columns)]
            for label, pair in self.plan.comparisons.items()
        ]
        metric = next(filter(is_per_query, self.plan.metrics), "map").upper()
        header = ["Comparison", metric, *(column["store"] for column in columns)]
        return Table(title, header, rows, [TEST_NOTE.format("the second of each pair")])
