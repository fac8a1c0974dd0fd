"""Reading whole tables as Arrow batches, in the order of their keys."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.errors import StoreError
from tagfield.db.database import Database

_TYPES = {"TEXT": pa.string(), "INTEGER": pa.int64(), "REAL": pa.float64()}
_PRIVATE = ("salt", "forgotten")


@dataclass(frozen=True)
class _Large:
    """A table that is worth reading quickly."""

    source: str
    key: tuple[str, ...]  # unique, and the order of an index
    rest: tuple[str, ...] = ()
    rows_a_batch: int = 100_000


_LARGE = {
    "photos": _Large(
        "photos", ("id",), ("photo_id", "user_id", "uploaded", "title", "tags", "source")
    ),
    "contacts": _Large("contacts", ("user_id", "contact_id")),
    "memberships": _Large("memberships", ("user_id", "group_id")),
    "pools": _Large("pools", ("group_id", "photo_id"), ("added",)),
    "pools of stored photos": _Large(
        "pools CROSS JOIN photos USING (photo_id)", ("group_id", "photo_id"), ("added", "id")
    ),
    "users": _Large(
        "users",
        ("user_id",),
        ("hop", "contacts_state", "photos_state", "groups_state", "gone", "name"),
    ),
    "tags": _Large("tags", ("tag",), ("photos", "users")),
    "cooccurrence": _Large("cooccurrence_lists", ("tag",), ("others",), rows_a_batch=10_000),
    "photo_tags": _Large(
        "photo_tag_lists AS list CROSS JOIN photos ON photos.id = list.photo",
        ("photo",),
        ("photo_id", "user_id", "list.tags"),
    ),
}
_INTEGERS = ("id", "photo", "uploaded", "added", "hop", "gone", "photos", "users")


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
    columns = [*table.key, *table.rest]
    names = [column.rpartition(".")[2] for column in columns]
    schema = pa.schema({name: pa.int64() if name in _INTEGERS else pa.string() for name in names})
    key, marks = ", ".join(table.key), ", ".join("?" * len(table.key))
    joined = (f"CAST(group_concat(ifnull({name}, x'fe'), x'ff') AS BLOB)" for name in names)
    sql = (
        f"SELECT count(*), {', '.join(joined)} FROM (SELECT {', '.join(columns)}"
        f" FROM {table.source} WHERE ({key}) > ({marks}) ORDER BY {key} LIMIT {table.rows_a_batch})"
    )
    last = [-(2**63) if name in _INTEGERS else "" for name in table.key]
    while True:
        count, *blobs = db.execute(sql, last).fetchone()
        try:
            batch = pa.table([_split(blob)[:count] for blob in blobs], names).cast(schema)
        except pa.ArrowInvalid as error:
            raise StoreError(f"cannot read {table.source}: {error}; mend that row") from None
        yield batch
        if count < table.rows_a_batch:
            return
        last = [batch[name][-1].as_py() for name in table.key]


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
