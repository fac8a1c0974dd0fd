"""Where a store's data came from, for the data sheet of an export."""

import json
from typing import Any

from tagfield.db.database import Database


def is_simulated(db: Database) -> bool:
    return bool(db.value("SELECT is_simulated FROM simulated"))


def mark_simulated(db: Database) -> None:
    """Record, in the caller's transaction, that the store holds made-up data."""
    db.execute("INSERT OR IGNORE INTO simulated VALUES (1)")


def past_imports(db: Database) -> list[dict[str, Any]]:
    rows = db.execute("SELECT file, format, rows, filters, imported FROM imports ORDER BY id")
    return [
        {"file": file, "format": format, "rows": count, "imported": when, **json.loads(filters)}
        for file, format, count, filters, when in rows
    ]


def list_states(db: Database) -> dict[str, dict[str, int]]:
    """For each kind of list, how many are complete, capped and not fetched."""
    lists = {
        "contacts": ("users", "contacts_state"),
        "photos": ("users", "photos_state"),
        "groups": ("users", "groups_state"),
        "pools": ("groups", "pool_state"),
    }
    return {
        name: dict(db.execute(f"SELECT {column}, count(*) FROM {table} GROUP BY 1"))
        for name, (table, column) in lists.items()
    }


def crawl_span(db: Database) -> tuple[int, int, int]:
    """When the stalest and the freshest lists were fetched, or 0, and how many are still owed."""
    first, last, unfinished = db.execute(
        "SELECT min(nullif(listed, 0)), max(listed), sum(state IN ('pending', 'failed'))"
        " FROM crawl_lists"
    ).fetchone()
    return int(first or 0), int(last or 0), unfinished or 0
