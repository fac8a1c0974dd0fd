"""What a Python program hands over: DataFrames, Arrow tables, dicts and networkx graphs."""

import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa

from tagfield.config.files import ImportSettings
from tagfield.core.errors import SettingsError
from tagfield.etl.files.formats.graphs import edge_rows
from tagfield.etl.files.formats.records import layout_of, read_records, records_in
from tagfield.etl.files.formats.tables import ROWS_PER_BATCH, read_batches
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source


def read_object(data: Any, settings: ImportSettings) -> tuple[Source, Iterator[RawRows]]:
    source = Source(f"<{type(data).__name__}>", 0, io.BytesIO, unit="row")
    if hasattr(data, "is_directed"):
        edges = ((user, contact, data.is_directed()) for user, contact in data.edges())
        return source, edge_rows(source, edges)
    if hasattr(data, "select_dtypes"):
        return source, _frame_rows(source, data, settings)
    if hasattr(data, "__arrow_c_stream__"):
        return source, _arrow_rows(source, pa.table(data), settings)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return source, _dict_rows(source, [data] if isinstance(data, Mapping) else data, settings)
    raise SettingsError(
        f"cannot import a {type(data).__name__}; give a DataFrame, an iterable of dicts or a "
        "networkx graph, or pass a file's path to import_files"
    )


def _frame_rows(source: Source, frame: Any, settings: ImportSettings) -> Iterator[RawRows]:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    layout = layout_of(source, list(frame.columns), settings)
    used = frame[list(dict.fromkeys(layout.columns.values()))]
    if not any(kind == "object" for kind in used.dtypes):
        batches = pa.Table.from_pandas(used, preserve_index=False).to_batches(ROWS_PER_BATCH)
        return read_batches(source, layout, batches, settings)
    # Arrow would guess one type for mixed objects, and take a text among lists for its letters.
    rows = zip(*(frame.iloc[:, at].tolist() for at in range(frame.shape[1])), strict=True)
    records = (dict(zip(layout.headers, row, strict=True)) for row in rows)
    return read_records(source, enumerate(records, 1), settings)


def _arrow_rows(source: Source, table: pa.Table, settings: ImportSettings) -> Iterator[RawRows]:
    layout = layout_of(source, table.column_names, settings)
    return read_batches(source, layout, table.to_batches(ROWS_PER_BATCH), settings)


def _dict_rows(source: Source, dicts: Iterable[Any], settings: ImportSettings) -> Iterator[RawRows]:
    def checked(number: int, document: Any) -> list[Any]:
        try:
            return list(records_in(document))
        except ValueError as error:
            raise source.error(str(error), number) from None

    records = chain.from_iterable(checked(*pair) for pair in enumerate(dicts, 1))
    return read_records(source, enumerate(records, 1), settings)
