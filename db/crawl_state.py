"""What a store remembers of its crawl: settings, seeds, and whether it is running."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among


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


def split_names(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM splits ORDER BY name")]


def forget_crawl_state(db: Database, user_id: str) -> None:
    """Remove a user from the crawl's tables, inside the caller's transaction.

    The remembered settings and the causes of failures never name a user.
    """
    for rows in (
        "crawl_seeds WHERE user_id = ?1",
        "crawl_lists WHERE owner = ?1 AND kind != 'pool'",
        "crawl_items WHERE user_id = ?1",
        "outside_contacts WHERE user_id = ?1 OR contact_id = ?1",
    ):
        db.execute(f"DELETE FROM {rows}", (user_id,))


def _beacon(db: Database) -> Path:
    """A file that a crawl keeps locked. Testing the crawl's own lock could turn a crawl away."""
    return Path(f"{db.path}-crawling.lock")


@contextmanager
def marked_running(db: Database) -> Iterator[None]:
    with closing(sqlite3.connect(_beacon(db), isolation_level=None)) as beacon:
        beacon.execute("PRAGMA journal_mode = OFF")
        beacon.execute("BEGIN EXCLUSIVE")
        yield


def is_running(db: Database) -> bool:
    try:
        uri = f"{_beacon(db).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as beacon:
            beacon.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
