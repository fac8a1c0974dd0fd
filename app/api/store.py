"""The Python API. Its imports are lazy, so that quick commands start quickly."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from functools import cached_property, partial, wraps
from numbers import Integral
from pathlib import Path
from typing import Any, Self, cast

lazy import networkx as nx
lazy import pandas as pd

from tagfield.core.errors import StoreError, TagfieldError, as_path, check_type
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.database import Database
from tagfield.db.index_files import tighten_permissions
lazy from tagfield.api.erasing import erase_if_due
lazy from tagfield.api.forget import forget
lazy from tagfield.api.influence import Influence, influence
lazy from tagfield.api.recommending import RecommendService, Suggestion
lazy from tagfield.api.status import status
lazy from tagfield.config.build import BuildSettings
lazy from tagfield.config.crawl import CrawlSettings
lazy from tagfield.config.evaluate import EvaluateSettings
lazy from tagfield.config.export import ExportSettings
lazy from tagfield.config.files import ImportSettings
lazy from tagfield.config.methods import Methods
lazy from tagfield.config.recommend import AnswerSettings, Query
lazy from tagfield.config.report import ReportSettings
lazy from tagfield.crawler.run import CrawlSummary, crawl
lazy from tagfield.db.snapshot import snapshot
lazy from tagfield.etl.graph import contact_graph
lazy from tagfield.etl.importing import ImportSummary, import_files
lazy from tagfield.etl.tables import load_table
lazy from tagfield.evaluation.result import Evaluation
lazy from tagfield.export.exporting import export
lazy from tagfield.pipeline.build import build
lazy from tagfield.pipeline.evaluating import evaluate
lazy from tagfield.pipeline.results import compare, past_evaluations
lazy from tagfield.report import write_report

type PathLike = str | os.PathLike[str]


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


def _connected[Method: Callable[..., Any]](method: Method) -> Method:
    """Hold a connection for no longer than the call, and raise only the project's errors."""

    @wraps(method)
    def call(self: Store, /, *arguments: Any, **keywords: Any) -> Any:
        with plain_errors(), self.db.session():
            return method(self, *arguments, **keywords)

    return cast(Method, call)


def open(path: PathLike, *, create: bool = False, reporter: Reporter = SILENT) -> Store:
    """Open the store at `path`. Nothing is printed unless `reporter` prints it."""
    check_type(reporter, Reporter, "a tagfield.Reporter")
    with plain_errors():
        db = Database(as_path(path), create=create, reporter=reporter)
        with db.session():
            tighten_permissions(db)
    return Store(db, reporter)


class Store:
    """One SQLite store. Keyword `settings` are the command's flags, with underscores."""

    def __init__(self, db: Database, reporter: Reporter = SILENT) -> None:
        self.db = db
        self.reporter = reporter

    @cached_property
    def methods(self) -> Methods:
        return Methods()

    @cached_property
    def recommender(self) -> RecommendService:
        return RecommendService(self.db, self.methods, self.reporter)

    @_connected
    def crawl(self, **settings: Any) -> CrawlSummary:
        """Crawl Flickr from seed users, or go on with the crawl that the store holds."""
        with self._upkeep():
            return crawl(self.db, CrawlSettings.of(**settings), self.reporter)

    @_connected
    def import_files(self, *paths: PathLike, **settings: Any) -> ImportSummary:
        """Add photos, contacts, memberships or pools from files, all or nothing."""
        files = [as_path(path) for path in paths]
        with self._upkeep():
            return import_files(self.db, files, ImportSettings.of(**settings), self.reporter)

    @_connected
    def import_data(self, *tables: Any, **settings: Any) -> ImportSummary:
        """Add DataFrames, Arrow tables, iterables of dicts or networkx graphs, all or nothing."""
        with self._upkeep():
            return import_files(self.db, list(tables), ImportSettings.of(**settings), self.reporter)

    @_connected
    def export(self, folder: PathLike, **settings: Any) -> list[Path]:
        """Write the tables, the graph or a split into `folder`, and return the files."""
        return export(self.db, as_path(folder), ExportSettings.of(**settings), self.reporter)

    @_connected
    def table(self, name: str) -> pd.DataFrame:
        """A whole table, such as "photos", "contacts", "tags" or "cooccurrence"."""
        return load_table(self.db, name)

    @_connected
    def graph(self, *, directed: bool = False) -> nx.Graph:
        """The contact graph, with each user's `hop` and, once built, `potential`."""
        return contact_graph(self.db, directed=directed)

    @_connected
    def build(self, **settings: Any) -> dict[str, str]:
        """Run the stages whose inputs have changed, and return what became of each."""
        with self._upkeep():
            return build(self.db, BuildSettings.of(**settings), self.reporter)

    @_connected
    def influence(self, top: int | None = None, **settings: Any) -> Influence:
        """The chosen σ, its entropy, and the `top` users by topological potential."""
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

    @_connected
    def recommend_many(
        self, queries: Iterable[Mapping[str, Any] | Query], **settings: Any
    ) -> Iterator[list[Suggestion]]:
        """An answer for each query, in order and as they are needed, using every core."""
        check_type(queries, Iterable, "an iterable of queries")
        checked = (q if isinstance(q, Query) else Query.model_validate(q) for q in queries)
        answers = self.recommender.answer(checked, AnswerSettings.of(**settings))
        return iter(partial(self._next, answers), None)

    @_connected
    def _next[Item](self, items: Iterator[Item]) -> Item | None:
        return next(items, None)

    @_connected
    def evaluate(self, **settings: Any) -> Evaluation:
        """Score methods on held-out photos, and keep the result in the store."""
        return evaluate(self.db, self.methods, EvaluateSettings.of(**settings), self.reporter)

    @_connected
    def results(self) -> list[Evaluation]:
        """Every past evaluation, oldest first."""
        return past_evaluations(self.db)

    @_connected
    def compare(self, *evaluations: int, baseline: str | None = None) -> Evaluation:
        """Past evaluations in one table, with paired tests if they share a split."""
        for evaluation in evaluations:
            check_type(evaluation, Integral, "an evaluation's id")
        check_type(baseline, str | None, "ID:METHOD as the baseline")
        return compare(self.db, [*map(int, evaluations)], baseline)

    @_connected
    def report(self, path: PathLike, **settings: Any) -> Path:
        """Write one self-contained HTML page about the data and the results."""
        return write_report(self.db, as_path(path), ReportSettings.of(**settings), self.reporter)

    @_connected
    def status(self) -> dict[str, Any]:
        """What `status --json` prints."""
        return status(self.db)

    @_connected
    def snapshot(self, path: PathLike) -> None:
        """Copy the store as it stands, even during a crawl."""
        snapshot(self.db, as_path(path))

    @_connected
    def forget(self, user: str) -> dict[str, int]:
        """Remove a user for good, and return how many rows each table lost."""
        check_type(user, str, "a user's id as text")
        return forget(self.db, user, self.reporter)

    @contextmanager
    def _upkeep(self) -> Iterator[None]:
        """Around a job that changes the store: afterwards, erase what has been withdrawn."""
        self.db.check_writable()
        tighten_permissions(self.db)
        try:
            yield
        except TagfieldError:  # a crawl that fails may have removed photos first
            with suppress(TagfieldError):
                erase_if_due(self.db, self.reporter)
            raise
        erase_if_due(self.db, self.reporter)

    def close(self) -> None:
        """Release the index. The store cannot be used afterwards."""
        vars(self).pop("recommender", None)
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
