"""Answering queries from the last finished build."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from tagfield.config.methods import Methods
from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.arrays import load_arrays
from tagfield.core.compiled import in_threads
from tagfield.core.errors import DataError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import BuildState, build_state, finished_stages, last_build_settings
from tagfield.etl.index.build import Index
from tagfield.recommender.batch import BATCH_SIZE, Batch, lacks
from tagfield.recommender.learned import load_ranker
from tagfield.recommender.potential.field import PotentialField
from tagfield.recommender.queries import Queries
from tagfield.recommender.reasons import Reason, reasons
from tagfield.recommender.training_data import TrainingData


class Suggestion(NamedTuple):
    tag: str
    score: float
    reasons: tuple[Reason, ...] = ()

    def as_json(self) -> dict[str, Any]:
        explained = {"reasons": [vars(reason) for reason in self.reasons]} if self.reasons else {}
        return {"tag": self.tag, "score": self.score, **explained}


def load_model(db: Database) -> TrainingData:
    """Map the last finished build into memory."""
    records = finished_stages(db)
    usable = {name: record for name, record in records.items() if record.is_usable}
    try:
        influence = usable.get("influence")
        return TrainingData(
            load_arrays(Index, usable["cooccurrence"].folder),
            load_arrays(PotentialField, influence.folder) if influence else None,
            load_ranker(usable),
            last_build_settings(db).get("random_seed", 0),
        )
    except (KeyError, OSError, ValueError, EOFError) as error:
        if finished_stages(db) != records:  # a build replaced the files as we opened them
            return load_model(db)
        if "cooccurrence" not in usable:
            raise DataError(
                f"{db.path} has no index; run `tagfield build` on it, once it has tagged photos"
            ) from None
        raise DataError(f"the index is damaged: {error}; run `tagfield build --force`") from None


def suggest(
    model: TrainingData, methods: Methods, queries: list[Query], settings: AnswerSettings
) -> list[list[Suggestion]]:
    """Answer one batch. It touches no database, so any thread may call it."""
    batch = Batch(model, methods, Queries.of(model.corpus, queries))
    rankings = batch.rank(settings.method, settings.k)
    answers = []
    for query, (tags, scores) in enumerate(zip(*(part.tolist() for part in rankings), strict=True)):
        tags = tags[: tags.index(-1)] if tags[-1] < 0 else tags
        columns: list[Iterable[Any]] = [model.corpus.tags.texts(tags), scores]
        if settings.explain:
            columns.append(map(tuple, reasons(batch, settings.method, query, tags, settings.k)))
        answers.append(list(map(Suggestion, *columns, strict=False)))
    return answers


class RecommendService:
    """Keeps the last finished build mapped, and says once what a user should know about it."""

    def __init__(self, db: Database, methods: Methods, reporter: Reporter) -> None:
        self.db, self.methods, self.reporter = db, methods, reporter
        self._state: BuildState | None = None
        self._said: set[str] = set()

    def model(self) -> TrainingData:
        """The newest build. Checking for one costs microseconds."""
        if (state := build_state(self.db)) != self._state:
            if self._state is None or state.folders != self._state.folders:
                self._model, self._said = load_model(self.db), set()
            self._state, records = state, finished_stages(self.db)
            used = [records[name] for name in ("cooccurrence", "influence") if name in records]
            if not all(record.is_current(self.db) for record in used):
                self._say("The store has changed since the last build; `build` takes that in.")
        return self._model

    def answer(
        self, queries: Iterable[Query], settings: AnswerSettings
    ) -> Iterator[list[Suggestion]]:
        model = self.model()
        if settings.method not in self._said:
            self._check(model, settings.method)
        remaining = iter(queries)
        batches = iter(lambda: list(islice(remaining, BATCH_SIZE)), [])
        first_two = list(islice(batches, 2))
        run = in_threads if len(first_two) > 1 else map
        answers = run(
            lambda b: suggest(model, self.methods, b, settings), chain(first_two, batches)
        )
        return chain.from_iterable(answers)

    def _check(self, model: TrainingData, name: str) -> None:
        if missing := lacks(model, self.methods, name)[0]:
            self._say(f"{name}: this build has {' and '.join(missing)}.")
        if self.methods.needs_ranker(name) and model.ranker is None:
            self._say(
                "No ranker is trained (too few photos, or `build` has not run that stage), "
                "so `learned` answers with a fixed mixture."
            )
        self._said.add(name)

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.reporter.note(message)
