"""The settings, seeds and versions behind a report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from tagfield.config import CRAWL_DATES
from tagfield.config.build import KeptSettings
from tagfield.core import VERSION
from tagfield.db.crawl.state import crawl_state, seeds
from tagfield.db.provenance import past_imports
from tagfield.db.stages import last_build_settings
from tagfield.evaluation.tables import Json, Table
from tagfield.report.blocks import Block, Facts, Gap, Row, Section, day, moment
from tagfield.report.source import Source

# Settings whose text is one of a few fixed words. Any other text may name a person or a place,
# so a pseudonymous report leaves it out.
IMPERSONAL = (
    "finished", "version", "protocol", "split", "baseline", "without", "metrics", "methods",
    "distance", "kernel", "mass", "sigma",
)  # fmt: skip
MAX_ITEMS = 20


def provenance_section(source: Source) -> Section:
    """Make it last, when every evaluation on the page has been cited."""
    cited = [source.cited[number] for number in sorted(source.cited, reverse=True)]
    evaluations = [_evaluation(source, summary) for summary in cited]
    rows = [Row([*_collection(source), _build(source), *evaluations], 3)]
    if any(summary["settings"]["methods"] for summary in cited):
        rows.append(Row([_definitions(cited)], 1, "How each method is defined", folded=True))
    lead = f"What it takes to get these numbers again. This page was written by tagfield {VERSION}."
    return Section("settings", "Settings", lead, rows)


def _facts(source: Source, title: str, settings: Json) -> Facts:
    def text(name: str, value: Any) -> str:
        is_safe = isinstance(value, int | float) or name.removeprefix("built with ") in IMPERSONAL
        if source.settings.pseudonymous and not is_safe:
            return "not shown"
        return moment(value) if name in (*CRAWL_DATES, "cut") else _text(value)

    given = {name: value for name, value in settings.items() if value not in (None, [], {})}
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


def _evaluation(source: Source, summary: Json) -> Facts:
    """The build's settings are given only where they differ from the present ones."""
    settings = dict(summary["settings"])
    built_now = KeptSettings().model_dump(mode="json") | last_build_settings(source.db)
    made = {"finished": moment(summary["created"]), "data is current": summary["current"]}
    made |= {name: summary[name] for name in ("version", "split", "baseline")}
    split = {name: value for name, value in settings.pop("split").items() if name != "tags"}
    built = {
        f"built with {name}": "none" if value in (None, []) else value
        for name, value in settings.pop("build").items()
        if built_now.get(name) != value
    }
    settings["methods"] = summary["order"]
    return _facts(source, f"Evaluation {summary['id']}", made | split | settings | built)


def _definitions(summaries: list[Json]) -> Table:
    used_in = defaultdict(list)
    for summary in reversed(summaries):
        for name, method in summary["settings"]["methods"].items():
            given = (f"{k} {_text(v)}" for k, v in method.items() if v not in (None, []))
            used_in[name, "; ".join(given)].append(str(summary["id"]))
    rows = [[name, ", ".join(numbers), text] for (name, text), numbers in used_in.items()]
    return Table("", ["Method", "Evaluations", "Definition"], rows, [])
