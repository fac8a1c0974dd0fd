"""One self-contained HTML page about a store. It only reads, and never builds."""

import os
import re
import time
from pathlib import Path

from tagfield.config.report import ReportSettings
from tagfield.core.errors import SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.pages import templates
from tagfield.report.blocks import Chart, Section, moment
from tagfield.report.dataset import dataset_section
from tagfield.report.evaluation import evaluation_section
from tagfield.report.figures import inline_svg, save_figures
from tagfield.report.influence import influence_section
from tagfield.report.provenance import provenance_section
from tagfield.report.source import Source

DOCTYPE = b"<!doctype html>"
NUMBER = re.compile(r"(-|-?\d[-\d.,e%]*(?: to [-\d.]+)?)(?: ([-+][\d.]+%))?([†‡]?|\([†‡]\))")


def write_report(db: Database, path: Path, settings: ReportSettings, reporter: Reporter) -> Path:
    _check_destination(db, path)
    with db.reading():
        source = Source(db, settings)
        parts = (dataset_section, influence_section, evaluation_section, provenance_section)
        sections = [part(source) for part in parts]
    charts = [chart for section in sections for chart in section.charts]
    page = _page(sections, charts, "" if settings.pseudonymous else db.path.name, settings)
    if settings.figures:
        save_figures(charts, settings.figures, settings, reporter)
    _replace(path.resolve(), page)
    return path


def _page(sections: list[Section], charts: list[Chart], name: str, settings: ReportSettings) -> str:
    environment = templates(Path(__file__).parent)
    environment.filters["number_parts"] = NUMBER.fullmatch
    return environment.get_template("report.html").render(
        name=name,
        written=moment(time.time()),
        settings=settings,
        sections=sections,
        drawings={chart.name: inline_svg(chart) for chart in charts},
    )


def _check_destination(db: Database, path: Path) -> None:
    """A slip in `-o` must not cost anyone a store or a data file."""
    # The store's files are never opened here, because that would drop SQLite's locks.
    own = [Path(f"{db.path}{suffix}") for suffix in ("", "-wal", "-shm")]
    if not path.exists():
        return
    if any(file.exists() and path.samefile(file) for file in own):
        raise SettingsError(f"{path} is the store itself; give the report a name of its own")
    if not path.is_file():
        raise SettingsError(f"{path} is not a file; name one, such as report.html")
    if path.suffix.lower() not in (".html", ".htm"):
        with path.open("rb") as file:
            if file.read(len(DOCTYPE)) not in (DOCTYPE, b""):
                raise SettingsError(f"{path} exists and is not a web page; choose another name")


def _replace(path: Path, page: str) -> None:
    """Whoever reads a scheduled report meets the old page or the new one, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.touch(path.stat().st_mode | 0o200 if path.exists() else 0o666)
        partial.write_text(page, encoding="utf-8", errors="replace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
