"""An evaluation's summary laid out as tables of text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tagfield.config.evaluate import MIN_USERS, USUAL_METRICS
lazy from tagfield.evaluation.metrics import is_per_query

type Json = dict[str, Any]
BREAKDOWN_TITLES = {
    "photos": "the user's training photos",
    "contacts": "the user's contacts (users whose contacts were listed)",
    "groups": "the user's groups",
    "new-users": "whether training knows the user",
    "near-copies": "whether the photo nearly copies one of its owner's",
    "used-before": "whether the user had used the hidden tag",
}
TEST_NOTE = "Paired t-test over users against {}, with Holm's correction: † p < 0.05, ‡ p < 0.01."
SIZES = {"queries": "queries", "users": "users", "unseen_users": "users unseen in training"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tables(summary: Json, by: Sequence[str] = (), metrics: Sequence[str] = ()) -> Iterator[Table]:
    """The presets' tables, the table of methods unless presets hold them all, and breakdowns.

    Of the `metrics` that score single queries, the first has its interval printed, and each has a
    table for each breakdown.
    """
    metrics = metrics or summary["shown_metrics"] or ["map"]
    per_query = list(filter(is_per_query, metrics))
    is_usual = set(metrics) <= set(USUAL_METRICS)
    shown: set[str] = set()
    for preset in summary["presets"].values():
        rows = preset.get("rows", {})
        shown |= set(rows.values())
        if "facts" in preset:
            yield _facts(summary, preset)
        elif "parts" in preset:
            yield _parts(summary, preset["title"], preset["parts"], rows, preset["metrics"][0])
        else:
            own = preset["metrics"]
            interval_of = metrics[0] if metrics[0] in own else own[0]
            yield _methods(summary, preset["title"], preset, rows, own, interval_of)
    names = {name: name for name in summary["order"]}
    if set(names) - shown or not is_usual:
        columns = USUAL_METRICS if is_usual else [*metrics, *(() if per_query else ["map"])]
        yield _methods(summary, "Methods", summary, names, columns, [*per_query, "map"][0])
    for name in by:
        title, parts = f"By {BREAKDOWN_TITLES[name]}", summary["breakdowns"].get(name, [])
        for metric in per_query or ["map"]:
            yield _parts(summary, title, parts, names, metric)


def mark(block: Json, name: str, metric: str) -> str:
    return significance_mark(block["p_values"].get(name, {}).get(metric, 1))


def significance_mark(p: float) -> str:
    return "‡" if p < 0.01 else "†" if p < 0.05 else ""


def qualified(summary: Json, label: str, name: str) -> str:
    """The label of method `name`, with whatever keeps it from being the whole method."""
    withheld = summary.get("withheld", {}).get(name, summary["settings"].get("without", ()))
    lacks, on_purpose = summary["lacks"].get(name, ""), tuple(f"no {s}" for s in withheld)
    qualifiers = [
        " and ".join(lack for lack in lacks.split(" and ") if not lack.startswith(on_purpose)),
        withheld and f"without {' or '.join(withheld)}",
        "tuned" * (name in summary.get("tuning", ())),
    ]
    return ", ".join([label, *filter(None, qualifiers)])


def _methods(
    summary: Json,
    title: str,
    block: Json,
    rows: dict[str, str],
    metrics: Sequence[str],
    interval_of: str,
) -> Table:
    def cell(name: str, metric: str) -> str:
        value, baseline = block["methods"][name][metric], block["baseline"]
        base = block["methods"][baseline][metric] if baseline not in (None, name) else 0
        change = f" {value / base - 1:+.1%}" if block.get("changes") and base else ""
        return f"{value:.4f}{change}{mark(block, name, metric)}"

    def span(name: str, key: str) -> str:
        bounds = block[key].get(name, {}).get(interval_of)
        return "{:.3f} to {:.3f}".format(*bounds) if bounds else "-"

    def cells(name: str) -> list[str]:
        if name not in block["methods"]:
            return ["-"] * (len(header) - 1)
        return [*(cell(name, metric) for metric in metrics), *(span(name, key) for key in spans)]

    spans = {"intervals": f"{interval_of.upper()}, 95%"}
    if block is summary and block["difference_intervals"]:  # a paper's table keeps its columns
        spans["difference_intervals"] = f"Less {block['baseline']}, 95%"
    header = ["Method", *map(str.upper, metrics), *spans.values()]
    lines = [[qualified(summary, label, name), *cells(name)] for label, name in rows.items()]
    caveats = [*_cut_short(summary, metrics), *input_notes(summary, rows), *_tuned(summary, rows)]
    return Table(title, header, lines, _notes(summary, block, [block], rows) + caveats)


def _parts(
    summary: Json, title: str, parts: list[Json], rows: dict[str, str], metric: str
) -> Table:
    if not parts:
        return Table(title, [], [], ["The store has no data for this breakdown."])

    def cell(part: Json, name: str) -> str:
        score = part["methods"].get(name, {}).get(metric)
        return "-" if score is None else f"{score:.4f}{mark(part, name, metric)}"

    lines = [
        [qualified(summary, label, name), *(cell(part, name) for part in parts)]
        for label, name in rows.items()
    ]
    lines += [[text, *(f"{part[size]:,}" for part in parts)] for size, text in SIZES.items()]
    header = [metric.upper(), *(part["label"] for part in parts)]
    return Table(title, header, lines, _notes(summary, summary, parts, rows))


def _facts(summary: Json, preset: Json) -> Table:
    rows = [
        [cell if isinstance(cell, str) else f"{cell:,}" for cell in fact.values()]
        for fact in preset["facts"]
    ]
    header = [name.capitalize() for name in preset["facts"][0]]
    return Table(preset["title"], header, rows, _notes(summary, preset, [], {}))


def _notes(summary: Json, sized: Json, blocks: list[Json], rows: dict[str, str]) -> list[str]:
    sizes = ", ".join(f"{sized[size]:,} {text}" for size, text in SIZES.items())
    notes = [f"Split {summary['split']}: {sizes}.", *summary["notes"]]
    if not summary["current"]:
        notes.append("These figures are of older data than the store now holds.")
    labels = {name: label for label, name in rows.items()}
    if tested := [block for block in blocks if block["p_values"]]:
        baseline = tested[0]["baseline"]
        notes.append(TEST_NOTE.format(labels.get(baseline, baseline)))
    if len(rows) > 1 and any(block["users"] < MIN_USERS for block in blocks):
        notes.append(f"Fewer than {MIN_USERS} users earn no mark of significance.")
    return notes


def _cut_short(summary: Json, metrics: Sequence[str]) -> Iterator[str]:
    depth = summary["settings"]["split"]["depth"]
    if any(int(metric.partition("@")[2] or 0) > depth for metric in metrics):
        yield f"Lists end at {depth} tags; --depth makes them longer."


def input_notes(summary: Json, rows: dict[str, str]) -> Iterator[str]:
    """Which methods had more than the user, the time and the given tags."""
    labels = defaultdict(list)
    for label, name in rows.items():
        inputs = summary["inputs"].get(name, ())
        if further := [key for key in inputs if key not in ("user", "time", "tags")]:
            labels[", ".join(further)].append(label)
    if labels:
        groups = (f"{', '.join(names)} had {inputs}" for inputs, names in labels.items())
        yield f"Further inputs: {'; '.join(groups)}."


def _tuned(summary: Json, rows: dict[str, str]) -> Iterator[str]:
    for label, name in rows.items():
        if tuning := summary["tuning"].get(name):
            yield f"{label} was tuned on {tuning['split']}: {chosen_settings(tuning)}."


def chosen_settings(tuning: Json) -> str:
    return ", ".join(f"{key} = {value}" for key, value in tuning["chosen"].items())
