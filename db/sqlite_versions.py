"""What tagfield needs of the SQLite library, and what it must work around."""

import sqlite3
from contextlib import closing
from functools import cache

from tagfield.core.errors import StoreError

MIN_VERSION = (3, 35, 0)  # for RETURNING, and ON CONFLICT without a target


@cache
def check_library() -> None:
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("SELECT * FROM json_each('[]')")
            if sqlite3.sqlite_version_info >= MIN_VERSION:
                return
        except sqlite3.OperationalError:
            pass
    raise StoreError(
        f"tagfield needs SQLite {'.'.join(map(str, MIN_VERSION))} or later, with its JSON "
        f"functions, and this Python has {sqlite3.sqlite_version}; install a newer Python or SQLite"
    )


def has_wal_reset_bug() -> bool:
    """Whether a checkpoint that overlaps another connection's write can corrupt a store."""
    version = sqlite3.sqlite_version_info
    fixed_in = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))
    return version < fixed_in
