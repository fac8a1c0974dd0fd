"""An evaluation's summary laid out as tables of text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tagfield.config.evaluate import METRICS, MIN_USERS

Json = dict[str, Any]
BREAKDOWN_TITLES = {
    "photos": "the user's training photos",
    "contacts": "the user's contacts (users whose contacts were listed)",
    "groups": "the user's groups",
    "new-users": "whether training knows the user",
    "near-copies": "whether the photo nearly copies one of its owner's",
    "used-before": "whether the user had used the hidden tag",
}
SIZES = {"queries": "queries", "users": "users", "unseen_users": "users unseen in training"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tables(summary: Json, by: Sequence[str] = (), metric: str = "map") -> Iterator[Table]:
    """The presets' tables, the table of methods unless presets hold them all, and breakdowns."""
    shown: set[str] = set()
    for preset in summary["presets"].values():
        rows = preset.get("rows", {})
        shown |= set(rows.values())
        if "facts" in preset:
            yield _facts(summary, preset)
        elif "parts" in preset:
            yield _parts(summary, preset["title"], preset["parts"], rows, preset["metrics"][0])
        else:
            metrics = preset["metrics"]
            interval_of = metric if metric in metrics else metrics[0]
            yield _methods(summary, preset["title"], preset, rows, metrics, interval_of)
    names = {name: name for name in summary["order"]}
    if set(names) - shown:
        yield _methods(summary, "Methods", summary, names, METRICS, metric)
    for name in by:
        title = f"By {BREAKDOWN_TITLES[name]}"
        yield _parts(summary, title, summary["breakdowns"].get(name, []), names, metric)


def mark(block: Json, name: str, metric: str) -> str:
    """Rae's marks of significance, in brackets unless the interval over users bears them out.

    The t-test takes one user's photos as independent, so a few users can earn a mark.
    """
    p = block["p_values"].get(name, {}).get(metric, 1)
    sign = "‡" if p < 0.01 else "†" if p < 0.05 else ""
    bounds = block.get("difference_intervals", {}).get(name, {}).get(metric)
    return f"({sign})" if sign and bounds and bounds[0] <= 0 <= bounds[1] else sign


def _label(summary: Json, label: str, name: str) -> str:
    return f"{label}, {summary['lacks'][name]}" if name in summary["lacks"] else label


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
    lines = [[_label(summary, label, name), *cells(name)] for label, name in rows.items()]
    return Table(title, header, lines, _notes(summary, block, [block], rows) + _doubts(lines))


def _parts(
    summary: Json, title: str, parts: list[Json], rows: dict[str, str], metric: str
) -> Table:
    if not parts:
        return Table(title, [], [], ["The store has no data for this breakdown."])

    def cell(part: Json, name: str) -> str:
        scores = part["methods"].get(name)
        return f"{scores[metric]:.4f}{mark(part, name, metric)}" if scores else "-"

    lines = [
        [_label(summary, label, name), *(cell(part, name) for part in parts)]
        for label, name in rows.items()
    ]
    lines += [[text, *(f"{part[size]:,}" for part in parts)] for size, text in SIZES.items()]
    header = [metric.upper(), *(part["label"] for part in parts)]
    return Table(title, header, lines, _notes(summary, summary, parts, rows) + _doubts(lines))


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
    labels = {name: label for label, name in rows.items()}
    if tested := [block for block in blocks if block["p_values"]]:
        baseline = labels[tested[0]["baseline"]]
        notes.append(f"Paired t-test against {baseline}: † p < 0.05, ‡ p < 0.01.")
    if len(rows) > 1 and any(block["users"] < MIN_USERS for block in blocks):
        notes.append(f"Fewer than {MIN_USERS} users earn no mark of significance.")
    return notes


def _doubts(lines: list[list[str]]) -> list[str]:
    if not any(cell.endswith(")") for _, *cells in lines for cell in cells):
        return []
    return ["A mark in brackets is doubtful: over users, the difference's 95% interval holds zero."]
