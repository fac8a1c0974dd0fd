"""JSON Lines and Parquet, whose values have types and may be lists."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from tagfield.config.files import ImportSettings
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout
from tagfield.etl.files.rows import RawRows, excerpt
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import Text

ROWS_PER_BATCH = 50_000

# Numbers stay as they were written, so that a long id keeps its digits.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda text: text.removesuffix(".0"),
    parse_constant=lambda name: None,
)
_ARROW_TYPES = {
    str: pa.string(),
    type(None): pa.string(),
    int: pa.int64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
}


def parse_json(source: Source, text: str, line: int = 1) -> dict[str, Any]:
    """One JSON object, which starts at `line`."""
    try:
        record = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"not a whole JSON object ({error.msg}); mend it"
        raise source.error(cause, line + error.lineno - 1) from None
    except RecursionError:
        raise source.error("the JSON is nested too deeply; flatten it", line) from None
    if not isinstance(record, dict):
        raise source.error(f"{excerpt(text)} is not a JSON object; mend it", line)
    return record


def json_text(value: Any) -> str | None:
    """A JSON value as text. Flickr wraps some texts in an object, and each tag too."""
    if isinstance(value, dict):
        value = value.get("raw", value.get("tag", value.get("_content", value)))
    if isinstance(value, str) and value.isascii():
        return value
    if isinstance(value, list | dict):
        raise ValueError(f"{excerpt(value)} is not text or a number; flatten it")
    if isinstance(value, bool):
        return json.dumps(value)
    return value and str(value).encode(errors="replace").decode()  # half a surrogate pair


def read_json_lines(text: Text, settings: ImportSettings) -> Iterator[RawRows]:
    source = text.source
    for first, block in text.blocks():
        if first == 1 and block.lstrip().startswith("["):
            raise source.error("this is a JSON array; write one object a line: jq -c '.[]'", 1)
        table = _uniform_objects(block)
        if table is not None and len(table) == text.line - first + 1:
            layout = _layout(source, table.column_names, settings, first)
            yield _raw_rows(layout, table, first)
        else:
            yield from _varied_objects(source, first, block, settings)
    if not text.line and source.was_named:
        raise source.error("the file is empty; save or fetch it again")


def _uniform_objects(block: str) -> pa.Table | None:
    """Arrow reads a block quickly, if every object has the flat shape of the first."""
    try:
        example = json.loads(block.partition("\n")[0])
        schema = pa.schema({key: _ARROW_TYPES[type(value)] for key, value in example.items()})
        content = block.encode()
        return pyarrow.json.read_json(
            pa.py_buffer(content),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except ValueError, KeyError, AttributeError, RecursionError:
        return None


def _varied_objects(
    source: Source, first: int, block: str, settings: ImportSettings
) -> Iterator[RawRows]:
    """Objects need not have the same keys, nor all give their tags as a list."""
    numbered = [
        (line, parse_json(source, content.strip(), line))
        for line, content in enumerate(io.StringIO(block, newline=None), first)
        if not content.isspace()
    ]
    keys = list({key: None for _, record in numbered for key in record})
    for has_list in (True, False):
        if alike := [
            pair for pair in numbered if (list in map(type, pair[1].values())) == has_list
        ]:
            lines, records = zip(*alike, strict=True)
            layout = _layout(source, keys, settings, lines[0])
            columns = {"line": pa.array(lines, pa.int64())}
            for field, header in layout.columns.items():
                values = [record.get(header) for record in records]
                is_list = field.endswith("tags") and list in map(type, values)
                columns[field] = _json_column(source, lines, values, is_list)
            yield RawRows(layout, pa.table(columns))


def _json_column(source: Source, lines: Any, values: list[Any], is_list: bool) -> pa.Array:
    kind = pa.list_(pa.string()) if is_list else pa.string()
    if is_list:
        values = [value if isinstance(value, list) else [value] for value in values]
    try:
        return pa.array(values, kind)
    except pa.ArrowException, UnicodeError:
        texts: list[Any] = []
    for line, value in zip(lines, values, strict=True):
        try:
            texts.append(list(map(json_text, value)) if is_list else json_text(value))
        except ValueError as error:
            raise source.error(str(error), line) from None
    return pa.array(texts, kind)


def read_parquet(source: Source, settings: ImportSettings) -> Iterator[RawRows]:
    import pyarrow.parquet as pq

    with source.open_packed() as packed, tempfile.TemporaryFile() as copy:
        is_bare = source.packed_share == 1 and packed.read(4) == b"PAR1"
        if not is_bare:  # Parquet is read out of order, which a compressed stream cannot be
            with source.open() as stream:
                shutil.copyfileobj(stream, copy)
        try:
            file = pq.ParquetFile(
                packed if is_bare else copy, buffer_size=1 << 20, pre_buffer=False
            )
            yield from _parquet_rows(source, file, settings)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"cannot read it as Parquet ({error}); write it again") from None


def _parquet_rows(source: Source, file: Any, settings: ImportSettings) -> Iterator[RawRows]:
    layout = _layout(source, file.schema_arrow.names, settings)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    source.check_unpacked(sum(group.total_byte_size for group in groups), source.size)
    rows = unpacked = 0
    wanted = list(set(layout.columns.values()))
    for batch in file.iter_batches(ROWS_PER_BATCH, columns=wanted, use_threads=False):
        source.check_unpacked(unpacked := unpacked + batch.nbytes, source.size)
        yield _raw_rows(layout, batch, rows + 1)
        rows += len(batch)
        source.position = source.size * rows // file.metadata.num_rows


def _raw_rows(layout: Layout, table: pa.Table, first: int) -> RawRows:
    columns = {field: table[header] for field, header in layout.columns.items()}
    return RawRows(layout, pa.table({**columns, "line": first + np.arange(len(table))}))


def _layout(
    source: Source, names: list[str], settings: ImportSettings, line: int | None = None
) -> Layout:
    try:
        return find_layout(names, settings)
    except HeaderProblem as problem:
        raise source.error(str(problem), line) from None
