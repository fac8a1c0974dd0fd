"""Nothing that tagfield writes from a store is more readable than the store."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def restrict(path: Path, store: Path) -> None:
    """Give a new file, or a folder and all in it, the store's permissions and group."""
    model = store.stat()
    for entry in (*path.rglob("*"), path):
        # This user may not be in the store's group, and Windows has no such call.
        with suppress(OSError, AttributeError):
            os.chown(entry, model.st_uid if os.geteuid() == 0 else -1, model.st_gid)
        with suppress(PermissionError):  # some file systems have no permissions
            entry.chmod(_widest_mode(entry.stat(), model))


def tighten(path: Path, store: Path) -> None:
    """Take from a file or folder any permission that the store no longer gives."""
    with suppress(OSError):
        found = path.lstat()
        excess = found.st_mode & 0o077 & ~_widest_mode(found, store.stat())
        if excess and not stat.S_ISLNK(found.st_mode):
            path.chmod(stat.S_IMODE(found.st_mode) & ~excess)
            for entry in path.glob("*"):
                tighten(entry, store)


def _widest_mode(entry: os.stat_result, store: os.stat_result) -> int:
    mode = store.st_mode & 0o066 | 0o600
    if entry.st_gid != store.st_gid:  # its group's members may be anyone
        mode &= 0o606 | (mode & 0o006) << 3
    return mode | (mode & 0o444) >> 2 if stat.S_ISDIR(entry.st_mode) else mode
