"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import batched, islice
from typing import IO, Any

import pyarrow as pa
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from tagfield.config.files import ImportSettings
from tagfield.core.errors import InputError
from tagfield.core.reporter import Reporter
from tagfield.etl.files.formats.headers import LINES_ABOVE_HEADER, find_header, without_headers
from tagfield.etl.files.formats.records import RECORDS_PER_BATCH, text_column
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout, numbered_layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source

WORKBOOK_LIMIT = 400 << 20  # bytes, unpacked; a sheet is held whole, and must fit in 4 GiB


def read_workbook(
    source: Source, start: bytes, settings: ImportSettings, reporter: Reporter
) -> Iterator[RawRows]:
    """Each visible sheet that holds a table."""
    source.unit = "row"
    problems: dict[str, InputError] = {}
    with source.open_seekable(start) as stream:
        try:
            _check_size(source, stream)
            book = CalamineWorkbook.from_filelike(stream)
            sheets = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            for name in sheets:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
                try:
                    layout = _layout(source, rows, sheet, settings)
                except InputError as problem:
                    problems[name] = problem
                    continue
                used = ((at, *map(row.__getitem__, layout.positions.values())) for at, row in rows)
                for batch in batched(used, RECORDS_PER_BATCH, strict=False):
                    yield RawRows(layout, _table(source, layout, batch), part=name)
        except (CalamineError, zipfile.BadZipFile) as error:
            cause = f"cannot read it as a workbook ({error}); save it as CSV, or unpack it"
            raise source.error(cause) from None
    if problems and len(problems) == len(sheets):
        raise problems[sheets[0]]
    if problems:
        reporter.note(f"{source.path}: passed over the sheets {', '.join(problems)}")


def _check_size(source: Source, stream: IO[bytes]) -> None:
    size = stream.seek(0, 2)
    if zipfile.is_zipfile(stream):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if size > WORKBOOK_LIMIT:
        raise source.error(
            f"the workbook unpacks to over {WORKBOOK_LIMIT >> 20} MiB, which is the limit; "
            "save it as CSV"
        )
    stream.seek(0)


def _layout(
    source: Source, rows: Iterator[tuple[int, list[Any]]], sheet: Any, settings: ImportSettings
) -> Layout:
    if settings.no_header:
        try:
            return numbered_layout(sheet.width, settings)
        except HeaderProblem as problem:
            raise source.error(str(problem)) from None
    top = islice(rows, LINES_ABOVE_HEADER + 1)
    headers = ((number, list(map(str, row)), "") for number, row in top)
    return find_header(source, headers, partial(find_layout, settings=settings))[0]


def _table(source: Source, layout: Layout, batch: tuple[tuple[Any, ...], ...]) -> pa.Table:
    """From rows of a number, and then a value for each field."""
    lines, *values = zip(*batch, strict=True)
    columns = {
        field: text_column(source, lines, column, field)
        for field, column in zip(layout.positions, values, strict=True)
    }
    return without_headers(layout, pa.table({**columns, "line": pa.array(lines)}))
