"""Reading whole tables as Arrow batches, in the order of their keys."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from tagfield.core.fields import BASIC_FIELDS, OPTIONAL_FIELDS
from tagfield.db.bulk import ROWS_PER_READ, scan_columns
from tagfield.db.crawl.history import contacts_at, graph_changed_since
from tagfield.db.database import Database
from tagfield.db.photos import used_fields

ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_DECLARED_TYPES = {"TEXT": pa.string(), "INTEGER": pa.int64(), "REAL": pa.float64()}
_PRIVATE = ("salt", "forgotten")
_EDGE = {"user_id": pa.string(), "contact_id": pa.string()}

type _Types = dict[str, pa.DataType | None]  # None lets the values decide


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


def _column_types(db: Database, table: str) -> _Types:
    rows = db.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
    return {name: _DECLARED_TYPES.get(declared) for name, declared in rows}


def _read_large(db: Database, scan: _Scan) -> Iterator[pa.Table]:
    columns: _Types = {}
    for table, names in ((scan.table, scan.columns), ("photos", scan.joined)):
        types = _column_types(db, table)
        columns |= {f"{table}.{name}": types[name] for name in names.split()}
    for batch in scan_columns(db, scan.table, scan.key, columns, scan.join, scan.rows):
        yield pa.table(batch, [*scan.columns.split(), *scan.joined.split()])


def _read_small(db: Database, name: str) -> Iterator[pa.Table]:
    key = db.execute("SELECT cid + 1 FROM pragma_table_info(?) WHERE pk ORDER BY pk", (name,))
    order = ", ".join(str(position) for (position,) in key)
    rows = db.execute(f'SELECT * FROM "{name}" {order and "ORDER BY"} {order}')
    yield _as_table(rows.fetchall(), _column_types(db, name))


def read_contacts_at(db: Database, moment: int) -> Iterator[pa.Table]:
    """`contacts` as they were at a Unix time."""
    if not graph_changed_since(db, moment):
        return read_table(db, "contacts")
    return _read_query(db, f"SELECT * FROM {contacts_at(moment)} ORDER BY 1, 2", _EDGE)


def read_contact_history(db: Database, *, outside: bool) -> Iterator[pa.Table]:
    """The view of that name, with contacts outside the crawl only if `outside`."""
    sql = f"""SELECT user_id, contact_id, first_seen, gone, on_first_listing FROM contact_history
        WHERE {outside} OR contact_id IN (SELECT user_id FROM users) ORDER BY 1, 2, 3, 4"""
    numbers = dict.fromkeys(("first_seen", "gone_since", "on_first_listing"), pa.int64())
    return _read_query(db, sql, _EDGE | numbers)


def _read_query(db: Database, sql: str, types: _Types) -> Iterator[pa.Table]:
    cursor = db.execute(sql)
    yield _as_table([], types)
    while rows := cursor.fetchmany(ROWS_PER_READ):
        yield _as_table(rows, types)


def _as_table(rows: list[tuple[Any, ...]], types: _Types) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return pa.table(list(map(pa.array, columns, types.values(), strict=True)), list(types))
