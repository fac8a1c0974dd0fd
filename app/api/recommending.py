"""Answering queries from the last finished build, and from the photos stored since."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import BuildState, build_state, finished_stages
from tagfield.pipeline.fresh import FreshPhotos
from tagfield.pipeline.models import built_models
from tagfield.recommender.history import Uploads
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.labels import labels
from tagfield.recommender.query_batch import BATCH_SIZE, QueryBatch
from tagfield.recommender.registry import Methods
from tagfield.recommender.training_data import TrainingData


class Suggestion(NamedTuple):
    """A suggested tag.

    Attributes:
        tag: Its clean form.
        score: Higher is better.
        reasons: Where it came from, if `explain` was asked for.
        label: As the user usually spells it, or else as most photos do.
    """

    tag: str
    score: float
    reasons: tuple[Reason, ...]
    label: str

    def as_json(self) -> dict[str, Any]:
        explained = {"reasons": [vars(reason) for reason in self.reasons]} if self.reasons else {}
        return {"tag": self.tag, "label": self.label, "score": self.score, **explained}


def suggestions(
    model: Recommender, queries: QueryBatch, settings: AnswerSettings
) -> list[list[Suggestion]]:
    tags, scores = model.rank(queries, settings.k)
    rows, _ = listed = (tags >= 0).nonzero()
    numbers = tags[listed].tolist()
    reasons: list[tuple[Reason, ...]] = [()] * len(numbers)
    ends = rows.searchsorted(np.arange(len(queries) + 1)).tolist()
    places = [slice(*pair) for pair in pairwise(ends)]
    if settings.explain:
        for row, place in enumerate(places):
            ranks = {tag: rank for rank, tag in enumerate(numbers[place], 1)}
            reasons[place] = map(tuple, model.explain(queries, row, ranks))
    texts = queries.tags.texts(numbers)
    spelled = labels(model.data, queries, rows, tags[listed], texts)
    found = [
        *map(Suggestion._make, zip(texts, scores[listed].tolist(), reasons, spelled, strict=True))
    ]
    return [found[place] for place in places]


def suggest(model: Any, methods: Any, queries: Any, settings: Any) -> Any:  # until its callers move
    from tagfield.recommender.batch import _models

    return suggestions(
        _models(model, methods)[settings.method], QueryBatch.of(model, queries), settings
    )


def load_model(db: Database) -> TrainingData:  # until its callers move
    return built_models(db, Methods()).data


class RecommendService:
    """Keeps the newest build mapped, and says once what a user should know about it.

    Any thread may call it. While the store is unchanged, a query runs no SQL.
    """

    def __init__(self, db: Database, methods: Methods, reporter: Reporter) -> None:
        self.db, self.methods, self.reporter = db, methods, reporter
        self._lock = threading.RLock()  # for `db`, and for what is known of the store
        self._fingerprint = object()
        self._state: BuildState | None = None
        self._said: set[str] = set()

    def data(self) -> TrainingData:
        """The newest build. It is the same object until there is a newer one."""
        with self._lock:
            if (fingerprint := self.db.fingerprint()) != self._fingerprint:
                with self.db.session():
                    self._catch_up()
                self._fingerprint = fingerprint
            return self._models.data

    def _catch_up(self) -> None:
        if (state := build_state(self.db)) == self._state:
            return
        if self._state is None or state.folders != self._state.folders:
            self._models, self._said = built_models(self.db, self.methods, self.reporter), set()
            self._fresh = FreshPhotos(self.db, self._models.data)
        self._fresh.catch_up()
        self._state, records = state, finished_stages(self.db)
        used = [records[name] for name in ("cooccurrence", "influence") if name in records]
        if any(record.is_stale(self.db) for record in used):
            self._say(
                "The store has changed since the last build. A user's own new photos count "
                "already; `build` takes in the rest."
            )

    def model(self, name: str | None = None) -> Any:
        """A method on the newest build. One that trains is fitted when first wanted, and kept."""
        data = self.data()
        if name is None:  # until its callers move
            return data
        model = self._models[name]
        if name not in self._said:
            self._said.add(name)
            if model.untrained and model.state is None:
                self._say(
                    f"{name} is not trained (too few photos, or `build` has not run its "
                    f"{model.build_stage} stage), so it answers with {model.untrained}."
                )
            elif missing := model.lacks():
                self._say(f"{name}: this build has {' and '.join(missing)}.")
        return model

    def suggest(self, queries: Sequence[Query], settings: AnswerSettings) -> list[list[Suggestion]]:
        """Answer one batch."""
        return self._answered(self._prepared(queries, settings), settings)

    def answer(
        self, queries: Iterable[Query], settings: AnswerSettings
    ) -> Iterator[list[Suggestion]]:
        """Answer any number of queries, in order and as they are needed, on every core."""
        self.model(settings.method)  # a wrong method is refused before the first query is read
        batches = (self._prepared(b, settings) for b in batched(queries, BATCH_SIZE, strict=False))
        first_two = list(islice(batches, 2))
        run = in_threads if len(first_two) > 1 else map
        answers = run(lambda batch: self._answered(batch, settings), chain(first_two, batches))
        return chain.from_iterable(answers)

    def labels(self, user: str | None, tags: Sequence[str]) -> list[str]:
        """How a user would spell some clean tags."""
        with self._lock:
            data, queries = self.data(), [Query(user=user, tags=tuple(tags))]
            batch = QueryBatch.of(data, queries, self._fresh.of(queries))
        numbers = np.array([*map(batch.tags.find, tags)], np.int32)
        known = np.flatnonzero(numbers >= 0)
        texts = [tags[place] for place in known.tolist()]
        spelled = labels(data, batch, np.zeros_like(known), numbers[known], texts)
        found = dict(zip(texts, spelled, strict=True))
        return [found.get(tag, tag) for tag in tags]

    def _prepared(
        self, queries: Sequence[Query], settings: AnswerSettings
    ) -> tuple[Recommender, Sequence[Query], dict[str, Uploads]]:
        """The part of the work that reads the store."""
        while True:
            model = self.model(settings.method)  # unlocked, as a fit must not hold up others
            with self._lock:
                if model.data is self._fresh.data:
                    return model, queries, self._fresh.of(queries)

    def _answered(
        self,
        prepared: tuple[Recommender, Sequence[Query], dict[str, Uploads]],
        settings: AnswerSettings,
    ) -> list[list[Suggestion]]:
        model, queries, uploads = prepared
        return suggestions(model, QueryBatch.of(model.data, queries, uploads), settings)

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.reporter.note(message)
