"""Reading whole tables as Arrow batches, in the order of their keys."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from tagfield.core.fields import BASIC_FIELDS, OPTIONAL_FIELDS
from tagfield.db.bulk import scan_columns
from tagfield.db.database import Database
from tagfield.db.photos import used_fields

ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_DECLARED_TYPES = {"TEXT": pa.string(), "INTEGER": pa.int64(), "REAL": pa.float64()}
_PRIVATE = ("salt", "forgotten")


class _Scan(NamedTuple):
    """How to read a large table quickly."""

    table: str
    key: str
    columns: str
    joined: str = ""  # further columns, of the photo that `join` finds
    join: str = ""
    rows: int | None = None


_LARGE = {
    "contacts": _Scan("contacts", "user_id, contact_id", "user_id contact_id"),
    "outside_contacts": _Scan("outside_contacts", "user_id, contact_id", "user_id contact_id name"),
    "memberships": _Scan("memberships", "user_id, group_id", "user_id group_id"),
    "pools": _Scan("pools", "group_id, photo_id", "group_id photo_id added"),
    "pools of stored photos": _Scan(
        "pools",
        "group_id, photo_id",
        "group_id photo_id added",
        "id",
        "CROSS JOIN photos USING (photo_id)",
    ),
    "users": _Scan(
        "users", "user_id", "user_id hop contacts_state photos_state groups_state gone name"
    ),
    "tags": _Scan("tags", "tag", "tag photos users"),
    "cooccurrence": _Scan("cooccurrence_lists", "tag", "tag others", rows=10_000),
    "photo_tags": _Scan(
        "photo_tag_lists", "photo", "tags", "photo_id user_id", "CROSS JOIN photos ON id = photo"
    ),
}


def table_names(db: Database) -> list[str]:
    rows = db.execute(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        " AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*' ORDER BY name"
    )
    return [name for (name,) in rows if name not in _PRIVATE]


def read_table(db: Database, name: str) -> Iterator[pa.Table]:
    """At least one batch, so that an empty table still has its columns. Hold a snapshot.

    `photos` lacks the optional fields that no photo has.
    """
    if name == "photos":
        used = used_fields(db, (field.name for field in OPTIONAL_FIELDS))
        names = ["id photo_id user_id source", *(field.name for field in BASIC_FIELDS), *used]
        return _read_large(db, _Scan("photos", "id", " ".join(names)))
    return _read_large(db, _LARGE[name]) if name in _LARGE else _read_small(db, name)


def _column_types(db: Database, table: str) -> dict[str, pa.DataType | None]:
    rows = db.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
    return {name: _DECLARED_TYPES.get(declared) for name, declared in rows}


def _read_large(db: Database, scan: _Scan) -> Iterator[pa.Table]:
    columns = {}
    for table, names in ((scan.table, scan.columns), ("photos", scan.joined)):
        types = _column_types(db, table)
        columns |= {f"{table}.{name}": types[name] for name in names.split()}
    for batch in scan_columns(db, scan.table, scan.key, columns, scan.join, scan.rows):
        yield pa.table(batch, [*scan.columns.split(), *scan.joined.split()])


def _read_small(db: Database, name: str) -> Iterator[pa.Table]:
    types = _column_types(db, name)
    key = db.execute("SELECT cid + 1 FROM pragma_table_info(?) WHERE pk ORDER BY pk", (name,))
    order = ", ".join(str(position) for (position,) in key)
    rows = db.execute(f'SELECT * FROM "{name}" {order and "ORDER BY"} {order}')
    values = list(zip(*rows, strict=True)) or [()] * len(types)
    yield pa.table(list(map(pa.array, values, types.values(), strict=True)), list(types))
