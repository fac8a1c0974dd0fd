"""The settings, seeds and versions behind a report."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from tagfield.config import CRAWL_DATES
from tagfield.core import VERSION
from tagfield.db.crawl.state import crawl_state, seeds
from tagfield.db.provenance import past_imports
from tagfield.db.stages import last_build_settings
from tagfield.evaluation.tables import Json, Table
from tagfield.report.blocks import Block, Facts, Gap, Row, Section, day, moment
from tagfield.report.source import Source

# Text that somebody typed or that names a person. A pseudonymous report only counts it.
PERSONAL = ("seeds", "stop_tag")
MAX_ITEMS = 20


def provenance_section(source: Source) -> Section:
    rows = [Row([*_collection(source), _build(source), *_evaluation(source)], 3)]
    if source.shown and (methods := source.shown["settings"]["methods"]):
        rows.append(Row([_definitions(methods)], 1, "How each method is defined", folded=True))
    lead = f"What it takes to get these numbers again. This page was written by tagfield {VERSION}."
    return Section("settings", "Settings", lead, rows)


def _facts(source: Source, title: str, settings: Json) -> Facts:
    def text(name: str, value: Any) -> str:
        if name in PERSONAL and source.settings.pseudonymous:
            return f"{len(value):,}, not shown"
        return moment(value) if name in (*CRAWL_DATES, "cut") else _text(value)

    given = {name: value for name, value in settings.items() if value not in (None, [])}
    return Facts(title, {name.replace("_", " "): text(name, given[name]) for name in given})


def _text(value: Any) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - MAX_ITEMS:,} more" if len(value) > MAX_ITEMS else ""
        return ", ".join(map(str, value[:MAX_ITEMS])) + more
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _collection(source: Source) -> Iterator[Block]:
    state, imports = crawl_state(source.db), past_imports(source.db)
    if scope := state.get("scope"):
        crawl = {"seeds": sorted(set(seeds(source.db).values()))} | scope
        if not source.settings.pseudonymous:
            crawl["server"] = urlsplit(state.get("api_url", "")).hostname
        yield _facts(source, "Crawl", crawl)
    if imports:
        facts = {}
        for number, past in list(enumerate(imports, 1))[-MAX_ITEMS:]:
            parts = [] if source.settings.pseudonymous else [past["file"]]
            parts.append(f"{past['rows']:,} rows on {day(past['imported'])}")
            parts += [
                f"{name} {day(past[name])}" for name in CRAWL_DATES if past.get(name) is not None
            ]
            if past["sample"] < 1:
                parts.append(f"sample {past['sample']:g}, seed {past['random_seed']}")
            facts[f"{number}. {past['format']}"] = ", ".join(parts)
        yield Facts("Imports", facts)


def _build(source: Source) -> Block:
    if not source.stages:
        return Gap("Build", "Nothing has been built. `tagfield build` does it.")
    settings = {"random_seed": 0} | last_build_settings(source.db)
    # The stages' own records say what the figures above were made with.
    for name in ("tags", "influence"):
        settings |= source.stages[name].settings if name in source.stages else {}
    last = max(source.stages.values(), key=lambda record: record.finished)
    made = {"finished": moment(last.finished), "version": last.version}
    return _facts(source, "Build", made | settings)


def _evaluation(source: Source) -> Iterator[Facts]:
    if summary := source.shown:
        settings = summary["settings"]
        split = {name: value for name, value in settings["split"].items() if name != "tags"}
        made = {"finished": moment(summary["created"])}
        made |= {name: summary[name] for name in ("version", "split", "baseline")}
        built_now = last_build_settings(source.db)
        changed = {
            f"built with {name}": value
            for name, value in settings["build"].items()
            if built_now.get(name, value) != value and name not in PERSONAL
        }
        facts = made | split | {"titles": settings["titles"]} | changed
        yield _facts(source, f"Evaluation {summary['id']}", facts)


def _definitions(methods: Json) -> Table:
    rows = [
        [name, "; ".join(f"{key} {_text(value)}" for key, value in method.items() if value)]
        for name, method in methods.items()
    ]
    return Table("", ["Method", "Definition"], rows, [])
