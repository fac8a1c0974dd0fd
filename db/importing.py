"""The writes of an import. Rows that are already stored change nothing."""

import json
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from tagfield.db import wal
from tagfield.db.bulk import cache_limit, insert_columns
from tagfield.db.database import Database
from tagfield.db.photos import Rule, write_photos
from tagfield.db.tallies import row_counts

# Past this many rows, and a quarter of the table, rebuilding its indexes beats updating them.
BULK_ROWS = 50_000


def _updating(key: str, values: dict[str, str], when: str = "1") -> str:
    """An upsert clause that leaves a row alone unless a value would change."""
    names, new = ", ".join(values), ", ".join(values.values())
    return (
        f"ON CONFLICT ({key}) DO UPDATE SET ({names}) = ({new})"
        f" WHERE {when} AND ({names}) IS NOT ({new})"
    )


def _given(*names: str) -> dict[str, str]:
    return {name: f"coalesce(excluded.{name}, {name})" for name in names}


def _stated(*names: str) -> dict[str, str]:
    return {name: f"coalesce(nullif(excluded.{name}, 'not fetched'), {name})" for name in names}


_USER_VALUES = _given("name", "hop", "gone", "contacts_state") | _stated(
    "photos_state", "groups_state"
)
_GROUP_VALUES = _given("name", "members", "pool_count") | _stated("pool_state")
_DEFAULTS = {"gone": 0} | dict.fromkeys(
    ("contacts_state", "photos_state", "groups_state", "pool_state"), "not fetched"
)
_ON_CONFLICT = {
    "users": _updating("user_id", _USER_VALUES, when="hop IS NULL"),  # a crawl knows best
    "groups": _updating("group_id", _GROUP_VALUES),
    "contacts": "ON CONFLICT DO NOTHING",
    "memberships": "ON CONFLICT DO NOTHING",
    "pools": _updating("group_id, photo_id", _given("added")),
}


class Importer:
    """One import's transaction."""

    def __init__(self, db: Database, *, replace_tags: bool) -> None:
        self.db = db
        self.changed: Counter[str] = Counter()  # rows added or updated, by table
        self.withheld = 0  # pool rows whose photo may be a forgotten user's
        self._last_user = db.value("SELECT coalesce(max(id), 0) FROM users")
        self._rule: Rule = "replace tags" if replace_tags else "add"
        self._is_first = not self.count("photos")

    def count(self, table: str) -> int:
        tallied = row_counts(self.db)
        return (
            tallied[table] if table in tallied else self.db.value(f"SELECT count(*) FROM {table}")
        )

    @contextmanager
    def expecting(self, table: str, rows: int) -> Iterator[None]:
        """For many rows, take away the table's indexes and triggers, and catch up afterwards."""
        if rows < max(BULK_ROWS, self.count(table) // 4):
            yield
            return
        upkeep = self.db.execute(
            "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ?1"
            " AND (name GLOB ?1 || '_by_*' OR name = ?1 || '_added')",
            (table,),
        ).fetchall()
        for kind, name, _ in upkeep:
            self.db.execute(f'DROP {kind} "{name}"')
        yield
        # SQLite sorts on other cores only what overflows its cache.
        self.db.execute("PRAGMA threads = 2")
        with cache_limit(self.db, 2), wal.flushing(self.db.path):
            for _, _, sql in upkeep:
                self.db.execute(sql)
        self.db.execute(
            f"UPDATE tallies SET rows = (SELECT count(*) FROM {table}), revision = revision + ?"
            " WHERE name = ?",
            (self.changed[table], table),
        )

    def put(self, table: str, rows: pa.Table) -> None:
        """Add or update rows. The users and groups that they name must be there already."""
        if table == "pools" and self.db.value("SELECT 1 FROM forgotten"):
            rows = self._of_stored_photos(rows)
        columns = {name: rows[name].combine_chunks() for name in rows.column_names}
        for name, default in _DEFAULTS.items():
            if name in columns:
                columns[name] = columns[name].fill_null(default)
        if table == "photos":
            if columns["source"].unique().to_pylist() == ["import"]:
                del columns["source"]  # the default, and each value costs time to bind
            self.changed[table] += write_photos(
                self.db, columns, self._rule, likely_new=self._is_first
            )
            return
        # OR FAIL spares SQLite a journal for each statement; any failure undoes the whole import.
        sql = f"INSERT OR FAIL INTO {table} ({', '.join(columns)}) VALUES {{rows}}"
        sql += f" {_ON_CONFLICT[table]}"
        self.changed[table] += insert_columns(self.db, sql, list(columns.values()))

    def _of_stored_photos(self, pools: pa.Table) -> pa.Table:
        """A pool row names no owner, so an unknown photo may be a forgotten user's."""
        places = self.db.execute(
            "SELECT key FROM json_each(?) CROSS JOIN photos ON photo_id = value ORDER BY key",
            (json.dumps(pools["photo_id"].to_pylist()),),
        )
        kept = pools.take(pa.array([place for (place,) in places], pa.int64()))
        self.withheld += len(pools) - len(kept)
        return kept

    def put_ids(self, field: str, ids: Collection[str]) -> None:
        """Make sure of users or groups that are known only by their ids."""
        table = "groups" if field == "group_id" else "users"
        sql = f"INSERT OR IGNORE INTO {table} ({field}) VALUES {{rows}}"
        insert_columns(self.db, sql, [sorted(ids)])

    def complete_contacts(self, *, everyone: bool, but: Collection[str]) -> None:
        """Mark contact lists as whole: everyone's, or new users' after an earlier contact file."""
        if everyone or self.db.value("SELECT max(lists_all_contacts) FROM imports"):
            self.changed["users"] += self.db.execute(
                "UPDATE users SET contacts_state = 'complete'"
                " WHERE id > ? AND +hop IS NULL AND contacts_state = 'not fetched'"
                " AND user_id NOT IN (SELECT value FROM json_each(?))",
                (0 if everyone else self._last_user, json.dumps(list(but))),
            ).rowcount

    def record(
        self, file: str, format: str, rows: int, filters: dict[str, Any], lists_all_contacts: bool
    ) -> None:
        self.db.execute(
            "INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (file, format, rows, json.dumps(filters), lists_all_contacts, int(time.time())),
        )


@contextmanager
def importing(db: Database, *, replace_tags: bool) -> Iterator[Importer]:
    # Checking a foreign key costs a look-up a row, and `put_ids` has just written what it names.
    db.execute("PRAGMA foreign_keys = OFF")
    try:
        with db.writing():
            yield Importer(db, replace_tags=replace_tags)
    finally:
        db.execute("PRAGMA foreign_keys = ON")


def remove_if_unused(db: Database) -> None:
    """Delete a store that a failed import made, unless another process has found it since."""
    with db.session():
        is_empty = not any(row_counts(db).values())
    if is_empty and not Path(f"{db.path}-wal").exists():  # an open connection keeps its log
        db.path.unlink()
