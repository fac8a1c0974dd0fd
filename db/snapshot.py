"""A consistent copy of a store, in one file."""

import os
from pathlib import Path

from tagfield.core.errors import StoreError
from tagfield.db.database import Database
from tagfield.db.rewriting import run_interruptibly


def snapshot(db: Database, path: Path) -> None:
    """Copy one moment of the store. Writers are not held up, and deleted rows are not copied."""
    _check_destination(path)
    # The name is fixed, so that the next try clears away what a kill left.
    partial = path.absolute().with_name(f".{path.name}.{db.path.name}.partial")
    with db.only_one("snapshot", wait=True):
        _remove(partial)
        try:
            partial.touch(db.path.stat().st_mode | 0o200)  # as private as the store
            run_interruptibly(db, "VACUUM INTO ?", (str(partial),))
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            path.touch(exist_ok=False)  # claims the name, or fails if it was taken meanwhile
            partial.replace(path)
        finally:
            _remove(partial)


def _check_destination(path: Path) -> None:
    # SQLite would replay another database's leftover journal into the copy.
    for taken in (path, Path(f"{path}-wal"), Path(f"{path}-journal")):
        if os.path.lexists(taken):
            raise StoreError(f"{taken} exists, and a snapshot never overwrites; choose a new name")
    if not path.parent.is_dir():
        raise StoreError(f"there is no folder {path.parent}; make it first")


def _remove(partial: Path) -> None:
    partial.unlink(missing_ok=True)
    Path(f"{partial}-journal").unlink(missing_ok=True)
