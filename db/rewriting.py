"""Statements that rewrite a whole store, which can take minutes."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait

from tagfield.db.database import Database, Parameters


def run_interruptibly(db: Database, sql: str, parameters: Parameters = ()) -> None:
    """Run `sql` once other writers allow. Ctrl-C reaches Python only if SQLite is in a thread."""
    with ThreadPoolExecutor(1) as thread:
        while True:
            statement = thread.submit(db.execute, sql, parameters)
            try:
                statement.result()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            finally:
                while not statement.done():
                    db.connection.interrupt()
                    wait([statement], timeout=0.05)
