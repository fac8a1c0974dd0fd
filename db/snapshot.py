"""A consistent copy of a store, in one file."""

import glob
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from tagfield.core.errors import StoreError
from tagfield.core.permissions import restrict
from tagfield.db import wal
from tagfield.db.database import Database
from tagfield.db.rewriting import run_interruptibly


def snapshot(db: Database, path: Path) -> None:
    """Copy one moment of the store. Writers are not held up, and deleted rows are not copied."""
    _check_destination(path)
    partial = path.absolute().with_name(f".{path.name}.{db.path.name}.partial")
    with db.only_one("snapshot", wait=True):
        try:
            remove_partial_copies(db, path.parent)
            partial.touch(0o600)
            run_interruptibly(db, "VACUUM INTO ?", (str(partial),))
            _detach(partial)
            restrict(partial, db.path)
            path.touch(0o600, exist_ok=False)  # claims the name, or fails if it was taken meanwhile
            partial.replace(path)
        finally:
            remove_partial_copies(db, path.parent)


def _check_destination(path: Path) -> None:
    # SQLite would replay another database's leftover journal into the copy.
    for taken in (path, Path(f"{path}-wal"), Path(f"{path}-journal")):
        if os.path.lexists(taken):
            raise StoreError(f"{taken} exists, and a snapshot never overwrites; choose a new name")
    if not path.parent.is_dir():
        raise StoreError(f"there is no folder {path.parent}; make it first")


def _detach(copy: Path) -> None:
    """Neither the store's log nor its index belongs to the copy. The commit syncs the file."""
    with closing(sqlite3.connect(copy)) as connection, connection:
        wal.stamp(connection, copy)
        connection.execute("DELETE FROM index_locations")


def remove_partial_copies(db: Database, folder: Path) -> None:
    """Clear away what a killed snapshot left. Hold the snapshot lock."""
    for suffix in ("partial", "partial-journal"):
        for path in folder.glob(f".*.{glob.escape(db.path.name)}.{suffix}"):
            path.unlink()
