"""Moving many rows in and out of SQLite, several times faster than row by row."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from tagfield.core.errors import StoreError
from tagfield.db.database import Database, Parameters
lazy from tagfield.core.compiled import in_threads

ROWS_PER_STATEMENT = 500
ROWS_PER_READ = 100_000
BYTES_PER_READ = 2**27  # of one column

type Column = Any  # a list, a tuple, or a numpy or Arrow array
type _Types = Mapping[str, pa.DataType]  # by SQL expression
type _Cells = dict[str, bytes | list[float | None]]


@contextmanager
def cache_limit(db: Database, mib: int) -> Iterator[None]:
    """Let SQLite keep this many MiB of pages for a while."""
    usual = db.value("PRAGMA cache_size")
    db.execute(f"PRAGMA cache_size = {-1024 * mib}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = {usual}")


def as_list(column: Column) -> Sequence[Any]:
    if isinstance(column, list | tuple):
        return column
    values: list[Any] = column.to_pylist() if hasattr(column, "to_pylist") else column.tolist()
    return values


def longest_text(column: Column) -> int:
    """The most characters in any value, without converting an Arrow array."""
    if isinstance(column, list | tuple):
        return max(map(len, column), default=0)
    return pc.max(pc.utf8_length(column)).as_py() or 0


def insert_columns(db: Database, sql: str, columns: Sequence[Column]) -> int:
    """Run `sql`, such as "INSERT INTO t (a, b) VALUES {rows}", and count the rows it changed.

    One statement a row is several times slower, because each journals the pages it touches.
    """
    width, length = len(columns), len(columns[0]) if columns else 0
    row, changed = f"({','.join('?' * width)})", 0
    for start in range(0, length, ROWS_PER_STATEMENT):
        count = min(ROWS_PER_STATEMENT, length - start)
        values: list[Any] = [None] * (count * width)
        for position, column in enumerate(columns):
            values[position::width] = as_list(column[start : start + count])
        changed += db.execute(sql.format(rows=",".join([row] * count)), values).rowcount
    return changed


def insert_rows(db: Database, sql: str, rows: Sequence[Sequence[Any]]) -> int:
    """`insert_columns`, for rows."""
    return insert_columns(db, sql, list(zip(*rows, strict=True)))


def read_columns(
    db: Database, source: str, columns: _Types, parameters: Parameters = ()
) -> list[pa.Array]:
    """Read SQL expressions FROM `source`, each as its type. With floats, it must fix the order."""
    with db.reading():
        return _as_arrays(db, columns, _fetch(db, source, columns, parameters))


def scan_columns(
    db: Database, table: str, key: str, columns: _Types, join: str = "", rows: int | None = None
) -> Iterator[list[pa.Array]]:
    """`read_columns` over a table, in at least one batch of bounded size. Hold a snapshot.

    Args:
        key: The columns of a unique index, separated by commas. Rows come in its order.
        join: SQL to follow the table's name, such as "CROSS JOIN photos USING (photo_id)".
        rows: The most in a batch, if not `ROWS_PER_READ`.
    """
    marks = ", ".join("?" for _ in key.split(","))
    later = f"WHERE ({key}) > ({marks})"

    def fetched(rows: int) -> Iterator[_Cells]:
        after = [float("-inf") for _ in key.split(",")]
        while after:
            sql = f"SELECT {key} FROM {table} {later} ORDER BY {key} LIMIT 1 OFFSET {rows - 1}"
            last = list(db.execute(sql, after).fetchone() or ())
            source = f"{table} {join} {later}" + (f" AND ({key}) <= ({marks})" if last else "")
            limit = BYTES_PER_READ if rows > 1 else -1  # which leaves SQLite's own
            usual = db.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limit)
            try:
                cells = _fetch(db, source, columns, after + last)
            except sqlite3.DataError:  # these rows are too long to read at once
                if rows == 1:
                    raise
                rows = max(rows // 10, 1)
                continue
            finally:
                db.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual)
            yield cells
            after = last

    return in_threads(partial(_as_arrays, db, columns), fetched(rows or ROWS_PER_READ))


def _fetch(db: Database, source: str, columns: _Types, parameters: Parameters) -> _Cells:
    """SQLite joins each column into one value, which spares a Python object a cell.

    The bytes FF and FE never occur in UTF-8, so they stand for a boundary and for NULL. Floats
    come by a second query, since SQLite rounds them when it writes them as text.
    """
    floats = [name for name, kind in columns.items() if pa.types.is_floating(kind)]
    others = [name for name in columns if name not in floats]
    joined = (f"CAST(group_concat(ifnull({name}, x'fe'), x'ff') AS BLOB)" for name in others)
    sql = f"SELECT {', '.join(['count(*)', *joined])} FROM {source}"
    count, *blobs = db.execute(sql, parameters).fetchone()
    cells: _Cells = {
        n: (blob or b"") if count else [] for n, blob in zip(others, blobs, strict=True)
    }
    if floats:
        rows = db.execute(f"SELECT {', '.join(floats)} FROM {source}", parameters).fetchall()
        cells |= {name: [row[at] for row in rows] for at, name in enumerate(floats)}
    return cells


def _as_arrays(db: Database, columns: _Types, cells: _Cells) -> list[pa.Array]:
    arrays = []
    for name, kind in columns.items():
        try:
            held = cells[name]
            arrays.append(_split(held).cast(kind) if type(held) is bytes else pa.array(held, kind))
        except (ValueError, TypeError) as error:
            raise StoreError(f"cannot read {name} in {db.path}: {error}; mend that row") from None
    return arrays


def _split(blob: bytes) -> pa.Array:
    values = pc.split_pattern(pa.array([blob], pa.large_binary()), b"\xff").flatten()
    if b"\xfe" in blob:
        values = pc.if_else(pc.equal(values, b"\xfe"), None, values)
    return values.cast(pa.large_string())
