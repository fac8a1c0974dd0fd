"""Tags and users as vectors, which tell what goes together when it has never been seen together.

Users are dealt into folds, and a fold's vectors come from the other folds' photos alone. A query
reads its user's fold, so no vector has seen the answer to a training query.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.compiled import kernel
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.kernels import Pair
from tagfield.recommender.learned.rows import TINY, pair, spread

FOLDS = 4
DIMENSIONS = 64
UNIT = 127  # a vector's length. As bytes it fills one cache line, and its sums are exact


@dataclass(frozen=True)
class Space:
    """By fold and row. The last row is zero, and stands for whatever has no vector."""

    vectors: Array
    weights: Array  # how much each says, when several are added up


@dataclass(frozen=True)
class Embedding:
    """It names its tags and users, so it suits any index of its store."""

    tags: Vocabulary
    topics: Space  # tags that share photos are close
    tastes: Space  # tags that share users are close
    sizes: Array  # by fold and tag: how many tags its photos have
    stays: Array  # by fold and tag: how often its owner's next tag set has it too
    user_keys: Array
    users: Space  # the sum of the topics of each one's tags

    def aligned(self, corpus: Corpus) -> Aligned:
        tag_rows = np.full(len(corpus.tags) + 1, -1, np.int32)
        rows = np.arange(len(self.tags))
        tag_rows[spelling.numbers(corpus.tags, self.tags.texts(rows.tolist()))] = rows
        key_rows = np.full(max(self.user_keys.max(), corpus.user_keys.max()) + 1, -1, np.int32)
        key_rows[self.user_keys] = np.arange(len(self.user_keys))
        return Aligned(self, tag_rows[:-1], key_rows[corpus.user_keys])


class Aligned(NamedTuple):
    """An embedding, and its row for each tag and user of a corpus."""

    embedding: Embedding
    tag_rows: Array
    user_rows: Array


@dataclass(frozen=True)
class Lens:
    """A space as a batch of queries sees it. Items are tags or users, in a row for each query."""

    space: Space
    rows: Array
    folds: Array

    def read(self, table: Array, items: Ragged) -> Array:
        return np.asarray(table[spread(items, self.folds), self.rows.take(items.values)])

    def weights(self, items: Ragged) -> Array:
        return self.read(self.space.weights, items).astype(float)

    def direction(self, items: Ragged, amounts: Array) -> Array:
        """For each query, that of the sum of its items."""
        return as_bytes(self._total(items, amounts * self.weights(items)))

    def cosines(self, items: Ragged, directions: Array) -> Array:
        return _dots(pair(items), self.rows, self.space.vectors, self.folds, directions) / UNIT**2

    def among_others(self, items: Ragged, amounts: Array) -> Array:
        """How far the sum of a query's other items goes along each item."""
        amounts = amounts * self.weights(items)
        total = self._total(items, amounts)
        length = spread(items, np.linalg.norm(total, axis=1) / UNIT + TINY)
        return np.asarray(self.cosines(items, as_bytes(total)) - amounts / length)

    def _total(self, items: Ragged, amounts: Array) -> Array:
        return _totals(pair(items), self.rows, self.space.vectors, self.folds, amounts)


def folds_of(user_ids: Iterable[str]) -> Array:
    return np.array([zlib.crc32(user.encode()) % FOLDS for user in user_ids], np.int64)


def as_bytes(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(np.rint(vectors / (lengths + TINY) * UNIT), np.int8)


@kernel
def _totals(items: Pair, rows: Array, vectors: Array, folds: Array, amounts: Array) -> Array:
    totals = np.zeros((len(folds), DIMENSIONS))
    for query in range(len(folds)):
        for place in range(items[0][query], items[0][query + 1]):
            row, amount = rows[items[1][place]], amounts[place]
            for dimension in range(DIMENSIONS if amount else 0):
                totals[query, dimension] += amount * vectors[folds[query], row, dimension]
    return totals


@kernel
def _dots(items: Pair, rows: Array, vectors: Array, folds: Array, directions: Array) -> Array:
    dots = np.zeros(len(items[1]), np.int32)
    for query in range(len(folds)):
        table, direction = vectors[folds[query]], directions[query]
        for place in range(items[0][query], items[0][query + 1]):
            row, dot = rows[items[1][place]], 0
            for dimension in range(DIMENSIONS):
                dot += table[row, dimension] * direction[dimension]
            dots[place] = dot
    return dots
