"""JSON Lines, and JSON documents: arrays, saved API replies and GeoJSON."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.json
lazy import ijson

from tagfield.config.files import ImportSettings
from tagfield.etl.files.formats.records import (
    WRAPPERS,
    Record,
    read_records,
    record_rows,
    records_in,
)
from tagfield.etl.files.formats.tables import table_rows
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import LINE_LIMIT, Text

DOCUMENT_LIMIT = 32 << 20  # bytes that are parsed whole; a longer document is streamed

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
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
}
_CALLBACK = re.compile(r"\s*(?:jsonFlickr\w+\()?\s*")  # around Flickr's replies by default
_BETWEEN_DOCUMENTS = re.compile(r"[\s);]*")


def parse_json(source: Source, text: str, line: int = 1) -> Iterator[Any]:
    """Each JSON value of a text that starts at `line`."""
    end = 0
    try:
        while end < len(text):
            value, end = _DECODER.raw_decode(text, _end_of(_CALLBACK, text, end))
            end = _end_of(_BETWEEN_DOCUMENTS, text, end)
            yield value
    except json.JSONDecodeError as error:
        cause = f"not a whole JSON object ({error.msg}); mend it"
        raise source.error(cause, line + error.lineno - 1) from None
    except RecursionError:
        raise source.error("the JSON is nested too deeply; flatten it", line) from None


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return match.end() if (match := pattern.match(text, start)) else start


def is_json_lines(text: Text) -> bool:
    """Whether the first line is a whole object, and more follow. It consumes the text."""
    line, _, rest = text.read(LINE_LIMIT).lstrip().replace("\r", "\n").partition("\n")
    try:
        return not line or (bool(rest.strip()) and isinstance(json.loads(line), dict))
    except ValueError, RecursionError:
        return False


def read_json_lines(text: Text, settings: ImportSettings) -> Iterator[RawRows]:
    source, keys = text.source, dict[Any, None]()
    for first, block in text.blocks():
        uniform = _uniform_objects(block, settings)
        if uniform and len(uniform[1]) == text.line - first + 1:
            keys |= dict.fromkeys(uniform[0].headers)
            yield table_rows(*uniform, first)
        elif numbered := list(_records_of_lines(source, block, first)):
            yield from record_rows(source, numbered, keys, settings)
    if not text.line and source.was_named:
        raise source.error("the file is empty; save or fetch it again")


def _uniform_objects(block: bytes, settings: ImportSettings) -> tuple[Layout, pa.Table] | None:
    """Arrow reads a block quickly, if every object has the flat shape of the first."""
    try:
        example = json.loads(block[: block.find(b"\n")])
        layout = find_layout(list(example), settings)
        schema = pa.schema({key: _ARROW_TYPES[type(value)] for key, value in example.items()})
        for field, key in layout.columns.items():
            if field in ("latitude", "longitude") and not isinstance(example[key], str):
                schema = schema.set(layout.positions[field], pa.field(key, pa.float64()))
            elif isinstance(example[key], float if "tags" in field else float | list):
                return None  # Arrow would respell the number, or could not read the list as text
        return layout, pyarrow.json.read_json(
            pa.py_buffer(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except ValueError, KeyError, TypeError, AttributeError, RecursionError, HeaderProblem:
        return None


def _records_of_lines(source: Source, block: bytes, first: int) -> Iterator[tuple[int, Record]]:
    for line, content in enumerate(block.splitlines(), first):
        try:
            for document in parse_json(source, content.decode().strip(), line):
                yield from ((line, record) for record in records_in(document))
        except ValueError as error:
            raise source.error(str(error), line) from None


def read_json(text: Text, settings: ImportSettings) -> Iterator[RawRows]:
    source, start = text.source, text.read(DOCUMENT_LIMIT)
    if not text.has_more():
        documents: Iterator[Any] = map(_listed, parse_json(source, start))
    else:
        documents = _streamed(text, start)
    try:
        records = chain.from_iterable(map(records_in, documents))
        yield from read_records(source, _numbered(source, records), settings)
    except (ValueError, RecursionError) as error:
        raise source.error(str(error)) from None


def _numbered(source: Source, records: Iterator[Record]) -> Iterator[tuple[int, Record]]:
    for pair in enumerate(records, 1):
        source.unit = "record"
        yield pair


def _listed(document: Any) -> Any:
    """An object may hold records under any name, by id, or in one of pandas' layouts."""
    match document:
        case {"columns": list(names), "data": list(cells)} if set(map(type, cells)) == {list}:
            return [dict(zip(map(str, names), row, strict=True)) for row in cells]
    if not isinstance(document, dict) or not document.keys().isdisjoint(WRAPPERS):
        return document
    if "nodes" in document:
        raise ValueError(
            "this is a node-link graph, which import does not read; save it as GraphML"
        )
    if not all(isinstance(value, dict) for value in document.values()):
        lists = [value for value in document.values() if _are_tagged(value)]
        return lists if lists and "tags" not in document else document
    if not all(key.isdecimal() for column in document.values() for key in column):
        return [{"id": key} | record for key, record in document.items()]
    rows = next(iter(document.values()), ())
    return [{name: column.get(row) for name, column in document.items()} for row in rows]


def _are_tagged(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(record, dict) and "tags" in map(str.lower, record) for record in value[:100]
    )


def _streamed(text: Text, start: str) -> Iterator[Any]:
    """The items of the document's first array of records, in bounded memory."""
    items = ijson.sendable_list()
    try:
        parser = ijson.items_coro(items, _path_of_records(text.source, start), multiple_values=True)
        for chunk in chain([start], text.chunks()):
            parser.send(chunk.encode())
            if items:
                text.end_record()
            yield from items
            items.clear()
        parser.close()
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0]
        raise text.source.error(f"not whole JSON ({cause}); mend it") from None
    yield from items


def _path_of_records(source: Source, start: str) -> str:
    events = ijson.sendable_list()
    ijson.parse_coro(events).send(start[: 1 << 16].encode())
    for path, event, _ in events:
        if event == "start_array" and set(path.split(".")) <= {"", *WRAPPERS}:
            return f"{path}.item".removeprefix(".")
    raise source.error(
        f"JSON of over {DOCUMENT_LIMIT:,} bytes must be an array of records; "
        "write it as one, or one object a line"
    )
