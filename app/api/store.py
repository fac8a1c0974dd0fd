"""The Python API. Each method imports its job late, so quick commands start quickly."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tagfield.core.errors import StoreError, as_path, check_type
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.database import Database

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from tagfield.api.influence import Influence
    from tagfield.api.recommending import RecommendService, Suggestion
    from tagfield.config.methods import Methods
    from tagfield.config.recommend import Query
    from tagfield.crawler.run import CrawlSummary
    from tagfield.etl.importing import ImportSummary
    from tagfield.evaluation.result import Evaluation

PathLike = str | os.PathLike[str]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Give failures of the disk and of SQLite the project's base exception."""
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise StoreError(f"the store cannot be used: {error}") from error
    except sqlite3.Error as error:
        raise StoreError(f"the store failed: {error}; check the disk, then run it again") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        named = f"cannot use {error.filename}: {error.strerror}; check the path and its rights"
        raise StoreError(named if error.filename else str(error)) from error


def open(path: PathLike, *, create: bool = False, reporter: Reporter = SILENT) -> Store:
    """Open the store at `path`. Nothing is printed unless `reporter` prints it."""
    check_type(reporter, Reporter, "a tagfield.Reporter")
    with plain_errors():
        return Store(Database(as_path(path), create=create), reporter)


class Store:
    """One SQLite store. Keyword `settings` are the command's flags, with underscores."""

    def __init__(self, db: Database, reporter: Reporter = SILENT) -> None:
        self.db = db
        self.reporter = reporter

    @cached_property
    def methods(self) -> Methods:
        from tagfield.config.methods import Methods

        return Methods()

    @cached_property
    def recommender(self) -> RecommendService:
        from tagfield.api.recommending import RecommendService

        return RecommendService(self.db, self.methods, self.reporter)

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

        files = [as_path(path) for path in paths]
        return import_files(self.db, files, ImportSettings.of(**settings), self.reporter)

    @plain_errors()
    def export(self, folder: PathLike, **settings: Any) -> list[Path]:
        """Write the tables, the graph or a split into `folder`, and return the files."""
        from tagfield.config.export import ExportSettings
        from tagfield.export.exporting import export

        return export(self.db, as_path(folder), ExportSettings.of(**settings), self.reporter)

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
    def build(self, **settings: Any) -> dict[str, str]:
        """Run the stages whose inputs have changed, and return what became of each."""
        from tagfield.config.build import BuildSettings
        from tagfield.pipeline.build import build

        return build(self.db, BuildSettings.of(**settings), self.reporter)

    @plain_errors()
    def influence(self, top: int | None = None, **settings: Any) -> Influence:
        """The chosen σ, its entropy, and the `top` users by topological potential."""
        from tagfield.api.influence import influence

        check_type(top, Integral | None, "a whole number as top")
        return influence(self.db, top, settings, self.reporter)

    def define(self, name: str, **method: Any) -> None:
        """Add a method, with the keys of a `[methods.NAME]` table. `scorer` may be a function."""
        self.methods.define(name, method)

    def recommend(
        self,
        tags: str | Iterable[str] = (),
        *,
        user: str | None = None,
        title: str | None = None,
        time: int | str | date | None = None,
        **settings: Any,
    ) -> list[Suggestion]:
        """Tags for one photo, best first. The settings are `method`, `k` and `explain`."""
        given = (tags,) if isinstance(tags, str | bytes) else tags
        query = {"tags": given, "user": user, "title": title, "time": time}
        return next(self.recommend_many([query], **settings))

    @plain_errors()
    def recommend_many(
        self, queries: Iterable[Mapping[str, Any] | Query], **settings: Any
    ) -> Iterator[list[Suggestion]]:
        """An answer for each query, in order and as they are needed, using every core."""
        from tagfield.config.recommend import AnswerSettings, Query

        check_type(queries, Iterable, "an iterable of queries")
        checked = (q if isinstance(q, Query) else Query.model_validate(q) for q in queries)
        return self.recommender.answer(checked, AnswerSettings.of(**settings))

    @plain_errors()
    def evaluate(self, **settings: Any) -> Evaluation:
        """Score methods on held-out photos, and keep the result in the store."""
        from tagfield.config.evaluate import EvaluateSettings
        from tagfield.pipeline.evaluating import evaluate

        return evaluate(self.db, self.methods, EvaluateSettings.of(**settings), self.reporter)

    @plain_errors()
    def results(self) -> list[Evaluation]:
        """Every past evaluation, oldest first."""
        from tagfield.pipeline.results import past_evaluations

        return past_evaluations(self.db)

    @plain_errors()
    def compare(self, *evaluations: int, baseline: str | None = None) -> Evaluation:
        """Past evaluations in one table, with paired tests if they share a split."""
        from tagfield.pipeline.results import compare

        for evaluation in evaluations:
            check_type(evaluation, Integral, "an evaluation's id")
        check_type(baseline, str | None, "ID:METHOD as the baseline")
        return compare(self.db, [*map(int, evaluations)], baseline)

    @plain_errors()
    def report(self, path: PathLike, **settings: Any) -> Path:
        """Write one self-contained HTML page about the data and the results."""
        from tagfield.config.report import ReportSettings
        from tagfield.report import write_report

        return write_report(self.db, as_path(path), ReportSettings.of(**settings), self.reporter)

    @plain_errors()
    def status(self) -> dict[str, Any]:
        """What `status --json` prints."""
        from tagfield.api.status import status

        return status(self.db)

    @plain_errors()
    def snapshot(self, path: PathLike) -> None:
        """Copy the store as it stands, even during a crawl."""
        from tagfield.db.snapshot import snapshot

        snapshot(self.db, as_path(path))

    @plain_errors()
    def forget(self, user: str) -> dict[str, int]:
        """Remove a user for good, and return how many rows each table lost."""
        from tagfield.api.forget import forget

        check_type(user, str, "a user's id as text")
        return forget(self.db, user, self.reporter)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
