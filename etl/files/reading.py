"""Choosing what to import, and the reader of each."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from tagfield.config.files import ImportSettings
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.outputs import DATA_SHEET
from tagfield.core.reporter import SILENT, Reporter
from tagfield.etl.files.formats.choice import read_file
from tagfield.etl.files.formats.flickr_export import is_flickr_export, read_flickr_export
from tagfield.etl.files.formats.hetrec import is_hetrec, read_hetrec
from tagfield.etl.files.formats.objects import read_object
from tagfield.etl.files.formats.yfcc import read_yfcc
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source, find_sources

type Reading = tuple[Source, Iterator[RawRows]]

# What an export writes besides the collected tables.
_DERIVED_TABLES = (
    "cooccurrence", "influence", "splits", "split_queries", "split_holdouts",
    "contact_history", "outside_contacts",
)  # fmt: skip
# A split's queries would pass for photos. Other people's files have these names too.
_QUERY_FILES = ("test", "validation", "validation_holdout")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
# Beside tables, these are mostly descriptions or copies, so they count only where there are none.
_OTHER_SUFFIXES = (
    ".json", ".geojson", ".xml", ".html", ".xlsx", ".xls", ".ods",
    ".mtx", ".graphml", ".gexf", ".net", ".edges",
)  # fmt: skip
_SIMULATED = b"\n## Simulated data"  # a heading of the data sheet


class Inputs(NamedTuple):
    readings: Iterator[Reading]
    published_format: str | None = None
    are_simulated: bool = False


def find_inputs(
    given: list[Any], settings: ImportSettings, reporter: Reporter, stack: ExitStack
) -> Inputs:
    """Each file or Python object with its rows. Files are readable until `stack` closes."""
    if not given:
        raise SettingsError("there is nothing to import; name a file or a folder")
    if not all(isinstance(path, Path) for path in given):
        return Inputs(iter([read_object(data, settings) for data in given]))
    found = (source for path in given for source in find_sources(path, stack))
    here = f"{Path.cwd()}/"  # a file that is named twice, or beside its folder, is read once
    sources = list({source.location.removeprefix(here): source for source in found}.values())
    wanted = settings.format
    if wanted == "hetrec" or (not wanted and is_hetrec(sources)):
        return Inputs(read_hetrec(sources, settings.encoding), "hetrec")
    if wanted == "flickr-export" or (not wanted and is_flickr_export(sources)):
        return Inputs(read_flickr_export(sources, settings), "flickr-export")

    sheets = _data_sheets(sources, stack)
    if wanted == "yfcc100m":
        chosen = list(filter(_is_yfcc, sources))
    else:
        chosen = _tables([source for source in sources if not _is_derived(source, sheets)])
    kept = set(chosen)
    if passed := [source.path.name for source in sources if source not in kept]:
        reporter.note(f"passed over {', '.join(passed[:8])}{', ...' * (len(passed) > 8)}")
    if not chosen:
        raise InputError(f"found nothing to import in {given[0]}; name the files of collected data")
    if wanted == "yfcc100m":
        return Inputs(((source, read_yfcc(source, settings)) for source in chosen), wanted)
    readings = ((source, read_file(source, settings, reporter)) for source in chosen)
    return Inputs(
        readings, None, any(_SIMULATED in sheet.read(1 << 20) for sheet in sheets.values())
    )


def users_file_beside(source: Source, stack: ExitStack) -> Reading | None:
    """An export's users file says whose contacts were listed, so its contacts never go without."""
    for name in ("users.csv", "users.parquet"):
        path = Path(source.path.parent, name)
        if path.is_file() and source.name.startswith("contacts."):
            (users,) = find_sources(path, stack)
            settings = ImportSettings.of(format="users")
            try:
                next(read_file(users, settings, SILENT), None)
            except InputError:  # some other table of users
                continue
            return users, read_file(users, settings, SILENT)
    return None


def _data_sheets(sources: list[Source], stack: ExitStack) -> dict[PurePath, Source]:
    """By folder: the data sheet that makes it an export."""
    beside = (Path(folder, DATA_SHEET) for folder in {source.path.parent for source in sources})
    found = [find_sources(path, stack)[0] for path in beside if path.is_file()]
    return {sheet.path.parent: sheet for sheet in [*sources, *found] if sheet.name == DATA_SHEET}


def _is_derived(source: Source, sheets: dict[PurePath, Source]) -> bool:
    name = PurePath(source.name)
    if source.path.parent in sheets and name.stem in _QUERY_FILES:
        return True
    return name.stem in _DERIVED_TABLES or source.name == DATA_SHEET


def _tables(sources: list[Source]) -> list[Source]:
    tables = [s for s in sources if s.was_named or s.name.endswith(_TABLE_SUFFIXES)]
    # An export's graph repeats its contacts, without their direction.
    exports = {s.path.parent for s in tables if s.name.startswith("users.")}
    tables = [s for s in tables if not (s.name.endswith(".graphml") and s.path.parent in exports)]
    return tables or [source for source in sources if source.name.endswith(_OTHER_SUFFIXES)]


def _is_yfcc(source: Source) -> bool:
    is_dump = "yfcc100m_dataset" in source.name or source.name.endswith(".tsv")
    return source.was_named or is_dump or "." not in source.name
