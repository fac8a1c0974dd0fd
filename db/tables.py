"""Reading whole tables as Arrow batches, in an order that depends only on their content."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.errors import StoreError
from tagfield.db.database import Database

_TYPES = {"TEXT": pa.string(), "INTEGER": pa.int64(), "REAL": pa.float64()}
_PRIVATE = ("salt", "forgotten")


@dataclass(frozen=True)
class _Large:
    """A table that is worth reading quickly. Its first `key_width` columns are unique."""

    source: str
    texts: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    key_width: int = 1
    rows_a_batch: int = 100_000


_LARGE = {
    "photos": _Large(
        "photos", ("photo_id", "user_id", "title", "tags", "source"), ("id", "uploaded")
    ),
    "contacts": _Large("contacts", ("user_id", "contact_id"), key_width=2),
    "memberships": _Large("memberships", ("user_id", "group_id"), key_width=2),
    "pools": _Large("pools", ("group_id", "photo_id"), ("added",), key_width=2),
    "users": _Large(
        "users",
        ("user_id", "name", "contacts_state", "photos_state", "groups_state"),
        ("hop", "gone"),
    ),
    "tags": _Large("tags", ("tag",), ("photos", "users")),
    "cooccurrence": _Large("cooccurrence_lists", ("tag", "others"), rows_a_batch=10_000),
    "photo_tags": _Large(
        "photos CROSS JOIN photo_tag_lists AS list ON list.photo = photos.id",
        ("photo_id", "user_id", "list.tags"),
    ),
    "pools of stored photos": _Large(
        "pools CROSS JOIN photos USING (photo_id)", ("group_id", "photo_id"), ("added", "id"), 2
    ),
}


def table_names(db: Database) -> list[str]:
    rows = db.execute(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        " AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*' ORDER BY name"
    )
    return [name for (name,) in rows if name not in _PRIVATE]


def read_table(db: Database, name: str) -> Iterator[pa.Table]:
    """At least one batch, so that an empty table still has its columns. Hold a snapshot."""
    return _read_large(db, _LARGE[name]) if name in _LARGE else _read_small(db, name)


def _read_large(db: Database, table: _Large) -> Iterator[pa.Table]:
    """SQLite joins each column of a batch into one value, which spares a Python object a cell.

    The bytes FF and FE never occur in UTF-8, so they can stand for a boundary and for NULL.
    """
    columns = [*table.texts, *table.numbers]
    names = [column.rpartition(".")[2] for column in columns]
    types = [pa.string()] * len(table.texts) + [pa.int64()] * len(table.numbers)
    key = ", ".join(columns[: table.key_width])
    joined = (f"CAST(group_concat(ifnull({name}, x'fe'), x'ff') AS BLOB)" for name in names)
    sql = (
        f"SELECT count(*), {', '.join(joined)}"
        f" FROM (SELECT {', '.join(columns)} FROM {table.source}"
        f" WHERE ({key}) > ({', '.join('?' * table.key_width)})"
        f" ORDER BY {key} LIMIT {table.rows_a_batch})"
    )
    last = [""] * table.key_width
    while True:
        count, *blobs = db.execute(sql, last).fetchone()
        try:
            arrays = [
                _split(blob)[:count].cast(kind) for blob, kind in zip(blobs, types, strict=True)
            ]
            batch = pa.table(arrays, names)
        except pa.ArrowInvalid as error:
            raise StoreError(f"cannot read {table.source}: {error}; mend that row") from None
        yield batch
        if count < table.rows_a_batch:
            return
        last = [array[-1].as_py() for array in arrays[: table.key_width]]


def _split(blob: bytes | None) -> pa.Array:
    values = pc.split_pattern(pa.array([blob or b""], pa.binary()), b"\xff").flatten()
    if b"\xfe" in (blob or b""):
        values = pc.if_else(pc.equal(values, b"\xfe"), None, values)
    return values.cast(pa.string())


def _read_small(db: Database, name: str) -> Iterator[pa.Table]:
    columns = db.execute("SELECT name, type, pk FROM pragma_table_info(?)", (name,)).fetchall()
    key = [f'"{column}"' for column, _, place in sorted(columns, key=lambda c: c[2]) if place]
    rows = db.execute(f'SELECT * FROM "{name}" {"ORDER BY" if key else ""} {", ".join(key)}')
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    yield pa.table(
        {
            column: pa.array(cells, _TYPES.get(declared))
            for (column, declared, _), cells in zip(columns, values, strict=True)
        }
    )
