"""Choosing the files to import, and the reader of each."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath

from tagfield.config.files import ImportSettings
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.outputs import DATA_SHEET
from tagfield.core.reporter import Reporter
from tagfield.etl.files.delimited import read_delimited
from tagfield.etl.files.flickr_export import is_flickr_export, read_flickr_export
from tagfield.etl.files.hetrec import is_hetrec, read_hetrec
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source, find_sources
from tagfield.etl.files.structured import read_json_lines, read_parquet
from tagfield.etl.files.text import open_text
from tagfield.etl.files.yfcc import read_yfcc

Reading = tuple[Source, Iterator[RawRows]]

# What an export writes besides the collected tables.
_DERIVED_TABLES = ("cooccurrence", "influence", "splits", "split_queries", "split_holdouts")
# A split's queries would pass for photos. Other people's files have these names too.
_QUERY_FILES = ("test", "validation", "validation_holdout")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def find_readings(
    paths: list[Path], settings: ImportSettings, reporter: Reporter, stack: ExitStack
) -> tuple[str | None, Iterator[Reading]]:
    """The published format that the files are in, if any, and each file with its rows."""
    if not paths:
        raise SettingsError("there is nothing to import; name a file or a folder")
    found = (source for path in paths for source in find_sources(path, stack))
    here = Path.cwd()  # a file that is named twice, or beside its folder, is read once
    sources = list({here / source.path: source for source in found}.values())
    wanted = settings.format
    if wanted == "hetrec" or (not wanted and is_hetrec(sources)):
        return "hetrec", read_hetrec(sources, settings.encoding)
    if wanted == "flickr-export" or (not wanted and is_flickr_export(sources)):
        return "flickr-export", read_flickr_export(sources, settings)

    exports = {source.path.parent for source in sources if source.name == DATA_SHEET}
    is_data = _is_yfcc if wanted == "yfcc100m" else partial(_is_table, exports=exports)
    chosen = [source for source in sources if is_data(source)]
    if passed := [source.path.name for source in sources if not is_data(source)]:
        reporter.note(f"passed over {', '.join(passed[:8])}{', ...' * (len(passed) > 8)}")
    if not chosen:
        raise InputError(f"found nothing to import in {paths[0]}; name the files of collected data")
    if wanted == "yfcc100m":
        return wanted, ((source, _yfcc_rows(source, settings)) for source in chosen)
    return None, ((source, _table_rows(source, settings, reporter)) for source in chosen)


def users_file_beside(source: Source, stack: ExitStack) -> Reading | None:
    """An export's users file says whose contacts were listed, so its contacts never go without."""
    for name in ("users.csv", "users.parquet"):
        path = Path(source.path.parent, name)
        if path.is_file() and source.name.startswith("contacts."):
            (users,) = find_sources(path, stack)
            settings = ImportSettings.of(format="users")
            try:
                next(_table_rows(users, settings, Reporter()), None)
            except InputError:  # some other table of users
                continue
            return users, _table_rows(users, settings, Reporter())
    return None


def _is_yfcc(source: Source) -> bool:
    is_dump = "yfcc100m_dataset" in source.name or source.name.endswith(".tsv")
    return source.was_named or is_dump or "." not in source.name


def _is_table(source: Source, exports: set[PurePath]) -> bool:
    name, folder = PurePath(source.name), source.path.parent
    if name.stem in _QUERY_FILES and (folder in exports or Path(folder, DATA_SHEET).exists()):
        return False
    is_ours = name.stem in _DERIVED_TABLES or name.suffix == ".graphml" or source.name == DATA_SHEET
    return not is_ours and (source.was_named or name.suffix in _TABLE_SUFFIXES)


def _yfcc_rows(source: Source, settings: ImportSettings) -> Iterator[RawRows]:
    with open_text(source, settings.encoding or "utf-8") as text:
        yield from read_yfcc(text)


def _table_rows(source: Source, settings: ImportSettings, reporter: Reporter) -> Iterator[RawRows]:
    with source.open() as stream:
        start = stream.read(512)
    if start.startswith(b"PAR1"):
        yield from read_parquet(source, settings)
        return
    if start.startswith(_WORKBOOK_STARTS):
        raise source.error("this is a workbook or an archive; save it as CSV, or unpack it")
    if start.startswith(b"SQLite format 3"):
        raise source.error("this is a database; export it, and import the exported files")
    if start[257:262] == b"ustar":
        raise source.error("this is a tar archive; unpack it, and import the folder")
    with open_text(source, settings.encoding) as text:
        if not settings.encoding and not text.encoding.lower().startswith("utf"):
            reporter.note(f"{source.path}: read as {text.encoding} (--encoding overrides)")
        opening = start.decode(text.encoding, "ignore").lstrip("\ufeff \t\r\n")
        is_json = opening.startswith("{") or source.name.endswith((".jsonl", ".ndjson", ".json"))
        yield from (read_json_lines if is_json else read_delimited)(text, settings)
