"""The steps from an empty file to the current format. A released step is never edited."""

import os
import sqlite3
from functools import partial
from importlib.resources import files
from pathlib import Path

import sqlite_utils

from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.wal import FIRST_TOKEN

UPGRADING = "upgrading the store"
STEPS_PER_REPORT = 1_000_000  # of SQLite's virtual machine


def migrate(connection: sqlite3.Connection, store: Path, reporter: Reporter) -> None:
    """Apply the pending steps inside the caller's transaction."""
    steps = sqlite_utils.Migrations("tagfield")
    steps(name="format_1")(lambda db: _run_scripts(db, "v1", SILENT))

    @steps()
    def format_2(db: sqlite_utils.Database) -> None:
        _run_scripts(db, "v2", reporter)
        db.execute("INSERT INTO last_commit VALUES (?1, ?1, NULL)", (FIRST_TOKEN,))
        folders = [folder for (folder,) in db.execute("SELECT folder FROM stages")]
        for index in store.parent.glob("*.index"):  # the store may have been renamed
            owner = index.with_suffix("")
            if owner == store or any((index / folder).exists() for folder in folders):
                location = [*map(os.fsencode, (index.resolve(), owner))]
                db.execute("INSERT OR IGNORE INTO index_locations VALUES (?, ?)", location)

    steps.apply(sqlite_utils.Database(connection, recursive_triggers=False, execute_plugins=False))


def _run_scripts(db: sqlite_utils.Database, folder: str, reporter: Reporter) -> None:
    scripts = sorted((files("tagfield.db") / "schema" / folder).iterdir(), key=str)
    for done, script in enumerate(scripts):
        report = partial(reporter.progress, UPGRADING, done, len(scripts))
        report()
        db.conn.set_progress_handler(report, STEPS_PER_REPORT)  # which also lets Ctrl-C in
        statement = ""  # `executescript` would commit, and sqlite-utils' own is slow
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                db.execute(statement)
                statement = ""
        db.execute(statement)
    db.conn.set_progress_handler(None, 0)
    reporter.progress(UPGRADING, len(scripts), len(scripts))
