"""The Python API. Its imports are lazy, so that quick commands start quickly."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, wraps
from numbers import Integral
from pathlib import Path
from typing import Any, Self, Unpack, cast

lazy import networkx as nx
lazy import pandas as pd

from tagfield.core.errors import StoreError, TagfieldError, as_path, check_type
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.database import Database
from tagfield.db.index_files import tighten_permissions
lazy from tagfield.api.erasing import erase_if_due
lazy from tagfield.api.forget import forget
lazy from tagfield.api.influence import Influence, influence
lazy from tagfield.api.keywords import (
    AnswerKeywords,
    BuildKeywords,
    CrawlKeywords,
    EvaluateKeywords,
    ExportKeywords,
    ImportKeywords,
    InfluenceKeywords,
    MethodKeywords,
    PathLike,
    RecommendKeywords,
    ReportKeywords,
    UntaggedKeywords,
)
lazy from tagfield.api.recommending import RecommendService, Suggestion
lazy from tagfield.api.status import status
lazy from tagfield.api.untagged import PhotoSuggestions, recommend_untagged
lazy from tagfield.config.build import BuildSettings
lazy from tagfield.config.crawl import CrawlSettings
lazy from tagfield.config.evaluate import EvaluateSettings, MetricSettings
lazy from tagfield.config.export import ExportSettings
lazy from tagfield.config.files import ImportSettings
lazy from tagfield.config.recommend import AnswerSettings, Query, UntaggedSettings
lazy from tagfield.config.report import ReportSettings
lazy from tagfield.crawler.run import CrawlSummary, crawl
lazy from tagfield.db.snapshot import snapshot
lazy from tagfield.etl.graph import contact_graph
lazy from tagfield.etl.importing import ImportSummary, import_files
lazy from tagfield.etl.tables import load_table
lazy from tagfield.evaluation.result import Evaluation
lazy from tagfield.export.exporting import export
lazy from tagfield.export.split_export import export_split
lazy from tagfield.pipeline.build import build
lazy from tagfield.pipeline.evaluating import evaluate
lazy from tagfield.pipeline.results import compare, past_evaluation, past_evaluations
lazy from tagfield.recommender.registry import Methods
lazy from tagfield.report import write_report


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


def _with_plain_errors[Item](items: Iterable[Item]) -> Iterator[Item]:
    with plain_errors():
        yield from items


def _id(evaluation: int) -> int:
    check_type(evaluation, Integral, "an evaluation's id")
    return int(evaluation)


def open(path: PathLike, *, create: bool = False, reporter: Reporter = SILENT) -> Store:
    """Open a store, and upgrade it if an earlier release wrote it.

    Args:
        path: The SQLite file.
        create: Make an empty store if there is none.
        reporter: Hears notes and progress. Without one, nothing is printed.
    """
    check_type(reporter, Reporter, "a tagfield.Reporter")
    with plain_errors():
        db = Database(as_path(path), create=create, reporter=reporter)
        with db.session():
            tighten_permissions(db)
    return Store(db, reporter)


class Store:
    """One SQLite store, from `tagfield.open`, for one thread at a time.

    Keyword `settings` are the flags of the command of the same name, with underscores. The file
    is open only during a call. Every error is a `TagfieldError`.
    """

    def __init__(self, db: Database, reporter: Reporter = SILENT) -> None:
        self.db = db
        self.reporter = reporter

    @cached_property
    def methods(self) -> Methods:
        """Every method by name: the built-in ones, and those from `define`."""
        return Methods()

    @cached_property
    def recommender(self) -> RecommendService:
        return RecommendService(self.db, self.methods, self.reporter)

    @_connected
    def crawl(self, **settings: Unpack[CrawlKeywords]) -> CrawlSummary:
        """Crawl Flickr from seed users or by a search, or go on with the store's crawl.

        The key comes from FLICKR_API_KEY and FLICKR_API_SECRET. It is safe to stop at any point.

        Args:
            settings: A new crawl needs a `seed` or a `search_...`. The store remembers those,
                and its hops, dates and caps.
        """
        checked = CrawlSettings.of(**settings)
        with self._upkeep():
            return crawl(self.db, checked, self.reporter)

    def import_files(self, *paths: PathLike, **settings: Unpack[ImportKeywords]) -> ImportSummary:
        """Add photos, contacts, memberships or pools from files, all or nothing.

        Args:
            paths: Files, archives or folders.
            settings: How to read them, such as `column={"tags": "keywords"}`.
        """
        return self.import_data(*map(as_path, paths), **settings)

    @_connected
    def import_data(self, *tables: Any, **settings: Unpack[ImportKeywords]) -> ImportSummary:
        """Like `import_files`, for data in memory.

        Args:
            tables: DataFrames, Arrow tables, iterables of dicts or networkx graphs.
            settings: How to read them, such as `format="contacts"`.
        """
        checked = ImportSettings.of(**settings)
        with self._upkeep():
            return import_files(self.db, list(tables), checked, self.reporter)

    @_connected
    def export(self, folder: PathLike, **settings: Unpack[ExportKeywords]) -> list[Path]:
        """Write the tables, the graph or a split, with a data sheet, and return the files.

        Args:
            folder: Where they go. It is made if need be.
            settings: What to write, such as `format="parquet"` or `pseudonymous=True`.
        """
        checked = ExportSettings.of(**settings)
        write = export_split if checked.split else export
        return write(self.db, as_path(folder), checked, self.reporter)

    @_connected
    def table(self, name: str) -> pd.DataFrame:
        """The whole table or view `name`, such as "photos", "contacts" or "cooccurrence"."""
        return load_table(self.db, name)

    @_connected
    def graph(self, *, directed: bool = False) -> nx.Graph:
        """The contact graph, with each user's `hop` and, once built, `potential`.

        Args:
            directed: Give a `DiGraph`, whose edges run from follower to followed.
        """
        return contact_graph(self.db, directed=directed)

    @_connected
    def build(self, **settings: Unpack[BuildKeywords]) -> dict[str, str]:
        """Run the stages whose inputs have changed, and return what became of each.

        Args:
            settings: Such as `only="tags"` or `min_users=2`. Those that shape the result are
                kept for later builds.
        """
        checked = BuildSettings.of(**settings)
        with self._upkeep():
            return build(self.db, checked, self.reporter)

    @_connected
    def influence(self, top: int | None = None, **settings: Unpack[InfluenceKeywords]) -> Influence:
        """Users by topological potential, φ(i) = (1/n) Σ_j m_j k(D(j, i)).

        Args:
            top: How many users to list, highest first. All by default.
            settings: The kernel k and its width σ, the distance D and the masses m. If they
                differ from the last build's, or the graph has changed, the stage runs first.
        """
        check_type(top, Integral | None, "a whole number as top")
        return influence(self.db, top, dict(settings), self.reporter)

    def define(self, name: str, **method: Unpack[MethodKeywords]) -> None:
        """Add a method for this `Store` object to recommend and evaluate with.

        Args:
            name: What `method=` will call it.
            method: The keys of a `[methods.NAME]` table: a `scorer` and its own settings, or a
                `fusion` and its `parts`. A scorer is a name, a function or a `Recommender` class.
        """
        self.methods.define(name, method)

    def recommend(
        self, tags: str | Iterable[str] = (), **settings: Unpack[RecommendKeywords]
    ) -> list[Suggestion]:
        """Suggest tags for one photo, best first.

        Args:
            tags: The tags that it has already. One text is one tag.
            settings: What else is known of it, as in a `Query`, and the `method`, the most
                suggestions `k`, and whether to `explain` them.
        """
        rest: dict[str, Any] = dict(settings)
        query = {key: rest.pop(key) for key in settings if key in Query.model_fields}
        query["tags"] = (tags,) if isinstance(tags, str | bytes) else tags
        return next(self.recommend_many([query], **rest))

    def recommend_many(
        self,
        queries: Iterable[Mapping[str, Any] | Query],
        **settings: Unpack[AnswerKeywords],
    ) -> Iterator[list[Suggestion]]:
        """Yield an answer for each query, in order and as they are needed, using every core.

        Args:
            queries: Dicts with the keys of a `Query`. None and NaN count as left out.
            settings: As for `recommend`.
        """
        check_type(queries, Iterable, "an iterable of queries")
        checked = (q if isinstance(q, Query) else Query.model_validate(q) for q in queries)
        with plain_errors():
            answers = self.recommender.answer(checked, AnswerSettings.of(**settings))
        return _with_plain_errors(answers)

    @_connected
    def recommend_untagged(
        self, **settings: Unpack[UntaggedKeywords]
    ) -> Iterator[PhotoSuggestions]:
        """Yield each untagged photo's id, owner and suggestions, which come from its own fields.

        Args:
            settings: As for `recommend`. With a `user`, only their photos.
        """
        answers = recommend_untagged(self.recommender, UntaggedSettings.of(**settings))
        return _with_plain_errors(answers)

    @_connected
    def evaluate(self, **settings: Unpack[EvaluateKeywords]) -> Evaluation:
        """Score methods on held-out photos, and keep the result in the store.

        Args:
            settings: Above all the `protocol` or a stored `split`, and each `method`.
        """
        checked = EvaluateSettings.of(**settings)
        self.db.check_writable()
        return evaluate(self.db, self.methods, checked, self.reporter)

    @_connected
    def results(self, *, metric: str | Iterable[str] = ()) -> list[Evaluation]:
        """Every past evaluation, oldest first, each with any further `metric`, as in `result`."""
        return past_evaluations(self.db, MetricSettings.of(metric=metric).metric)

    @_connected
    def result(self, evaluation: int, *, metric: str | Iterable[str] = ()) -> Evaluation:
        """One past evaluation.

        Args:
            evaluation: Its id.
            metric: Further metrics, such as "ndcg@10". They come from the stored ranks.
        """
        return past_evaluation(self.db, _id(evaluation), MetricSettings.of(metric=metric).metric)

    @_connected
    def compare(
        self, *evaluations: int, baseline: str | None = None, metric: str | Iterable[str] = ()
    ) -> Evaluation:
        """Past evaluations in one table, with paired tests if they share a split.

        Args:
            evaluations: Their ids.
            baseline: The row to test against, as "ID:METHOD".
            metric: As in `result`.
        """
        check_type(baseline, str | None, "ID:METHOD as the baseline")
        metrics = MetricSettings.of(metric=metric).metric
        return compare(self.db, [*map(_id, evaluations)], baseline, metrics)

    @_connected
    def report(self, path: PathLike, **settings: Unpack[ReportKeywords]) -> Path:
        """Write one self-contained HTML page about the data and the results.

        Args:
            path: The page's file, which is returned.
            settings: Such as `pseudonymous=True`, or a folder for the `figures`.
        """
        return write_report(self.db, as_path(path), ReportSettings.of(**settings), self.reporter)

    @_connected
    def status(self) -> dict[str, Any]:
        """The store's size and the state of its crawl, build and schedule, as `status --json`."""
        return status(self.db)

    @_connected
    def snapshot(self, path: PathLike) -> None:
        """Copy the store as it stands, even during a crawl, into the new file `path`."""
        snapshot(self.db, as_path(path))

    @_connected
    def forget(self, user: str) -> dict[str, int]:
        """Remove a user for good, build again without them, and count each table's lost rows.

        Args:
            user: An id, a profile URL that holds one, or a stored screen name.
        """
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
