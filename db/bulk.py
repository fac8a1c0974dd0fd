"""Moving many rows between SQLite and Arrow, several times faster than row by row."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.errors import StoreError
from tagfield.db.database import Database, Parameters

ROWS_PER_STATEMENT = 500
ROWS_PER_READ = 200_000


def insert_columns(db: Database, sql: str, columns: Sequence[Any]) -> None:
    """Run `sql`, such as "INSERT INTO t (a, b) VALUES {rows}", over Arrow or numpy columns."""
    width, length = len(columns), len(columns[0])
    row = f"({','.join('?' * width)})"
    for start in range(0, length, ROWS_PER_STATEMENT):
        count = min(ROWS_PER_STATEMENT, length - start)
        values: list[Any] = [None] * (count * width)
        for position, column in enumerate(columns):
            piece = column[start : start + count]
            if isinstance(piece, pa.Array | pa.ChunkedArray):
                is_text = piece.type in (pa.string(), pa.large_string())
                # Going through numpy is faster, but would turn integers with nulls into floats.
                direct = piece.null_count and not is_text
                piece = piece.to_pylist() if direct else piece.to_numpy(zero_copy_only=False)
            values[position::width] = piece if isinstance(piece, list) else piece.tolist()
        db.execute(sql.format(rows=",".join([row] * count)), values)


def read_columns(
    db: Database, source: str, columns: dict[str, pa.DataType], parameters: Parameters = ()
) -> list[pa.Array]:
    """Read SQL expressions FROM `source`. No value may be NULL or hold a line break."""
    joined = ", ".join(f"CAST(group_concat({column}, char(10)) AS BLOB)" for column in columns)
    count, *blobs = db.execute(f"SELECT count(*), {joined} FROM {source}", parameters).fetchone()
    if not count:
        return [pa.array([], kind) for kind in columns.values()]
    arrays = []
    for (column, kind), blob in zip(columns.items(), blobs, strict=True):
        values = pc.split_pattern(pa.array([blob or b""], pa.large_binary()), "\n").flatten()
        try:
            if len(values) != count:
                raise ValueError("a value holds a line break")
            arrays.append(values.cast(pa.large_string()).cast(kind))
        except ValueError as error:
            raise StoreError(f"cannot read {column} in {db.path}: {error}; mend that row") from None
    return arrays


def scan_columns(
    db: Database, table: str, columns: dict[str, pa.DataType], where: str = "1"
) -> Iterator[list[pa.Array]]:
    """`read_columns` over a table with an integer `id`, a bounded batch at a time."""
    after = -(2**63)
    while (first := db.value(f"SELECT min(id) FROM {table} WHERE id > ?", (after,))) is not None:
        after = first + ROWS_PER_READ - 1
        source = f"{table} WHERE id BETWEEN ? AND ? AND {where}"
        yield read_columns(db, source, columns, (first, after))
