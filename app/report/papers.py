"""The papers' figures and tables, each from the newest evaluation that can give it."""

from collections.abc import Iterator
from dataclasses import replace

from tagfield.config.file import packaged_toml
from tagfield.evaluation.tables import Json, Table, qualified, tables
from tagfield.report import charts
from tagfield.report.blocks import HALF, THIRD, Block, Chart, Draw, Gap, Row
from tagfield.report.charts import BLUE, GREEN, GREY, ORANGE, PALE_GREY, PLUM
from tagfield.report.runs import DIVIDED_EQUALS, bucket_ends, citation, divides_equals, estimate
from tagfield.report.source import Source

HEADINGS = {
    "hu": "Hu et al. 2012: fusing the collective (CC), personal (PC) and community (SC) contexts",
    "rae": "Rae et al. 2010: the collective (CC), personal (PC), contacts (SCC) and groups (SGC) "
    "contexts, by kind of user",
}
# What is fused is grey, and the fusions are coloured.
COLOURS = (PALE_GREY, GREY, BLUE, ORANGE, GREEN, PLUM)
BUCKETED_BY = {"photos": "Training photos", "contacts": "Contacts", "groups": "Groups"}


def paper_rows(source: Source) -> Iterator[Row]:
    presets = packaged_toml("presets.toml")
    for paper, heading in HEADINGS.items():
        names = [name for name in presets if name.startswith(f"{paper}-")]
        remedy = f"`tagfield evaluate --preset {paper}`"
        found = {name: _figure(source, name, presets[name]) for name in names if "figure" in name}
        if any(found.values()):
            figures = [
                figure or Gap(presets[name]["title"], f"{remedy} draws this.")
                for name, figure in found.items()
            ]
            first = 2 if paper == "hu" else 3  # Rae's Figure 5 has three parts
            yield from (Row(figures[:first], first, heading), Row(figures[first:]))
        else:
            yield Row([Gap("", f"{remedy} draws these charts and fills the tables.")], 1, heading)
        # The first section has the data set's table, as the store stands now.
        tabled = (name for name in names if name not in found and name != "hu-table-1")
        yield Row([table for name in tabled if (table := _newest_table(source, name))])


def _newest_table(source: Source, name: str) -> Table | None:
    for outline in reversed(source.outlines):
        if name in outline["presets"]:
            return _table(source.summary(outline["id"]), name)
    return None


def _table(summary: Json, name: str) -> Table:
    table = next(tables(summary | {"presets": {name: summary["presets"][name]}}, (), ["map"]))
    return replace(table, notes=[f"Evaluation {summary['id']}.", *table.notes])


def _figure(source: Source, name: str, preset: Json) -> Block | None:
    """None if no evaluation was asked for the figure's methods."""
    methods = set(preset["rows"].values())
    asked = [outline for outline in source.outlines if methods <= set(outline["order"])]
    if not asked:
        return None
    whole = [outline for outline in asked if not methods & outline["lacks"].keys()]
    unablated = [outline for outline in whole if not outline["settings"]["without"]]
    summary = source.summary((unablated or whole or asked)[-1]["id"])
    parts = summary["breakdowns"].get(preset.get("by"))
    if not whole or ("by" in preset and not parts):
        lacks = {summary["lacks"][method] for method in methods & summary["lacks"].keys()}
        lack = " and ".join(sorted(lacks)) or f"no {preset['by']} for the test users"
        text = f"The store had {lack}. After `tagfield crawl` or `tagfield import`, evaluate again."
        return Gap(preset["title"], text)
    if parts and divides_equals(parts):
        return Gap(preset["title"], DIVIDED_EQUALS)

    rows = {qualified(summary, label, method): method for label, method in preset["rows"].items()}
    caption = f"{citation(summary)} "
    if parts:
        draw, size = _buckets(preset, rows, parts), THIRD if "figure-5" in name else (HALF[0], 2.1)
        caption += f"The buckets hold {', '.join(f'{part["users"]:,}' for part in parts)} users."
        if any(part.get("intervals") for part in parts):
            caption += " Whiskers are 95% intervals."
    else:
        draw, size = _fusions(preset, rows, summary), HALF
        caption += "Whiskers are 95% intervals."
    numbers = _table(summary, name) if name in summary["presets"] else None
    return Chart(name, preset["title"], caption, draw, size, numbers)


def _fusions(preset: Json, rows: dict[str, str], summary: Json) -> Draw:
    series = {
        label: [estimate(summary, method, metric) for metric in preset["metrics"]]
        for label, method in rows.items()
    }
    return charts.grouped_bars(list(map(str.upper, preset["metrics"])), series, COLOURS, ("", ""))


def _buckets(preset: Json, rows: dict[str, str], parts: list[Json]) -> Draw:
    (metric,) = preset["metrics"]
    series = {
        label: [estimate(part, method, metric) for part in parts] for label, method in rows.items()
    }
    ends = [dict.fromkeys(pair) for pair in bucket_ends(parts)]
    dash = "–" if max(len("".join(pair)) for pair in ends) < 6 else "–\n"
    ranges = [dash.join(pair) for pair in ends]
    labels = (BUCKETED_BY[preset["by"]], metric.upper())
    return charts.grouped_bars(ranges, series, COLOURS[3 - len(series) : 3], labels)
