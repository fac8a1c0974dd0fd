"""Scorers that users write in Python."""

import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from tagfield.config.methods import Scoring
from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, spanned
from tagfield.core.errors import SettingsError
from tagfield.etl.index.counting import ANY_TAG
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.rankings import Rankings, ranked_one_by_one


class Photo(NamedTuple):
    user: str
    time: int
    tags: list[str]


class Context:
    """The photos that a scorer may draw on for a query."""

    def __init__(self, counts: ContextCounts, photo_set: int, numbers: dict[str, int]) -> None:
        """`numbers` gains each tag that is handed out, which spares a search when it comes back."""
        self._counts, self._corpus = counts, counts.model.corpus
        self._set, self._numbers = photo_set, numbers

    def occurrences(self) -> dict[str, int]:
        """The number of photos with each tag."""
        return self._occurrences.copy()

    def cooccurrences(self, tag: str) -> dict[str, int]:
        """For each tag, `tag` included, the number of photos that have both it and `tag`."""
        return self._row(self._corpus.tags.find(tag))

    def photos(self) -> Iterator[Photo]:
        sets, corpus = self._counts.sets, self._corpus
        ranges = slice(*sets.offsets[self._set : self._set + 2])
        for photo in spanned(sets.starts[ranges], sets.stops[ranges] - sets.starts[ranges]):
            tags = corpus.tags.texts(corpus.photo_tags[photo].tolist())
            yield Photo(corpus.users[corpus.owners[photo]], int(corpus.times[photo]), tags)

    @cached_property
    def _occurrences(self) -> dict[str, int]:
        return self._row(ANY_TAG)

    def _row(self, tag: int) -> dict[str, int]:
        rows, _ = self._counts.count(np.array([tag], np.int32), np.array([self._set]))
        numbers = rows.tags.tolist()
        texts = self._corpus.tags.texts(numbers)
        self._numbers.update(zip(texts, numbers, strict=True))
        return dict(zip(texts, rows.counts.tolist(), strict=True))


def plugged_in(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Call `scorer(context, query)` for each query, and rank the known tags that it scores."""
    scorer = method.scorer if callable(method.scorer) else _imported(method.scorer)
    tags, name = context.model.corpus.tags, method.described()["scorer"]
    numbers: dict[str, int] = {}

    @lru_cache(1)  # one user's queries come together, and everyone shares the collective context
    def photos_of(photo_set: int) -> Context:
        return Context(context, photo_set, numbers)

    def candidates() -> Iterator[tuple[Array, Array]]:
        for photo_set, query in zip(context.set_of_query, context.queries.texts, strict=True):
            try:
                scores = scorer(photos_of(photo_set), query)
            except Exception as error:
                raise SettingsError(f"the scorer {name} failed: {error!r}") from error
            if not _are_scores(scores):
                raise SettingsError(f"the scorer {name} must return {{tag: finite score}}")
            found = [numbers[tag] if tag in numbers else tags.find(tag) for tag in scores]
            yield np.array(found), np.array([*scores.values()])

    return ranked_one_by_one(candidates(), context.queries.given, len(tags), limit)


def _are_scores(scores: object) -> bool:
    return isinstance(scores, Mapping) and all(
        isinstance(tag, str) and hasattr(score, "__float__") and math.isfinite(score)
        for tag, score in scores.items()
    )


def _imported(name: str) -> Callable[[Context, Query], Mapping[str, float]]:
    try:
        scorer: Callable[[Context, Query], Mapping[str, float]] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(f"cannot load the scorer {name}: {error}; check PYTHONPATH") from None
    return scorer
