"""Evaluation: the methods side by side, what each source adds, the papers, and the history."""

from dataclasses import replace

from tagfield.config.evaluate import MIN_USERS
from tagfield.config.methods import USUAL_METHODS
from tagfield.evaluation.tables import Json, input_notes, qualified, tables
from tagfield.report import charts
from tagfield.report.blocks import HALF, Block, Chart, Gap, Row, Section, day
from tagfield.report.diagnostics import calibration_chart, sources_chart
from tagfield.report.history import history_rows
from tagfield.report.papers import paper_rows
from tagfield.report.runs import DIVIDED_EQUALS, best_first, citation, divides_equals, estimate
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
    scored = {qualified(summary, name, name): name for name in names if name in summary["methods"]}
    breakdowns = {name: parts for name, parts in summary["breakdowns"].items() if parts}
    listed = summary | {"presets": {}, "order": names}
    every_metric = dict.fromkeys([metric, *next(iter(summary["methods"].values()), ())])
    methods = next(tables(listed, (), list(every_metric)))
    _, *by_breakdown = tables(listed, list(breakdowns), [metric])
    broken_down = [
        Gap(table.title, DIVIDED_EQUALS) if divides_equals(parts) else table
        for table, parts in zip(by_breakdown, breakdowns.values(), strict=True)
    ]
    queries = ", on validation queries" if summary["validation"] else ""
    heading = f"Evaluation {summary['id']}, under the {summary['protocol']} protocol{queries}"
    rows = [
        Row([_scores(summary, scored, metric), _differences(summary, scored, metric)], 2, heading),
        Row([replace(methods, title="Every metric")], 1),
        Row(broken_down, 1, "Breakdowns by kind of user, photo and tag", folded=True),
        Row([sources_chart(source), calibration_chart(source)], 2, "Sources and calibration"),
        *paper_rows(source),
        *history_rows(source.outlines, metric),
    ]
    age, warnings = "", []
    if not summary["current"]:
        age = " (older data)"
        warnings.append(
            f"Evaluation {summary['id']} ({day(summary['created'])}) is of older data: the store "
            "has changed since its split was cut. `tagfield evaluate` scores the present data."
        )
    headlines = {
        f"Best {metric.upper()}, {label}{age}": f"{summary['methods'][name][metric]:.3f}"
        for label, name in list(scored.items())[:1]
    }
    return Section("evaluation", "Evaluation", GLOSSARY, rows, warnings, headlines)


def _main_methods(summary: Json, metric: str) -> list[str]:
    """Best first. A variant that only a paper's table or figure asked for must win to be here."""
    variants = {
        name for preset in summary["presets"].values() for name in preset.get("rows", {}).values()
    } - {*USUAL_METHODS, summary["baseline"]}
    names = best_first(summary, metric)
    return names[:1] + [name for name in names[1:] if name not in variants]


def _scores(summary: Json, rows: dict[str, str], metric: str) -> Block:
    title, baseline = f"{metric.upper()} by method", summary["baseline"]
    if not rows:
        return Gap(title, "No method could answer. `tagfield evaluate` tries the usual ones.")
    estimates = {label: estimate(summary, name, metric) for label, name in rows.items()}
    caption = f"{citation(summary)} Bars are 95% intervals over users. The baseline is orange."
    caption = " ".join([caption, *input_notes(summary, {name: name for name in rows.values()})])
    marked = baseline and qualified(summary, baseline, baseline)
    line = estimates[marked].value if marked in estimates else None
    draw = charts.intervals(estimates, metric.upper(), line, marked)
    return Chart("methods", title, caption, draw, charts.fitted(HALF[0], list(rows)))


def _differences(summary: Json, rows: dict[str, str], metric: str) -> Block:
    baseline, bounds = summary["baseline"], summary["difference_intervals"]
    if not any(metric in by_metric for by_metric in bounds.values()):
        text = "It takes two methods, two test users, and a metric that scores each query."
        return Gap("Difference from the baseline", text)
    base, marked = summary["methods"][baseline][metric], qualified(summary, baseline, baseline)
    estimates = {
        label: charts.Estimate(
            summary["methods"][name][metric] - base, *bounds.get(name, {}).get(metric, (0, 0))
        )
        for label, name in rows.items()
    }
    caption = "Paired on the same queries. " + (
        "Each bar is a 95% interval on its own; the marks in the table allow for their number."
        if summary["users"] >= MIN_USERS
        else f"With fewer than {MIN_USERS} users, even a bar clear of the line may be chance."
    )
    draw = charts.intervals(estimates, f"Difference in {metric.upper()}", 0, marked)
    size = charts.fitted(HALF[0], list(rows))
    return Chart("differences", f"Difference from {marked}", caption, draw, size)
