"""One self-contained HTML page about a store. It only reads, and never builds."""

import re
import time
from pathlib import Path

from tagfield.config.report import ReportSettings
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.outputs import (
    PAGE_SUFFIXES,
    PAGE_TITLE,
    PSEUDONYMOUS_TITLE,
    refuse_mixing,
    replacing,
)
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.provenance import is_simulated
from tagfield.evaluation.metrics import parse_metric
from tagfield.pages import templates
from tagfield.report.blocks import Chart, Section, moment
from tagfield.report.dataset import dataset_section
from tagfield.report.evaluation import evaluation_section
from tagfield.report.figures import earlier_figures, inline_svgs, save_figures
from tagfield.report.influence import influence_section
from tagfield.report.photos import photos_section
from tagfield.report.provenance import provenance_section
from tagfield.report.source import Source

DOCTYPE = b"<!doctype html>"
NUMBER = re.compile(r"(-|-?\d[-\d.,e%]*(?: to [-\d.]+)?)(?: ([-+][\d.]+%))?([†‡]?)")


def write_report(db: Database, path: Path, settings: ReportSettings, reporter: Reporter) -> Path:
    parse_metric(settings.metric)
    _check_destination(db, path)
    target, folder = path.resolve(), settings.figures and settings.figures.resolve()
    earlier = earlier_figures(folder) if folder else []
    replaced = [*earlier, target.name] if folder == target.parent else earlier
    if folder:
        refuse_mixing(folder, pseudonymous=settings.pseudonymous, replaced=replaced)
    if not settings.pseudonymous and folder != target.parent:
        refuse_mixing(target.parent, pseudonymous=False)

    with db.reading():
        settings = settings.model_copy(update={"simulated": settings.simulated or is_simulated(db)})
        source = Source(db, settings)
        parts = (
            dataset_section,
            photos_section,
            influence_section,
            evaluation_section,
            provenance_section,
        )
        sections = [part(source) for part in parts]
    charts = [chart for section in sections for chart in section.charts]
    page = _page(
        sections, charts, PSEUDONYMOUS_TITLE if settings.pseudonymous else db.path.name, settings
    )

    like = None if settings.pseudonymous else db.path
    if folder:
        with replacing(folder, earlier, like) as draft:
            save_figures(charts, draft, settings, reporter)
            _refuse_overwriting(folder, {file.name for file in draft.iterdir()} - {*earlier})
        reporter.note(f"Saved {len(charts)} figures in {settings.figures}.")
    with replacing(target.parent, like=like) as draft:
        (draft / target.name).write_text(page, encoding="utf-8", errors="replace")
    return path


def _page(sections: list[Section], charts: list[Chart], name: str, settings: ReportSettings) -> str:
    environment = templates(Path(__file__).parent)
    environment.filters["number_parts"] = NUMBER.fullmatch
    return environment.get_template("report.html").render(
        name=name,
        written=moment(time.time()),
        page_title=PAGE_TITLE,
        pseudonymous=settings.pseudonymous,
        simulated=settings.simulated,
        sections=sections,
        drawings={chart.name: inline_svgs(chart) for chart in charts},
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
    if path.suffix.lower() not in PAGE_SUFFIXES:
        with path.open("rb") as file:
            if file.read(len(DOCTYPE)) not in (DOCTYPE, b""):
                raise SettingsError(f"{path} exists and is not a web page; choose another name")


def _refuse_overwriting(folder: Path, names: set[str]) -> None:
    for name in sorted(names):
        if (folder / name).exists():
            raise DataError(
                f"{folder / name} exists, and no report wrote it; move it, or choose another folder"
            )
