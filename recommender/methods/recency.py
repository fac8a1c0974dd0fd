"""Methods that rank the user's own tags by when they were used, before the query's time."""

from typing import Literal

import numpy as np
from pydantic import Field

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array
from tagfield.recommender.history import span_of
from tagfield.recommender.kernels import KEEP_FIRST
from tagfield.recommender.methods.scorers import ContextScorer
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings

NEWEST_PHOTOS = 500


class PersonalSettings(ContextSettings):
    context: Literal["personal"] = "personal"


class Recent(ContextScorer):
    """Hu's PT. A tag of the newest photo scores 1, of the one before 1/2, and so on."""

    settings: PersonalSettings
    reads = ("time",)

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        def scored(row: int) -> tuple[Array, Array]:
            tags, _ = queries.own_photos(row)
            if len(tags) > NEWEST_PHOTOS:  # older ones matter only if these cannot fill the list
                newest = span_of(tags, len(tags) - NEWEST_PHOTOS, len(tags))
                found = queries.completes(row, np.unique(newest.values)).sum()
                tags = newest if found >= k + len(queries.given[row]) else tags
            return tags.values[::-1], (1 / np.arange(1, len(tags) + 1)).repeat(tags.lengths[::-1])

        return queries.rank_each(map(scored, range(len(queries))), k, rule=KEEP_FIRST)


class BaseLevelSettings(PersonalSettings):
    decay: float = Field(0.5, ge=0, le=10)


class BaseLevel(ContextScorer):
    """Kowald et al.'s base-level learning: ln Σ (age + 1)^−decay over the user's uses of a tag."""

    settings: BaseLevelSettings
    reads = ("time",)

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        def scored(row: int) -> tuple[Array, Array]:
            tags, times = queries.own_photos(row)
            ages = queries.times[row] - times + 1.0
            return tags.values, (1 / ages**self.settings.decay).repeat(tags.lengths)

        return queries.rank_each(map(scored, range(len(queries))), k, as_log=True)
