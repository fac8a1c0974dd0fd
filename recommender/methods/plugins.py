"""Scorers that users write in Python, which deal in tags as text."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import create_model

from tagfield.config.methods import ContextSettings
from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, spanned
from tagfield.core.errors import SettingsError
from tagfield.etl.index.counting import ANY_TAG
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.methods.scorers import ContextScorer
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings


class TaggedPhoto(NamedTuple):
    user: str | None
    time: int
    tags: list[str]


class Context:
    """The photos that a scorer may draw on for a query."""

    def __init__(self, counts: ContextCounts, photo_set: int, user: str | None = None) -> None:
        self._counts, self._set, self._user = counts, photo_set, user

    def occurrences(self) -> dict[str, int]:
        """The number of photos with each tag."""
        return self._occurrences.copy()

    def cooccurrences(self, tag: str) -> dict[str, int]:
        """For each tag, `tag` included, the number of photos that have both it and `tag`."""
        return self._row(self._counts.tags.find(tag))

    def photos(self) -> Iterator[TaggedPhoto]:
        """Each photo's `user`, `time` and `tags`."""
        counts, corpus, own = self._counts, self._counts.data.corpus, self._set
        sets, ranges = counts.sets, slice(*counts.sets.offsets[own : own + 2])
        for photo in spanned(sets.starts[ranges], sets.stops[ranges] - sets.starts[ranges]):
            tags = corpus.tags.texts(corpus.photo_tags[photo].tolist())
            yield TaggedPhoto(corpus.users[corpus.owners[photo]], int(corpus.times[photo]), tags)
        if history := counts.history:
            for photo in history.photos(own):
                tags = counts.tags.texts(history.photo_tags[photo].tolist())
                yield TaggedPhoto(self._user, int(history.times[photo]), tags)

    @cached_property
    def _occurrences(self) -> dict[str, int]:
        return self._row(ANY_TAG)

    def _row(self, tag: int) -> dict[str, int]:
        rows, _ = self._counts.count(np.array([tag], np.int32), np.array([self._set]))
        texts = self._counts.tags.texts(rows.tags.tolist())
        return dict(zip(texts, rows.counts.tolist(), strict=True))


class Scorer(ContextScorer):
    """The base of a method that deals in tags as text: implement `score`, and maybe `fit`."""

    def score(self, context: Context, query: Query) -> Mapping[str, float]:
        """A score for each candidate tag. Several threads may call it at once."""
        raise NotImplementedError

    def training_photos(self) -> Context:
        """Everyone's photos, for `fit`."""
        batch = QueryBatch.of(self.data, [Query()])
        return Context(ContextCounts(self.data, ContextSettings(), batch), 0)

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        counts = self.counts(queries)

        @lru_cache(
            1
        )  # one user's queries come together, and everyone shares the collective context
        def context(photo_set: int, user: str | None) -> Context:
            return Context(counts, photo_set, user)

        def scored(row: int) -> tuple[Array, Array]:
            query = queries.records[row]
            user = query.user if counts.history else None
            try:
                scores = self.score(context(counts.set_of_query[row], user), query)
            except Exception as error:
                raise SettingsError(f"the scorer of {self.name} failed: {error!r}") from error
            if not _are_scores(scores):
                raise SettingsError(f"the scorer of {self.name} must return {{tag: finite score}}")
            tags = np.array([*map(queries.tags.find, scores)], np.int32)
            if (is_new := tags >= queries.tags.first_new).any():  # only from its own history
                own = queries.history.photo_tags.take(queries.history.photos(row)).values
                tags[is_new & ~np.isin(tags, own)] = -1
            return tags, np.array([*scores.values()])

        return queries.rank_each(map(scored, range(len(queries))), k)


def scorer_class(function: Callable[..., Mapping[str, float]]) -> type[Scorer]:
    """Wrap `function(context, query, ...)`. Its further parameters become the method's settings."""
    fields: dict[str, Any] = {
        name: (_type_like(parameter.default), parameter.default)
        for name, parameter in [*inspect.signature(function).parameters.items()][2:]
        if parameter.default is not parameter.empty
    }
    model = create_model("ScorerSettings", __base__=ContextSettings, **fields)

    class FunctionScorer(Scorer):
        settings: model
        wrapped = staticmethod(function)

        def score(self, context: Context, query: Query) -> Mapping[str, float]:
            return function(context, query, **{key: getattr(self.settings, key) for key in fields})

    return FunctionScorer


def _type_like(default: object) -> Any:
    """So that a value typed as a flag arrives as a number."""
    if isinstance(default, bool | float | str):
        return type(default)
    return int | float if isinstance(default, int) else Any


def _are_scores(scores: object) -> bool:
    return isinstance(scores, Mapping) and all(
        isinstance(tag, str) and hasattr(score, "__float__") and math.isfinite(score)
        for tag, score in scores.items()
    )
