"""Results over time. A line joins only runs that differ in nothing but their data."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from tagfield.config.serve import FIRST_METHODS
from tagfield.evaluation.tables import Json, Table, qualified
from tagfield.report import charts
from tagfield.report.blocks import Block, Chart, Gap, Row, as_datetime, moment
from tagfield.report.runs import best_first, definition, estimate

HEADING = "Results over time"
MAX_CHARTS, MAX_LINES, MAX_LISTED = 4, 5, 10


def history_rows(outlines: list[Json], metric: str) -> Iterator[Row]:
    scoring = [run for run in outlines if _has(run, metric)]
    series = [runs for runs in comparable_series(scoring) if _recurring(runs)]
    blocks: list[Block] = [_chart(runs, metric) for runs in series[:MAX_CHARTS]]
    text = (
        "It takes two evaluations of a method with the same settings. `tagfield evaluate` or "
        "`tagfield schedule` adds more."
    )
    yield Row(blocks or [Gap("", text)], 2, HEADING)
    yield Row([_latest(outlines, metric)] if outlines else [], 1)


def _has(run: Json, metric: str) -> bool:
    return any(metric in scores for scores in run["methods"].values())


def comparable_series(outlines: list[Json]) -> list[list[Json]]:
    """Runs with the same protocol, thresholds, seed and build settings; the latest used first."""
    series = defaultdict(list)
    for outline in outlines:
        shared = {key: value for key, value in outline["settings"].items() if key != "methods"}
        series[json.dumps(shared, sort_keys=True)].append(outline)
    return sorted(series.values(), key=lambda runs: -runs[-1]["id"])


def stretches(runs: list[Json], name: str) -> list[list[Json]]:
    """The runs that scored a method, cut wherever it was redefined, or lacked something else."""
    scoring = (run for run in runs if name in run["methods"] and name in run["settings"]["methods"])

    def meaning(run: Json) -> object:
        return definition(run, name), qualified(run, name, name)

    return [list(stretch) for _, stretch in groupby(scoring, meaning)]


def _recurring(runs: list[Json]) -> list[str]:
    """Methods that were scored more than once. An outside run's name proves no likeness."""
    times = Counter(
        name for run in runs for name in run["methods"] if name in run["settings"]["methods"]
    )
    names = dict.fromkeys([*FIRST_METHODS, *(name for name, _ in times.most_common())])
    return [name for name in names if times[name] > 1]


def _chart(runs: list[Json], metric: str) -> Chart:
    def drawn(name: str, stretch: list[Json]) -> charts.Stretch:
        points = [(as_datetime(run["created"]), estimate(run, name, metric)) for run in stretch]
        return charts.Stretch(qualified(stretch[0], name, name), points)

    names = _recurring(runs)[:MAX_LINES]
    lines = [[drawn(name, stretch) for stretch in stretches(runs, name)] for name in names]
    first, last = runs[0]["id"], runs[-1]["id"]
    caption = (
        f"{len(runs):,} evaluations with the same settings, from no. {first} to no. {last}. "
        f"The band is the 95% interval of {names[0]}. Times are UTC, and the test photos "
        "change as the data grows."
    )
    title = f"{metric.upper()} under the {runs[0]['settings']['split']['protocol']} protocol"
    return Chart(f"history-{first}", title, caption, charts.over_time(lines, metric.upper()))


def _latest(outlines: list[Json], metric: str) -> Table:
    rows = []
    for run in reversed(outlines[-MAX_LISTED:]):
        best, score = "", "-"
        if _has(run, metric):
            name = best_first(run, metric)[0]
            best, score = qualified(run, name, name), f"{run['methods'][name][metric]:.4f}"
        when, data = (
            moment(run["created"]).removesuffix(" UTC"),
            "current" if run["current"] else "older",
        )
        rows.append([str(run["id"]), when, run["split"], data, best, score])
    notes = [f"`tagfield results` lists all {len(outlines):,}."] * (len(outlines) > MAX_LISTED)
    header = ["No.", "Time (UTC)", "Split", "Data", "Best", metric.upper()]
    return Table("The latest evaluations", header, rows, notes)
