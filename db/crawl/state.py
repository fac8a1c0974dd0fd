"""What a store remembers of its crawl: settings, seeds, and whether it is running."""

import json
from contextlib import AbstractContextManager
from typing import Any

from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among
from tagfield.db.liveness import is_alive, liveness_lock


def crawl_state(db: Database) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in db.execute("SELECT * FROM crawl_state")}


def remember(db: Database, **values: Any) -> None:
    db.connection.executemany(
        "INSERT OR REPLACE INTO crawl_state VALUES (?, ?)",
        [(name, json.dumps(value)) for name, value in values.items()],
    )


def seeds(db: Database) -> dict[str, str]:
    """The id of each seed, by how it was typed."""
    return dict(db.execute("SELECT typed, user_id FROM crawl_seeds"))


def add_seed(db: Database, typed: str, user_id: str) -> bool:
    """False if the user was forgotten."""
    if forgotten_among(db, [user_id]):
        return False
    db.execute("INSERT OR IGNORE INTO crawl_seeds VALUES (?, ?)", (typed, user_id))
    return True


def forget_crawl_state(db: Database, user_id: str) -> None:
    """Remove a user from the crawl's tables, inside the caller's transaction.

    The remembered settings and the causes of failures never name a user.
    """
    for rows in (
        "crawl_seeds WHERE user_id = ?1",
        "crawl_lists WHERE owner = ?1 AND kind != 'pool'",
        "crawl_items WHERE user_id = ?1",
        "outside_contacts WHERE user_id = ?1 OR contact_id = ?1",
        "contact_changes WHERE user_id = ?1 OR contact_id = ?1",
    ):
        db.execute(f"DELETE FROM {rows}", (user_id,))


def marked_running(db: Database) -> AbstractContextManager[None]:
    return liveness_lock(db, "crawling")


def is_running(db: Database) -> bool:
    return is_alive(db, "crawling")
