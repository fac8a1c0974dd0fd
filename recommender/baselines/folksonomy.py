"""The counts that the baselines share. A post is one user's tagging of one item: a photo."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData


class TagWeights(NamedTuple):
    tags: Array
    weights: Array

    @classmethod
    def summed(cls, tags: Array, weights: Array | None = None) -> TagWeights:
        """Each distinct tag, ascending, with its count or the sum of its weights."""
        distinct, places = np.unique(tags, return_inverse=True)
        return cls(distinct, np.bincount(places, weights).astype(float))

    def shares(self) -> TagWeights:
        """L(x) = x / Σx."""
        return TagWeights(self.tags, self.weights / self.weights.sum())

    def softmax(self) -> TagWeights:
        """S(x) = L(exp x)."""
        return TagWeights(self.tags, np.exp(self.weights - self.weights.max(initial=0))).shares()

    def scaled(self, factor: float | Array) -> TagWeights:
        return TagWeights(self.tags, self.weights * factor)

    def plus(self, other: TagWeights) -> TagWeights:
        return self.summed(*map(np.concatenate, zip(self, other, strict=True)))

    def mixed(self, other: TagWeights, share: float) -> TagWeights:
        """`share` of these weights, and the rest of the other's."""
        return self.scaled(share).plus(other.scaled(1 - share))


def item_posts(data: TrainingData, item: int) -> Array:
    """The item's posts, ascending. The unknown item, -1, has none."""

    def gather() -> Ragged:
        items = data.corpus.fields.item_id[: data.corpus.photo_count]
        posts = np.flatnonzero(items >= 0)
        return Ragged.of_pairs(items[posts], posts, len(data.corpus.items))

    return data.once("item posts", gather)[item] if item >= 0 else np.zeros(0, np.int64)


def item_tags(data: TrainingData, queries: QueryBatch, row: int) -> TagWeights:
    """n_r: on how many of the posts of a query's item each tag is."""
    posts = item_posts(data, queries.items[row])
    return TagWeights.summed(data.corpus.photo_tags.take(posts).values)


def post_resources(data: TrainingData) -> tuple[Array, int]:
    """Each post's item, and the number of items. A photo without one is an item of its own."""
    corpus = data.corpus
    resources = np.full(corpus.photo_count, -1, np.int32)
    resources[: len(corpus.fields.item_id)] = corpus.fields.item_id[: corpus.photo_count]
    alone = resources < 0
    count = len(corpus.items) + int(np.count_nonzero(alone))
    resources[alone] = np.arange(len(corpus.items), count)
    return resources, count


def posts_of(data: TrainingData) -> Ragged:
    """The tags of each post, without the photos that were met only in a pool."""
    offsets = data.corpus.photo_tags.offsets[: data.corpus.photo_count + 1]
    return Ragged(offsets, data.corpus.photo_tags.values[: offsets[-1]])


def smaller_store(data: TrainingData, share: float) -> str:
    """The remedy for a model of which only `share` would fit in memory."""
    photos = int(data.corpus.photo_count * share)
    return f"about {photos:,} tagged photos would fit, such as an `import --sample` of the users"
