"""Records with named and perhaps nested values, as JSON, XML and Python programs give them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings
from tagfield.core.fields import OPTIONAL_FIELDS
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout, plain
from tagfield.etl.files.rows import RawRows, excerpt
from tagfield.etl.files.sources import Source
from tagfield.etl.files.values import as_tags, as_text

type Record = Mapping[Any, Any]

RECORDS_PER_BATCH = 20_000
BYTES_PER_BATCH = 16 << 20
# Keys under which APIs and programs put their records, outermost first.
WRAPPERS = (
    "rsp", "photos", "photoset", "photo", "contacts", "contact", "groups", "group", "features",
    "posts", "bookmarks", "children", "items", "results", "records", "rows", "data",
)  # fmt: skip
# Objects whose values are fields of their own: location.latitude.
CONTAINERS = ("dates", "location", "geo", "geoperms", "visibility")

_OPTIONAL = {field.name for field in OPTIONAL_FIELDS}
_WRAPPER_KEYS = frozenset((*WRAPPERS, "geometry", "stat"))


def records_in(document: Any) -> Iterator[Record]:
    """The document itself, or what it wraps. Raises ValueError if it holds anything else."""
    if isinstance(document, list):
        yield from chain.from_iterable(map(records_in, document))
    elif not isinstance(document, Mapping):
        raise ValueError(f"{excerpt(document)} is not an object with named values; mend it")
    elif _WRAPPER_KEYS.isdisjoint(document) or "tags" in map(str.lower, map(str, document)):
        yield document
    elif document.get("stat") == "fail":
        raise ValueError(
            f"this is Flickr's error {excerpt(document.get('message'))}; fetch it again"
        )
    elif isinstance(document.get("properties"), Mapping):
        yield _feature(document)
    elif key := next((key for key in WRAPPERS if _holds_records(document.get(key))), None):
        whose = {"photo": "owner", "posts": "user"}.get(key)
        owner = {whose: document[whose]} if whose in document else {}
        for record in records_in(document[key]):
            if key in ("contact", "group") and "nsid" in record:
                yield {f"{key}_id": record["nsid"]}
            elif key != "children" or "uri" in record:  # Firefox lists folders and separators too
                yield {**owner, **record}
    else:
        yield document


def _holds_records(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, Mapping) for item in value[:1])
    return isinstance(value, Mapping) and not {"tags", *WRAPPERS}.isdisjoint(value)


def _feature(feature: Record) -> Record:
    """GeoJSON gives the longitude first."""
    record = {"id": feature["id"]} if "id" in feature else {}
    record |= feature["properties"]
    match feature.get("geometry"):
        case {"type": "Point", "coordinates": [longitude, latitude, *_]}:
            record = {key: value for key, value in record.items() if "itude" not in key.lower()}
            record |= {"latitude": latitude, "longitude": longitude}
    return record


def layout_of(
    source: Source, headers: Sequence[str], settings: ImportSettings, line: int | None = None
) -> Layout:
    try:
        return find_layout(headers, settings)
    except HeaderProblem as problem:
        raise source.error(str(problem), line) from None


def read_records(
    source: Source, records: Iterable[tuple[int, Record]], settings: ImportSettings
) -> Iterator[RawRows]:
    """From pairs of a line's number and a record. Records need not have the same keys."""
    keys: dict[Any, None] = {}
    batch, start = [], source.unpacked
    for record in records:
        batch.append(record)
        if len(batch) == RECORDS_PER_BATCH or source.unpacked - start > BYTES_PER_BATCH:
            yield from record_rows(source, batch, keys, settings)
            batch, start = [], source.unpacked
    if batch:
        yield from record_rows(source, batch, keys, settings)


def record_rows(
    source: Source,
    numbered: Sequence[tuple[int, Record]],
    keys: dict[Any, None],
    settings: ImportSettings,
) -> Iterator[RawRows]:
    """One batch of a file. `keys` gathers those of its records so far."""
    lines, records = zip(*numbered, strict=True)
    keys |= dict.fromkeys(chain.from_iterable(records))
    if containers := [key for key in CONTAINERS if key in keys]:
        records = tuple(_flattened(record, containers) for record in records)
        keys |= dict.fromkeys(chain.from_iterable(records))
    names = list(keys)
    layout = layout_of(source, list(map(str, names)), settings, lines[0])
    columns = {"line": pa.array(lines, pa.int64())}
    texts: dict[str, pa.Array] = {}  # tags that some records give as text, and others as lists
    for field, at in layout.positions.items():
        values = [record.get(names[at]) for record in records]
        if "tags" in field:
            columns[field], texts[field] = _tag_columns(source, lines, values, layout)
        else:
            columns[field] = text_column(source, lines, values, field)
    table = pa.table(columns)
    if mixed := [text.is_valid() for text in texts.values() if text is not None]:
        has_text = mixed[0] if len(mixed) == 1 else pc.or_(*mixed[:2])
        as_texts = {field: text for field, text in texts.items() if text is not None}
        yield RawRows(layout, pa.table(columns | as_texts).filter(has_text))
        table = table.filter(pc.invert(has_text))
    yield RawRows(layout, table)


def _flattened(record: Record, containers: list[str]) -> Record:
    flat = dict(record)
    for container in containers:
        if isinstance(inner := flat.get(container), Mapping):
            del flat[container]
            flat |= {f"{container}.{key}": value for key, value in inner.items()}
    return flat


def text_column(
    source: Source, lines: Sequence[int], values: Sequence[Any], field: str
) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except pa.ArrowException, UnicodeError:
        texts, is_id = [], field.endswith("_id")
    for line, value in zip(lines, values, strict=True):
        try:
            texts.append(as_text(value, is_id=is_id))
        except ValueError as error:
            if field not in _OPTIONAL:  # other sites mean other things by these keys
                raise source.error(str(error), line) from None
            texts.append(None)
    return pa.array(texts, pa.string())


def _tag_columns(
    source: Source, lines: Sequence[int], values: list[Any], layout: Layout
) -> tuple[pa.Array, pa.Array | None]:
    """The tags as lists or as texts; or where there are both, the lists and then the texts."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str} or kinds == {list}:
        try:
            return pa.array(values, pa.list_(pa.string()) if list in kinds else pa.string()), None
        except pa.ArrowException, UnicodeError:
            pass
    tags = []
    for line, value in zip(lines, values, strict=True):
        try:
            tags.append(as_tags(value))
        except ValueError as error:
            raise source.error(str(error), line) from None
    if list not in map(type, tags):
        return pa.array(tags, pa.string()), None
    lists = [[tag] if isinstance(tag, str) else tag for tag in tags]
    texts = [tag if isinstance(tag, str) else None for tag in tags]
    # exiftool writes a lone keyword without a list around it.
    are_single = not any(texts) or "sourcefile" in map(plain, layout.headers)
    return pa.array(lists, pa.list_(pa.string())), None if are_single else pa.array(texts)
