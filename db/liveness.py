"""A sign that a job is running, which `status` can read without turning a new job away.

It is an empty SQLite file under an exclusive lock, so it goes out when the process dies.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tagfield.db.database import Database
from tagfield.db.locks import lock_file


@contextmanager
def liveness_lock(db: Database, activity: str) -> Iterator[None]:
    with closing(sqlite3.connect(lock_file(db.path, activity), isolation_level=None)) as file:
        file.execute("PRAGMA journal_mode = OFF")
        file.execute("BEGIN EXCLUSIVE")
        yield


def is_alive(db: Database, activity: str) -> bool:
    try:
        uri = f"{Path(f'{db.path}-{activity}.lock').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as file:
            file.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
