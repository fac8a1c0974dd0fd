"""Two looks inside a method: what each source adds to it, and whether its probabilities hold."""

from tagfield.evaluation.tables import Json, qualified
from tagfield.pipeline.results import compare
from tagfield.report import charts
from tagfield.report.blocks import HALF, Block, Chart, Gap
from tagfield.report.runs import best_first, citation, is_ablation_of, shared_methods
from tagfield.report.source import Source

MIN_BIN = 10  # suggestions; the share of fewer says little


def sources_chart(source: Source) -> Block:
    """From the newest evaluation that was also run without some source."""
    ablations = [run for run in source.outlines if run["settings"]["without"]]
    for whole in reversed(source.outlines):
        if alike := [run for run in ablations if is_ablation_of(run, whole)]:
            return _sources(source, source.summary(whole["id"]), alike)
    text = (
        "`tagfield evaluate --protocol replay` draws this, once it has also been run with "
        "`--without history` or `--without place`."
    )
    return Gap("What each source adds", text)


def _sources(source: Source, whole: Json, ablations: list[Json]) -> Chart:
    """For the best method that was ablated."""
    metric = source.settings.metric
    if not any(metric in by_metric for by_metric in whole["intervals"].values()):
        metric = "map"
    ablated = {name for run in ablations for name in shared_methods(run, whole)}
    name = next(name for name in best_first(whole, metric) if name in ablated)
    newest = {
        " and ".join(run["settings"]["without"]): run["id"]
        for run in ablations
        if name in shared_methods(run, whole)
    }
    full = f"{whole['id']}:{name}"
    paired = compare(source.db, [whole["id"], *newest.values()], full, [metric]).summary
    score, gains = paired["methods"][full][metric], {}
    for label, number in newest.items():
        source.summary(number)  # its settings belong on the page
        row = f"{number}:{name}"
        loss = paired["methods"][row][metric] - score
        low, high = paired["difference_intervals"].get(row, {}).get(metric, (loss, loss))
        gains[f"{label} {0 - loss:+.3f}"] = charts.Estimate(-loss, -high, -low)
    gains = dict(sorted(gains.items(), key=lambda gain: -gain[1].value))
    method = qualified(whole, name, name)
    caption = (
        f"{citation(whole)} With every source, {metric.upper()} is {score:.3f}. A row is what "
        "withholding that source loses, with its 95% interval. "
        "Sources overlap, so the rows do not add up."
    )
    title = f"What each source adds, under the {whole['protocol']} protocol"
    draw = charts.intervals(gains, f"{metric.upper()} added to {method}", 0)
    width, height = charts.fitted(HALF[0], list(gains))
    size = width, max(height, HALF[1])  # as high as the chart beside it
    return Chart("sources", title, caption, draw, size, narrow_height=height + 0.2)


def calibration_chart(source: Source) -> Block:
    """From the evaluation shown, or else the newest with a method that gives probabilities."""
    title, runs = "Calibration of the top ten", filter(None, [source.shown, *source.outlines[::-1]])
    if not (number := next((run["id"] for run in runs if run.get("calibration")), None)):
        return Gap(title, "`tagfield evaluate` draws this for methods that give probabilities.")
    summary = source.summary(number)
    curves = {
        f"{qualified(summary, name, name)} (error {found['error']:.3f})": [
            (part["score"], part["used"]) for part in found["bins"] if part["count"] >= MIN_BIN
        ]
        for name, found in summary["calibration"].items()
    }
    caption = (
        f"{citation(summary)} On the dashed line, tags given 70% are used 70% of the time. "
        f"A dot is a bin of at least {MIN_BIN} suggestions. The error is the expected "
        "calibration error."
    )
    return Chart("calibration", title, caption, charts.reliability(curves))
