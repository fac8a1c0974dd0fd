"""Mixtures of how often, and how lately, the user and the item have had each tag.

The formulas are those of Kowald et al., *Refining Frequency-Based Tag Reuse Predictions* (2015).
n_u and n_r count the posts of the user and of the item with each tag, L divides by the sum and S
is the softmax.
"""

from functools import partial

import numpy as np
from pydantic import Field

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array
from tagfield.etl.index.counting import PhotoSets, count_rows
from tagfield.recommender.baselines.folksonomy import TagWeights, item_tags
from tagfield.recommender.interface import Recommender
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings


class MixtureSettings(MethodSettings):
    user_weight: float = Field(0.5, ge=0, le=1)  # β; the item has the rest


class ActivationSettings(MixtureSettings):
    decay: float = Field(0.5, ge=0, le=10)  # d


class Mixture(Recommender):
    """A method that scores one query at a time."""

    context, evidence = "personal", "the tags of the user and the item"
    inputs: tuple[str, ...] = ("user", "history", "item")

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        scores = (
            self.score(queries, row, item_tags(self.data, queries, row))
            for row in range(len(queries))
        )
        return queries.rank_each(scores, k)

    def score(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        """The scores of query `row`, whose n_r is `item`."""
        raise NotImplementedError

    def lacks(self) -> list[str]:
        return [] if len(self.data.corpus.items) else ["no items"]


class MostPopularByItem(Mixture):
    """MP_r: n_r."""

    context, evidence = "item", "the item's tags"
    inputs = ("item",)

    def score(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        return item

    def can_answer(self) -> bool:
        return not self.lacks()


class MostPopularByUserAndItem(Mixture):
    """MP_u,r: β S(n_u) + (1 − β) S(n_r)."""

    settings: MixtureSettings

    def score(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        user = TagWeights.summed(queries.own_photos(row, earlier=False)[0].values)
        return user.softmax().mixed(item.softmax(), self.settings.user_weight)


class Girptm(Mixture):
    """Zhang et al.'s L(n_u) a z^−a + L(n_r).

    Of the user's n posts, numbered from 0, f is the first with the tag and l the last.
    a = ln(n + 1 − f) and z = ln(n + 1 − l).
    """

    def score(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        posts, _ = queries.own_photos(row, earlier=False)
        distances = np.log(len(posts) + 1 - posts.rows)
        a = distances[np.unique(posts.values, return_index=True)[1]]
        z = distances[::-1][np.unique(posts.values[::-1], return_index=True)[1]]
        return TagWeights.summed(posts.values).shares().scaled(a * z**-a).plus(item.shares())


class BllC(Mixture):
    """BLL + MP_r: β b + (1 − β) L(n_r), with b = L(Σ (age + 1)^−d) over the user's uses."""

    settings: ActivationSettings
    inputs: tuple[str, ...] = ("user", "history", "time", "item")

    def score(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        return self.activation(queries, row, item).mixed(item.shares(), self.settings.user_weight)

    def activation(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        posts, times = queries.own_photos(row, earlier=False)
        # Posts of the query's own second count, since some sets are dated only to the month.
        ages = (queries.times[row] - times).repeat(posts.lengths)
        decayed = (ages[ages >= 0] + 1.0) ** -self.settings.decay
        return TagWeights.summed(posts.values[ages >= 0], decayed).shares()


class BllAc(BllC):
    """BLL_AC + MP_r: as BLL + MP_r, with L(b + Σ_j W_j J(·, j)) on the user's tags in place of b.

    J is the Jaccard of two tags over all posts, and W = L(n_r + 1 for each given tag).
    """

    inputs = ("tags", *BllC.inputs)

    def activation(self, queries: QueryBatch, row: int, item: TagWeights) -> TagWeights:
        own, base = super().activation(queries, row, item)
        given = queries.known_given[row]
        cues = item.plus(TagWeights.summed(given[given >= 0])).shares()
        for cue, weight in zip(cues.tags.tolist(), cues.weights.tolist(), strict=True):
            others, jaccard = queries.once(("jaccard", cue), partial(self._jaccard, cue))
            if len(others):
                places = others.searchsorted(own).clip(max=len(others) - 1)
                base += weight * jaccard[places] * (others[places] == own)
        return TagWeights(own, base).shares()

    def _jaccard(self, tag: int) -> tuple[Array, Array]:
        corpus, index = self.data.corpus, self.data.index
        if tag < len(index.common):
            others, both = index.common[tag]
        else:
            asked, everything = np.array([tag], np.int32), PhotoSets.first(corpus.photo_count)
            rows, _ = count_rows(
                corpus.photo_tags, index.postings, asked, everything, np.array([0])
            )
            others, both = rows[0]
        return others, both / (corpus.tag_photos[others] + corpus.tag_photos[tag] - both)
