"""Keeping a store and its write-ahead log together.

SQLite replays any `-wal` file that it finds into the file beside it, and never misses one that
was left behind. So each commit writes a random token beside the previous one. A log then holds
the token of the file that it continues, and of no other.
"""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

from tagfield.core.errors import StoreError

TOKEN_PREFIX = "tagfield commit "
FIRST_TOKEN = f"{TOKEN_PREFIX}none"
FIRST_FORMAT_WITH_TOKENS = 2
LOG_HEADER, FRAME_HEADER = 32, 24  # bytes


def log_stat(store: Path) -> os.stat_result | None:
    """None unless there is a log with something in it."""
    try:
        log = os.stat(f"{store}-wal")  # noqa: PTH116, as every query asks
    except FileNotFoundError:
        return None
    return log if log.st_size else None


def peek(store: Path, *, with_log: bool) -> closing[sqlite3.Connection]:
    """A connection that changes no file and makes none."""
    is_immutable = not (with_log and log_stat(store))
    return closing(sqlite3.connect(f"{store.as_uri()}?mode=ro&immutable={is_immutable}", uri=True))


def stamp(connection: sqlite3.Connection, store: Path) -> None:
    """Give the transaction that is under way its token."""
    connection.execute(
        "UPDATE last_commit SET previous = token, token = ?, store = ?",
        (TOKEN_PREFIX + secrets.token_hex(16), os.fsencode(store)),
    )


@contextmanager
def flushing(store: Path) -> Iterator[None]:
    """Send the log to the disk meanwhile, which the commit would otherwise wait for."""
    with Path(f"{store}-wal").open("r+b") as log, ThreadPoolExecutor(1) as other_thread:
        flushed = other_thread.submit(os.fsync, log.fileno())
        yield
        flushed.result()


def last_written_at(connection: sqlite3.Connection) -> Path | None:
    (path,) = connection.execute("SELECT store FROM last_commit").fetchone()
    return Path(os.fsdecode(path)) if path else None


def refuse_foreign_log(store: Path) -> None:
    """Call it before connecting, which would replay the log."""
    if not log_stat(store):
        return
    token = _token_in_file(store)
    # A checkpoint that runs meanwhile changes the file's token.
    if token and _log_holds(store, token) is False and token == _token_in_file(store):
        raise StoreError(
            f"{store}-wal is the log of a file that {store.name} has replaced, and would corrupt "
            f"it; nothing was changed. To keep {store.name} as it is, delete {store}-wal"
        )


def refuse_without_log(connection: sqlite3.Connection, store: Path) -> None:
    former = last_written_at(connection)
    if former and former != store and not os.path.lexists(former):
        (token,) = connection.execute("SELECT token FROM last_commit").fetchone()
        if _log_holds(former, token):
            raise StoreError(
                f"{store} was moved without {former}-wal, which holds its latest commits; "
                f"once no job is using that file, move it to {store}-wal"
            )


def _token_in_file(store: Path) -> str | None:
    """Read without the log. None if the file is no store, or is halfway through a checkpoint."""
    with suppress(sqlite3.DatabaseError), peek(store, with_log=False) as file:
        if file.execute("PRAGMA user_version").fetchone()[0] < FIRST_FORMAT_WITH_TOKENS:
            return FIRST_TOKEN
        for (token,) in file.execute("SELECT token FROM last_commit LIMIT 1"):
            return token if str(token).startswith(TOKEN_PREFIX) else None
    return None


def _log_holds(store: Path, token: str) -> bool | None:
    """None if the log has no token at all, as when another program wrote it, or starts again."""
    # SQLite locks no log, so opening this one drops no lock.
    with suppress(OSError), Path(f"{store}-wal").open("rb", buffering=0) as log:
        header = log.read(LOG_HEADER)
        verdict = _search_log(store, header, token)
        log.seek(0)
        return verdict if log.read(LOG_HEADER) == header else None
    return None


@lru_cache(maxsize=8)  # a rewrite's log is as long as the store, and each query connects anew
def _search_log(store: Path, header: bytes, token: str) -> bool | None:
    verdict = None
    frame_size, salt = FRAME_HEADER + int.from_bytes(header[8:12]), header[16:24]
    with Path(f"{store}-wal").open("rb") as log:
        log.seek(LOG_HEADER)
        # Frames with another salt are left over from before the log last started again.
        while not verdict and (frame := log.read(frame_size)) and frame[8:16] == salt:
            if TOKEN_PREFIX.encode() in frame:
                verdict = token.encode() in frame
    return verdict
