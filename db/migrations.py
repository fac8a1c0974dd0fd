"""The steps from an empty file to the current format. A released step is never edited."""

import sqlite3
from importlib.resources import files

import sqlite_utils

migrations = sqlite_utils.Migrations("tagfield")


@migrations()
def format_1(db: sqlite_utils.Database) -> None:
    _run_scripts(db, "v1")


@migrations()
def format_2(db: sqlite_utils.Database) -> None:
    _run_scripts(db, "v2")


def _run_scripts(db: sqlite_utils.Database, folder: str) -> None:
    scripts = (files("tagfield.db") / "schema" / folder).iterdir()
    for script in sorted(scripts, key=lambda script: script.name):
        db.executescript(script.read_text(encoding="utf-8"))


def migrate(connection: sqlite3.Connection) -> None:
    """Apply the pending steps inside the caller's transaction."""
    db = sqlite_utils.Database(connection, recursive_triggers=False, execute_plugins=False)
    migrations.apply(db)
