"""The result of an evaluation, and the forms it is printed in."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import LATEX_ESCAPE_RULES, tabulate
lazy import pandas as pd

from tagfield.config.evaluate import USUAL_METRICS, DisplaySettings
from tagfield.core.errors import SettingsError
from tagfield.evaluation.tables import SIZES, Json, Table, qualified, tables

_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"†": r"$^\dagger$", "‡": r"$^\ddagger$"})


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How some methods scored on one split.

    Attributes:
        summary: What `evaluate --json` prints, with every breakdown.
    """

    summary: Json

    @property
    def id(self) -> int:
        """Its number in the store, for `Store.result` and `Store.compare`."""
        return int(self.summary["id"])

    def to_frame(self, by: str | None = None) -> pd.DataFrame:
        """A row a method, or with `by` a row for each part of that breakdown and method."""
        if by is None:
            rows = records(self.summary, self.summary, self.summary["order"])
            return pd.DataFrame(rows).set_index("method")
        DisplaySettings.of(by=[by])
        parts = self.summary["breakdowns"].get(by, [])
        found = list(self._part_records(parts, self.summary["order"]))
        return pd.DataFrame(found or {"part": [], "method": []}).set_index(["part", "method"])

    def render(self, **settings: Any) -> str:
        """The text that the command prints. The settings are `format`, `by` and `metric`."""
        display = DisplaySettings.of(**settings)
        for scores in self.summary["methods"].values():
            if lacking := [metric for metric in display.metric if metric not in scores]:
                raise SettingsError(
                    f"this result has no {lacking[0]}; get it from "
                    f"store.result({self.id}, metric={lacking[0]!r})"
                )
        if display.format == "json":
            chosen = {by: self.summary["breakdowns"].get(by, []) for by in display.by}
            return json.dumps(self.summary | {"breakdowns": chosen}, ensure_ascii=False)
        if display.format == "csv":
            return as_csv(list(self._all_records(display.by)))
        laid_out = tables(self.summary, display.by, display.metric)
        return "\n\n".join(as_text(table, display.format) for table in laid_out)

    def __repr__(self) -> str:
        return self.render()

    def _part_records(self, parts: list[Json], names: Sequence[str]) -> Iterator[Json]:
        for part in parts:
            yield from ({"part": part["label"]} | row for row in records(self.summary, part, names))

    def _all_records(self, by: Sequence[str]) -> Iterator[Json]:
        names = self.summary["order"]
        groups = {"methods": records(self.summary, self.summary, names)}
        for title, preset in self.summary["presets"].items():
            rows = list(preset.get("rows", {}).values())
            if "facts" in preset:
                groups[title] = preset["facts"]
            elif "parts" in preset:
                groups[title] = self._part_records(preset["parts"], rows)
            else:
                groups[title] = records(self.summary, preset, rows)
        for name in by:
            groups[f"by {name}"] = self._part_records(
                self.summary["breakdowns"].get(name, []), names
            )
        for title, group in groups.items():
            yield from (record | {"table": title} for record in group)


def records(summary: Json, block: Json, names: Sequence[str]) -> Iterator[Json]:
    """A flat row for each method, from one `block` of a summary's figures."""
    unanswered = dict.fromkeys(next(iter(block["methods"].values()), USUAL_METRICS))
    for name in names:
        record = {"method": name, **block["methods"].get(name, unanswered)}
        for key, infix in (("intervals", ""), ("difference_intervals", "_difference")):
            for metric, (low, high) in block.get(key, {}).get(name, {}).items():
                record |= {f"{metric}{infix}_low": low, f"{metric}{infix}_high": high}
        record |= {f"{metric}_p": p for metric, p in block["p_values"].get(name, {}).items()}
        record |= {key: block[key] for key in ("baseline", *SIZES)}
        yield record | {"note": qualified(summary, "", name).removeprefix(", ")}


def as_csv(records: list[Json]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().removesuffix("\n")


def as_text(table: Table, form: str) -> str:
    """`form` is "table", "markdown" or "latex"."""
    if form == "latex":
        rows = [[cell.translate(_LATEX) for cell in row] for row in (table.header, *table.rows)]
        caption = " ".join([f"{table.title}.", *table.notes]).translate(_LATEX)
        body = tabulate(rows[1:], rows[0], "latex_raw", disable_numparse=True) if table.rows else ""
        return f"\\begin{{table}}\n\\caption{{{caption}}}\n{body}\n\\end{{table}}"
    style, title = (
        ("github", f"### {table.title}") if form == "markdown" else ("simple", table.title)
    )
    escape = str.maketrans({"|": r"\|"} if form == "markdown" else {})
    header, *rows = (
        [cell.translate(escape) for cell in row] for row in (table.header, *table.rows)
    )
    body = tabulate(rows, header, style, disable_numparse=True)
    return "\n\n".join(filter(None, [title, body, "\n".join(table.notes)]))
