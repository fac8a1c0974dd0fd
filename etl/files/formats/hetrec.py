"""The HetRec 2011 Last.fm and Delicious sets. A "photo" is one user's tagging of one item."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import Kind
from tagfield.core.errors import InputError
from tagfield.etl.files.fields import is_blank
from tagfield.etl.files.formats.delimited import read_columns
from tagfield.etl.files.layouts import HeaderProblem, Layout, plain
from tagfield.etl.files.rows import BadValue, RawRows, refuse_any
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import open_text

# Each comes in two forms. Calendar dates go first: the timestamps are in the publisher's zone.
_TAGGINGS = ("user_taggedartists", "user_taggedbookmarks")
_CONTACTS = ("user_friends", "user_contacts")
_TIME = ("year", "month", "day", "hour", "minute", "second")
_FIELDS = {
    "userid": "user_id", "friendid": "contact_id", "contactid": "contact_id",
    "artistid": "item", "bookmarkid": "item", "tagid": "tag_id", "id": "tag_id",
    "tagvalue": "tag", "value": "tag", "timestamp": "uploaded",
} | dict(zip(_TIME, _TIME, strict=True))  # fmt: skip
_PHOTOS = Layout.of("photos", "photo_id", "user_id", "item_id", "uploaded", "tags")


def is_hetrec(sources: list[Source]) -> bool:
    return _find(sources, _TAGGINGS) is not None


def read_hetrec(
    sources: list[Source], encoding: str | None
) -> Iterator[tuple[Source, Iterator[RawRows]]]:
    taggings, names = _find(sources, _TAGGINGS), _find(sources, ("tags",))
    if not taggings or not names:
        lacking = "tags.dat" if taggings else "user_taggedartists.dat or user_taggedbookmarks.dat"
        raise InputError(f"found no {lacking}; give the whole HetRec folder or zip")
    if sum(source.name == names.name for source in sources) > 1:
        raise InputError("found several HetRec sets, whose ids overlap; give each its own store")
    batches = _columns(names, "photos", {"tag_id", "tag"}, encoding)
    yield taggings, _photos(taggings, pa.concat_tables(rows.table for rows in batches))
    if contacts := _find(sources, _CONTACTS):
        yield contacts, _columns(contacts, "contacts", {"user_id", "contact_id"})


def _find(sources: list[Source], stems: tuple[str, ...]) -> Source | None:
    by_name = {source.name: source for source in sources}
    names = (f"{stem}{form}.dat" for stem in stems for form in ("", "-timestamps"))
    return next((by_name[name] for name in names if name in by_name), None)


def _columns(
    source: Source, kind: Kind, required: set[str], encoding: str | None = None
) -> Iterator[RawRows]:
    with open_text(source, encoding) as text:
        yield from read_columns(text, partial(_layout, kind, required), quoted=False)


def _layout(kind: Kind, required: set[str], headers: list[str]) -> Layout:
    names = enumerate(map(plain, headers))
    positions = {_FIELDS[name]: at for at, name in names if name in _FIELDS}
    if not required <= positions.keys():
        raise HeaderProblem(
            "this is not HetRec's header; use the file as published", len(positions)
        )
    return Layout(kind, headers, positions)


def _photos(source: Source, names: pa.Table) -> Iterator[RawRows]:
    for rows in _columns(source, "photos", {"user_id", "item", "tag_id"}):
        table = rows.table.filter(pc.invert(is_blank(rows.layout, rows.table)))
        places = pc.index_in(table["tag_id"], names["tag_id"].combine_chunks())
        try:
            refuse_any(places.is_null(), table["tag_id"], "tag {} is not in tags.dat; add it")
        except BadValue as error:
            raise source.error(str(error), table["line"][error.row].as_py()) from None
        # Padding makes the ids sort by user, then item, as the published rows do.
        parts = (pc.ascii_lpad(table[name], 6, "0") for name in ("user_id", "item"))
        columns = {
            "photo_id": pc.binary_join_element_wise(*parts, "-"),
            "user_id": table["user_id"],
            "item_id": table["item"],
            "uploaded": _dates(table),
            "tags": names["tag"].take(places),
            "line": table["line"],
        }
        yield RawRows(_PHOTOS, pa.table(columns))


def _dates(table: pa.Table) -> pa.Array:
    if "uploaded" in table.column_names:
        return table["uploaded"]
    if "year" not in table.column_names:
        return pa.nulls(len(table))
    parts = [
        pc.ascii_lpad(table[name], 2, "0") if name in table.column_names else "00" for name in _TIME
    ]
    day = pc.binary_join_element_wise(*parts[:3], "-")
    return pc.binary_join_element_wise(day, pc.binary_join_element_wise(*parts[3:], ":"), "T")
