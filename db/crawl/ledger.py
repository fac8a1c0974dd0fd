"""The times of one key's recent calls, in a small database that every crawl here shares."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tagfield.db.sqlite_versions import has_wal_reset_bug

_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS calls (number INTEGER PRIMARY KEY, time REAL NOT NULL);
CREATE INDEX IF NOT EXISTS calls_by_time ON calls (time);
CREATE TABLE IF NOT EXISTS pause (id INTEGER PRIMARY KEY, until REAL NOT NULL);
"""


class Ledger:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(path, timeout=60, isolation_level=None)
        # This fails without waiting if another crawl is making the same switch, which then holds.
        with suppress(sqlite3.OperationalError):
            mode = "DELETE" if has_wal_reset_bug() else "WAL"
            self._connection.execute(f"PRAGMA journal_mode = {mode}")
        self._connection.executescript(_SCHEMA)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _time(self, sql: str, *parameters: float) -> float:
        row = self._connection.execute(sql, parameters).fetchone()
        return row[0] if row else float("-inf")

    def time_of(self, calls_ago: int) -> float:
        """When that call was made, 1 being the last; minus infinity if it is not on record."""
        sql = "SELECT time FROM calls WHERE number = (SELECT max(number) FROM calls) + 1 - ?"
        return self._time(sql, min(calls_ago, 2**62))

    def paused_until(self) -> float:
        return self._time("SELECT until FROM pause")

    def pause(self, until: float) -> None:
        self._connection.execute(
            "INSERT INTO pause VALUES (1, ?1) ON CONFLICT DO UPDATE SET until = max(until, ?1)",
            (until,),
        )

    def record(self, time: float, *, drop_before: float) -> None:
        self._connection.execute("INSERT INTO calls (time) VALUES (?)", (time,))
        self._connection.execute("DELETE FROM calls WHERE time < ?", (drop_before,))

    def set_back(self, seconds: float) -> None:
        self._connection.execute("UPDATE calls SET time = time - ?", (seconds,))
        self._connection.execute("UPDATE pause SET until = until - ?", (seconds,))

    def close(self) -> None:
        self._connection.close()


def _count(path: Path, sql: str, *parameters: float) -> int:
    """Reading never creates a ledger."""
    if not path.exists():
        return 0
    with closing(sqlite3.connect(path)) as connection:
        return int(connection.execute(sql, parameters).fetchone()[0] or 0)


def calls_since(path: Path, since: float) -> int:
    return _count(path, "SELECT count(*) FROM calls WHERE time > ?", since)


def calls_ever(path: Path) -> int:
    """Old calls are dropped, but the numbering goes on."""
    return _count(path, "SELECT max(number) FROM calls")
