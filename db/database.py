"""Opening a store, and its transactions and locks.

Only Python's `sqlite3` may touch the file. A second SQLite library, or a plain `open()`, in the
same process drops SQLite's locks, and commits are then silently lost.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from tagfield.core.errors import StoreError

APPLICATION_ID = int.from_bytes(b"TAGF")
FORMAT_VERSION = 2

Parameters = Sequence[Any] | Mapping[str, Any]


class Database:
    """One connection to a store, for use by one thread at a time."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path).resolve()
        if not create and not self.path.exists():
            raise StoreError(f"there is no store at {path}; make one with crawl, import or demo")
        try:
            self.connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}",
                uri=True,
                timeout=2,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise StoreError(f"cannot open {path}: {error}; check its folder and rights") from None
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        version = self._format_version()
        if version is None or (version == 0 and not create):
            raise StoreError(f"{self.path} is not a tagfield store; it was left untouched")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, and this tagfield reads up to "
                f"{FORMAT_VERSION}; upgrade tagfield"
            )
        self.execute("PRAGMA foreign_keys = ON")
        self.execute("PRAGMA synchronous = NORMAL")  # in WAL mode a crash still leaves it whole
        self.execute("PRAGMA secure_delete = FAST")
        self.execute("PRAGMA cache_size = -65536")
        self.execute("PRAGMA journal_size_limit = 67108864")
        if version < FORMAT_VERSION:
            from tagfield.db.migrations import migrate  # loads pandas, so only when needed

            self.execute("PRAGMA page_size = 16384")
            with self.writing():
                migrate(self.connection)
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _format_version(self) -> int | None:
        """0 for an empty database, None for a file that belongs to something else."""
        try:
            owner, version, tables = self._patiently(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                return None
            if error.sqlite_errorcode == sqlite3.SQLITE_READONLY_DIRECTORY:
                raise StoreError(
                    f"cannot read {self.path}: SQLite must keep its log beside it, and the folder "
                    "is read-only; copy the store elsewhere, or use a `snapshot` of it"
                ) from None
            raise StoreError(f"cannot read {self.path}: {error}") from None
        if owner == APPLICATION_ID:
            return int(version)
        # SQLite takes a file of one byte for an empty database.
        is_empty = (owner, version, tables) == (0, 0, 0) and self.path.stat().st_size != 1
        return 0 if is_empty else None

    def _patiently(self, sql: str) -> sqlite3.Cursor:
        """Wait for another writer however long it takes, in short steps so that Ctrl-C works."""
        while True:
            try:
                return self.execute(sql)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Read from one snapshot. It nests, and never blocks a writer."""
        if self.connection.in_transaction:
            yield
            return
        self.execute("BEGIN")
        try:
            yield
        finally:
            self.connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write all or nothing, after waiting for other writers. It does not nest."""
        self._patiently("PRAGMA journal_mode = WAL")
        try:
            self._patiently("BEGIN IMMEDIATE")
            yield
            self.connection.commit()
        finally:
            self.connection.rollback()

    @contextmanager
    def only_one(self, job: str, *, wait: bool = False) -> Iterator[None]:
        """Be the only `job` ("crawl", "build") on this store. The lock dies with the process."""
        from filelock import FileLock, Timeout

        try:
            held = FileLock(f"{self.path}-{job}.lock").acquire(blocking=wait)
        except Timeout:
            raise StoreError(f"another {job} is running on {self.path}; let it finish") from None
        with held:
            yield

    @property
    def index_folder(self) -> Path:
        return Path(f"{self.path}.index")

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
