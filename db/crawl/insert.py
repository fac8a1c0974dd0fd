"""Inserting a page of rows, without the Arrow that `db.bulk` loads."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from tagfield.db.database import Database

ROWS_PER_STATEMENT = 500


def insert_rows(db: Database, sql: str, rows: Sequence[tuple[Any, ...]]) -> int:
    """Run `sql`, which holds "VALUES {rows}", and return how many rows it changed.

    One statement a row is several times slower, because each journals the pages it touches.
    """
    changed = 0
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        part = rows[start : start + ROWS_PER_STATEMENT]
        places = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        changed += db.execute(sql.format(rows=places), list(chain(*part))).rowcount
    return changed
