"""Answering queries from the last finished build, and from the photos stored since."""

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import BuildState, build_state, finished_stages
from tagfield.pipeline.fresh import FreshPhotos
from tagfield.pipeline.models import built_models
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.labels import labels
from tagfield.recommender.models import Models
from tagfield.recommender.query_batch import QueryBatch, in_batches
from tagfield.recommender.registry import Methods
from tagfield.recommender.training_data import TrainingData

STALE = (
    "The store has changed since the last build. A user's own new photos count already; "
    "`build` takes in the rest."
)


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
        """As `recommend --json` prints it."""
        explained = {"reasons": [vars(reason) for reason in self.reasons]} if self.reasons else {}
        return {"tag": self.tag, "label": self.label, "score": self.score, **explained}


def suggestions(
    model: Recommender, queries: QueryBatch, settings: AnswerSettings
) -> list[list[Suggestion]]:
    tags, scores = model.rank(queries, settings.k)
    is_wanted = tags >= 0
    if settings.min_score is not None:
        is_wanted &= scores >= settings.min_score
    rows, _ = listed = is_wanted.nonzero()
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


class _Build(NamedTuple):
    models: Models
    fresh: FreshPhotos
    notes: set[str]  # said already


class RecommendService:
    """Keeps the newest build mapped, and says once what a user should know about it.

    Any thread may call it. While the store is unchanged, a query runs no SQL.
    """

    def __init__(self, db: Database, methods: Methods, reporter: Reporter) -> None:
        self.db, self.methods, self.reporter = db, methods, reporter
        self._lock = threading.RLock()  # for `db`, and for what is known of the store
        self._fingerprint = object()
        self._state = BuildState(None, -1)
        self._build: _Build | None = None

    def data(self) -> TrainingData:
        """The newest build. It is the same object until there is a newer one."""
        return self._newest().models.data

    def model(self, name: str) -> Recommender:
        """A method on the newest build. One that trains is fitted when first wanted, and kept."""
        return self._model(self._newest(), name)

    def batch(self, queries: Sequence[Query]) -> QueryBatch:
        """The queries as methods see them."""
        return self._batch(self._newest(), queries)

    def suggest(self, queries: Sequence[Query], settings: AnswerSettings) -> list[list[Suggestion]]:
        """Answer some queries in this thread."""
        return [answer for part in in_batches(queries) for answer in self._job(part, settings)()]

    def answer(
        self, queries: Iterable[Query], settings: AnswerSettings
    ) -> Iterator[list[Suggestion]]:
        """Answer any number of queries, in order and as they are needed, on every core."""
        jobs = (self._job(part, settings) for part in in_batches(queries))
        first_two = list(islice(jobs, 2))
        if not first_two:
            self.model(settings.method)  # a wrong method is refused all the same
        run = in_threads if len(first_two) > 1 else map
        return chain.from_iterable(run(operator.call, chain(first_two, jobs)))

    def labels(self, user: str | None, tags: Sequence[str]) -> list[str]:
        """How a user would spell some clean tags."""
        build = self._newest()
        batch = self._batch(build, [Query(user=user, tags=tuple(tags))])
        given, texts = batch.given, list(batch.records[0].tags)
        spelled = labels(build.models.data, batch, given.rows, given.values, texts)
        found = dict(zip(texts, spelled, strict=True))
        return [found.get(tag, tag) for tag in tags]

    def _job(
        self, queries: Sequence[Query], settings: AnswerSettings
    ) -> Callable[[], list[list[Suggestion]]]:
        """Read the store now, and return the rest of the work, which needs no connection."""
        build = self._newest()
        model = self._model(build, settings.method)
        return partial(suggestions, model, self._batch(build, queries), settings)

    def _batch(self, build: _Build, queries: Sequence[Query]) -> QueryBatch:
        with self._lock:
            uploads = build.fresh.of(queries)
        return QueryBatch.of(build.models.data, queries, uploads)

    def _newest(self) -> _Build:
        with self._lock:
            if (fingerprint := self.db.fingerprint()) != self._fingerprint or not self._build:
                with self.db.session():
                    self._build = self._caught_up()
                self._fingerprint = fingerprint
            return self._build

    def _caught_up(self) -> _Build:
        state = build_state(self.db)
        if self._build and state == self._state:
            return self._build
        if not self._build or state.folders != self._state.folders:
            self._build = None  # also if there is no index now, as after `forget`
            models = built_models(self.db, self.methods, self.reporter)
            self._build = _Build(models, FreshPhotos(self.db, models.data), set())
        self._build.fresh.catch_up()
        self._state, records = state, finished_stages(self.db)
        used = [records[name] for name in ("cooccurrence", "influence") if name in records]
        if any(record.is_stale(self.db) for record in used):
            self._say(self._build, STALE)
        return self._build

    def _model(self, build: _Build, name: str) -> Recommender:
        model = build.models[name]  # without the lock, so that a fit holds up no other method
        if name not in build.notes:
            build.notes.add(name)
            missing: list[str] = []
            for part in (build.models[part] for part in self.methods.tree(name)):
                if part.untrained and part.state is None:
                    self._say(
                        build,
                        f"{part.name} is not trained (too few photos, or `build` has not run its "
                        f"{part.build_stage} stage), so it answers with {part.untrained}.",
                    )
                elif not part.parts:
                    missing += part.lacks()
            if missing:
                self._say(build, f"{name}: this build has {' and '.join(dict.fromkeys(missing))}.")
        return model

    def _say(self, build: _Build, message: str) -> None:
        if message not in build.notes:
            build.notes.add(message)
            self.reporter.note(message)
