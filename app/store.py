"""The Python API. Each method imports its job late, so quick commands start quickly."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tagfield.config.errors import StoreError
from tagfield.config.reporter import SILENT, Reporter
from tagfield.db.database import Database

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from tagfield.crawler.run import CrawlSummary
    from tagfield.etl.importing import ImportSummary
    from tagfield.influence import Influence

PathLike = str | os.PathLike[str]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Give failures of the disk and of SQLite the project's base exception."""
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"the store failed: {error}; check the disk, then run it again") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StoreError(str(error)) from error


def open(path: PathLike, *, create: bool = False, reporter: Reporter = SILENT) -> Store:
    """Open the store at `path`. Nothing is printed unless `reporter` prints it."""
    with plain_errors():
        return Store(Database(path, create=create), reporter)


class Store:
    """One SQLite store. Keyword `settings` are the command's flags, with underscores."""

    def __init__(self, db: Database, reporter: Reporter = SILENT) -> None:
        self.db = db
        self.reporter = reporter

    @plain_errors()
    def crawl(self, **settings: Any) -> CrawlSummary:
        """Crawl Flickr from seed users, or go on with the crawl that the store holds."""
        from tagfield.config.crawl import CrawlSettings
        from tagfield.crawler.run import crawl

        return crawl(self.db, CrawlSettings.of(**settings), self.reporter)

    @plain_errors()
    def import_files(self, *paths: PathLike, **settings: Any) -> ImportSummary:
        """Add photos, contacts, memberships or pools from files, all or nothing."""
        from tagfield.config.files import ImportSettings
        from tagfield.etl.importing import import_files

        files = [Path(path) for path in paths]
        return import_files(self.db, files, ImportSettings.of(**settings), self.reporter)

    @plain_errors()
    def export(self, folder: PathLike, **settings: Any) -> list[Path]:
        """Write the tables, the graph or a split into `folder`, and return the files."""
        from tagfield.config.files import ExportSettings
        from tagfield.exporting import export

        return export(self.db, Path(folder), ExportSettings.of(**settings), self.reporter)

    @plain_errors()
    def table(self, name: str) -> pd.DataFrame:
        """A whole table, such as "photos", "contacts", "tags" or "cooccurrence"."""
        from tagfield.etl.tables import load_table

        return load_table(self.db, name)

    @plain_errors()
    def graph(self, *, directed: bool = False) -> nx.Graph:
        """The contact graph, with each user's `hop` and, once built, `potential`."""
        from tagfield.etl.graph import contact_graph

        return contact_graph(self.db, directed=directed)

    @plain_errors()
    def influence(self, top: int | None = None) -> Influence:
        """The chosen σ, its entropy, and the `top` users by topological potential."""
        from tagfield.influence import influence

        return influence(self.db, top, self.reporter)

    @plain_errors()
    def status(self) -> dict[str, Any]:
        """What `status --json` prints."""
        from tagfield.status import status

        return status(self.db)

    @plain_errors()
    def snapshot(self, path: PathLike) -> None:
        """Copy the store as it stands, even during a crawl."""
        from tagfield.db.snapshot import snapshot

        snapshot(self.db, Path(path))

    @plain_errors()
    def forget(self, user: str) -> dict[str, int]:
        """Remove a user for good, and return how many rows each table lost."""
        from tagfield.forget import forget

        return forget(self.db, user, self.reporter)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
