"""Evaluation: the methods side by side, then the papers' results, then the history."""

from dataclasses import replace

from tagfield.config.evaluate import MIN_USERS, USUAL_METHODS
from tagfield.evaluation.tables import Json, tables
from tagfield.report import charts
from tagfield.report.blocks import HALF, Block, Chart, Gap, Row, Section
from tagfield.report.history import history_rows
from tagfield.report.papers import estimate, paper_rows
from tagfield.report.source import Source

GLOSSARY = (
    "Each query gives a method some of a held-out photo’s tags, and asks for the rest. MRR is the "
    "mean reciprocal rank of the first right tag, MAP the mean average precision, P@k the share "
    "of right tags in the top k, and S@k the share of queries with one there. Higher is better."
)


def evaluation_section(source: Source) -> Section:
    summary, metric = source.shown, source.settings.metric
    if summary is None:
        text = (
            "Nothing has been evaluated. `tagfield evaluate` fills the tables, and "
            "`tagfield evaluate --preset hu --preset rae` the papers’ charts."
        )
        return Section("evaluation", "Evaluation", GLOSSARY, [Row([Gap("", text)], 1)])

    names = _main_methods(summary, metric)
    scored = [name for name in names if name in summary["methods"]]
    breakdowns = [name for name, parts in summary["breakdowns"].items() if parts]
    methods, *broken_down = tables(summary | {"presets": {}, "order": names}, breakdowns, metric)
    heading = f"Evaluation {summary['id']}, under the {summary['protocol']} protocol"
    rows = [
        Row([_intervals(summary, scored, metric), _lead(summary, scored, metric)], 2, heading),
        Row([replace(methods, title="Every metric")], 1),
        Row(broken_down, 1, "Breakdowns by kind of user, photo and tag", folded=True),
        *paper_rows(source),
        *history_rows(source.outlines, metric),
    ]
    headlines = {
        f"Best {metric.upper()}, {name}": f"{summary['methods'][name][metric]:.3f}"
        for name in scored[:1]
    }
    return Section("evaluation", "Evaluation", GLOSSARY, rows, headlines=headlines)


def _main_methods(summary: Json, metric: str) -> list[str]:
    """Best first. A variant that only a paper's table or figure asked for must win to be here."""
    variants = {
        name for preset in summary["presets"].values() for name in preset.get("rows", {}).values()
    } - {*USUAL_METHODS, summary["baseline"]}
    names = sorted(
        summary["order"], key=lambda name: -summary["methods"].get(name, {}).get(metric, -1)
    )
    return names[:1] + [name for name in names[1:] if name not in variants]


def _size(rows: int) -> tuple[float, float]:
    return HALF[0], 0.8 + 0.19 * rows


def _intervals(summary: Json, names: list[str], metric: str) -> Block:
    title = f"{metric.upper()} by method"
    if not names:
        return Gap(title, "No method could answer. `tagfield evaluate` tries the usual ones.")
    estimates = {name: estimate(summary, name, metric) for name in names}
    caption = "Bars are 95% intervals, from resampling users. The baseline is orange."
    draw = charts.intervals(estimates, summary["baseline"], metric.upper())
    return Chart("methods", title, caption, draw, _size(len(names)))


def _lead(summary: Json, names: list[str], metric: str) -> Block:
    baseline, bounds = summary["baseline"], summary["difference_intervals"]
    if not bounds:
        text = "It takes two methods and two test users. `tagfield evaluate` runs the usual ones."
        return Gap("Difference from the baseline", text)
    base = summary["methods"][baseline][metric]
    estimates = {
        name: charts.Estimate(
            summary["methods"][name][metric] - base, *bounds.get(name, {}).get(metric, (0, 0))
        )
        for name in names
    }
    caption = "Paired on the same queries. " + (
        "A bar clear of the line is unlikely to be chance."
        if summary["users"] >= MIN_USERS
        else f"With fewer than {MIN_USERS} users, even a bar clear of the line may be chance."
    )
    draw = charts.intervals(estimates, baseline, f"{metric.upper()} less that of {baseline}")
    return Chart("differences", f"Difference from {baseline}", caption, draw, _size(len(names)))
