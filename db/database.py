"""Opening a store, and its transactions and locks.

Only Python's `sqlite3` may touch the file. A second SQLite library, or a plain `open()`, in the
same process drops SQLite's locks, and commits are then silently lost. So the Python API connects
only for the length of a call.
"""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from tagfield.core.errors import StoreError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db import wal
from tagfield.db.locks import job_lock
from tagfield.db.sqlite_versions import check_library, has_wal_reset_bug
lazy from tagfield.db.migrations import migrate

APPLICATION_ID = int.from_bytes(b"TAGF")
FORMAT_VERSION = 2
SECOND = 10**9

type Parameters = Sequence[Any] | Mapping[str, Any]


class Database:
    """A store, for use by one thread at a time. After a `session` it connects again on demand."""

    def __init__(
        self, path: str | os.PathLike[str], *, create: bool = False, reporter: Reporter = SILENT
    ) -> None:
        check_library()
        self.path = Path(path).resolve()
        self._reporter = reporter
        self._connection: sqlite3.Connection | None = None
        self._sessions = 0
        self._is_closed = self._is_upgraded_copy = False
        self._connect(create)

    @property
    def connection(self) -> sqlite3.Connection:
        return self._connection or self._connect(create=False)

    @contextmanager
    def session(self) -> Iterator[None]:
        """Disconnect at the end. It nests."""
        self._sessions += 1
        try:
            yield
        finally:
            self._sessions -= 1
            if not self._sessions and not self._is_upgraded_copy:
                self._disconnect()

    def fingerprint(self) -> object:
        """Equal to an earlier one only if the store has not changed since. It runs no SQL."""
        log, file, now = wal.log_stat(self.path), self._stat(), time.time_ns()
        changed = max(file.st_ctime_ns, log.st_ctime_ns if log else 0)
        # A second change within one tick of the file system's clock would leave the same time.
        tick = SECOND // 50 if changed % (SECOND // 100) else 2 * SECOND
        if self._is_closed or now - changed <= tick:
            return object()
        # A commit shows a moment after it reaches the log, so look again each second.
        return _identity(file), log and (_identity(log), now // SECOND)

    def _stat(self) -> os.stat_result:
        try:
            return self.path.stat()
        except FileNotFoundError:
            raise StoreError(
                f"there is no store at {self.path}; make one with crawl, import or demo"
            ) from None

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self._is_closed:
            raise StoreError("the store cannot be used: it is closed")
        exists = self.path.exists() if create else self._stat()
        self.is_read_only = bool(exists) and not all(map(_may_write, (self.path, self.path.parent)))
        wal.refuse_foreign_log(self.path)
        # A reader would leave a log that the store's owner cannot write, or fail to make one.
        self._is_unlocked = self.is_read_only and not wal.log_stat(self.path)
        mode = "ro" if self.is_read_only else "rwc" if create else "rw"
        try:
            self._connection = _open(
                f"{self.path.as_uri()}?mode={mode}&immutable={int(self._is_unlocked)}"
            )
        except sqlite3.Error as error:
            raise StoreError(
                f"cannot open {self.path}: {error}; check its folder and rights"
            ) from None
        try:
            self._file = self._stat()
            self._prepare(create)
        except BaseException:
            self._disconnect()
            raise
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is None:
            return
        try:
            if self._is_unlocked and _identity(self._stat()) != _identity(self._file):
                raise StoreError(f"{self.path} changed while it was being read; try again")
            if not self.is_read_only and self._has_moved():
                self.checkpoint()  # SQLite would leave the last commits under the old name
        finally:
            self._connection.close()
            self._connection = None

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
        if version == FORMAT_VERSION:
            wal.refuse_without_log(self.connection, self.path)
        elif version and (self.is_read_only or self._file.st_nlink > 1):
            self._upgrade_a_copy()
        else:
            self._upgrade()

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
            raise StoreError(f"cannot read {self.path}: {error}") from None
        if owner == APPLICATION_ID:
            return int(version)
        # SQLite takes a file of one byte for an empty database.
        is_empty = (owner, version, tables) == (0, 0, 0) and self._file.st_size != 1
        return 0 if is_empty else None

    def _upgrade(self) -> None:
        self.execute("PRAGMA page_size = 16384")
        try:
            with self._transaction():
                version = self.value("PRAGMA user_version")  # another process may have been first
                if version < FORMAT_VERSION:
                    # An older release's crawl would go on writing rows of the older format.
                    with self.only_one("crawl") if version else nullcontext():
                        self._migrate(self._reporter if version else SILENT)
                    wal.stamp(self.connection, self.path)
        except sqlite3.Error as error:
            raise StoreError(
                f"cannot bring {self.path} to format {FORMAT_VERSION}: {error}; "
                "it is unchanged, so check the disk's free space and try again"
            ) from error
        self.checkpoint("PASSIVE")
        if 0 < version < FORMAT_VERSION:
            self._reporter.note(
                f"Upgraded {self.path} to format {FORMAT_VERSION}; `build` renews its index."
            )

    def _upgrade_a_copy(self) -> None:
        """Read an older store that must not change through a temporary file, which has no name."""
        self._reporter.note(f"{self.path} is read-only and of an older format; reading a copy.")
        copy = _open("")
        self.connection.backup(copy)
        self._disconnect()
        self._connection, self._is_unlocked = copy, False
        self.is_read_only = self._is_upgraded_copy = True
        self._migrate(self._reporter)

    def _migrate(self, reporter: Reporter) -> None:
        migrate(self.connection, self.path, reporter)
        self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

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
        with self._staying_connected() as connection:
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN")
            try:
                yield
            finally:
                connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write all or nothing, after waiting for other writers. It does not nest."""
        with self._transaction() as connection:
            is_new_path = wal.last_written_at(connection) != self.path
            wal.stamp(connection, self.path)  # first, so that it stands early in the log
            before = connection.total_changes, self.value("PRAGMA schema_version")
            yield
            if before == (connection.total_changes, self.value("PRAGMA schema_version")):
                connection.rollback()
        if is_new_path:
            self.checkpoint("PASSIVE")  # so that the file itself knows where its log is

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._staying_connected() as connection:
            self.check_writable()
            with self.write_lock():
                self._patiently("PRAGMA journal_mode = WAL")
                try:
                    self._patiently("BEGIN IMMEDIATE")
                    yield connection
                    self.check_writable()
                    connection.commit()
                finally:
                    connection.rollback()

    @contextmanager
    def _staying_connected(self) -> Iterator[sqlite3.Connection]:
        self._sessions += 1
        try:
            yield self.connection
        finally:
            self._sessions -= 1

    def check_writable(self) -> None:
        """Refuse a write that would fail, or land in a log that the file's next user misses."""
        if self.connection and not self.is_read_only and self._has_moved():
            raise StoreError(
                f"{self.path} was moved, replaced or deleted while in use; "
                "run the command again on the store's new path"
            )
        if self._stat().st_nlink > 1:
            raise StoreError(
                f"{self.path} has another name, a hard link, and each name would get a log of its "
                "own; remove the other name, or work on a copy"
            )
        if self.is_read_only:
            raise StoreError(f"{self.path} or its folder is read-only; work on a copy elsewhere")

    def _has_moved(self) -> bool:
        return not (self.path.exists() and os.path.samestat(self.path.stat(), self._file))

    def write_lock(self) -> AbstractContextManager[None]:
        """Hold it around any write or checkpoint."""
        is_needed = has_wal_reset_bug() and self.path.exists()
        return self.only_one("write", wait=True) if is_needed else nullcontext()

    def checkpoint(self, mode: str = "TRUNCATE") -> bool:
        """Move the write-ahead log into the store. False while a reader needs the old pages."""
        with self.write_lock():
            return not self.value(f"PRAGMA wal_checkpoint({mode})")

    def only_one(self, job: str, *, wait: bool = False) -> AbstractContextManager[None]:
        """Be the only `job` ("crawl", "build") on this store. A read-only store needs no lock."""
        return nullcontext() if self.is_read_only else job_lock(self.path, job, wait=wait)

    @property
    def index_folder(self) -> Path:
        return Path(f"{self.path}.index")

    def close(self) -> None:
        try:
            self._disconnect()
        finally:
            self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _open(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=2, isolation_level=None, check_same_thread=False)


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _identity(file: os.stat_result) -> tuple[int, ...]:
    return file.st_ino, file.st_size, file.st_ctime_ns
