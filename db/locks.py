"""Locks between processes. Each is an empty file beside the store, and ends with its process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import filelock

from tagfield.core.errors import StoreError
from tagfield.core.permissions import restrict


def lock_file(store: Path, job: str) -> Path:
    """The job's file, made if it is missing."""
    path = Path(f"{store}-{job}.lock")
    if not path.exists():
        path.touch(0o600)
        restrict(path, store)
    return path


@contextmanager
def job_lock(store: Path, job: str, *, wait: bool = False) -> Iterator[None]:
    try:
        held = filelock.FileLock(lock_file(store, job)).acquire(blocking=wait, poll_interval=0.005)
    except filelock.Timeout:
        raise StoreError(f"another {job} is running on {store}; let it finish") from None
    with held:
        yield
