"""Ma et al.'s social trust ensemble, as Hu §6.2.5 ran it.

With α = 0, a user's vector is the mean of their contacts' factors, weighted by similarity:
r(u, t) = sigmoid(Σ_k S_uk U_k · V_t). It is fitted to the user-by-tag matrix by squared loss.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import Field

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import kernel
from tagfield.core.reporter import Reporter
from tagfield.etl.index.counting import ANY_TAG, PhotoSets, count_rows
from tagfield.recommender.memory import require_memory
from tagfield.recommender.methods.scorers import ContextScorer
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData

NEGATIVES = 2  # unused tags drawn for each used one; with none, every tag would score alike


class RsteSettings(ContextSettings):
    context: Literal["contacts"] = "contacts"
    max_tags: int = Field(10_000, ge=1)  # only the commonest are factorised
    factors: int = Field(16, ge=1)
    epochs: int = Field(20, ge=1)
    learning_rate: float = Field(0.2, gt=0)
    regularization: float = Field(0.001, ge=0)


@dataclass(frozen=True)
class Factors:
    users: Array  # (users, factors): Σ_k S_uk U_k
    tags: Array  # (tags, factors)


class Rste(ContextScorer):
    settings: RsteSettings
    state: Factors
    reads = ()

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> None:
        corpus, settings = self.data.corpus, self.settings
        tag_count = int(np.count_nonzero(corpus.tag_photos[: settings.max_tags]))
        size = 8 * settings.factors * (2 * len(corpus.users) + tag_count)
        require_memory(self.name, size, "use fewer factors")
        used, ratings = _ratings(self.data, tag_count)
        matrix = (used.offsets, used.values, ratings)
        graph = (corpus.contacts.offsets, corpus.contacts.values)
        trust = _trust(matrix, graph, tag_count)
        users = rng.normal(0, 0.1, (len(corpus.users), settings.factors))
        tags = rng.normal(0, 0.1, (tag_count, settings.factors))
        factors = users, tags, np.zeros_like(users)
        squares = (np.ones(len(users)), np.ones(len(tags)))
        followers = np.flatnonzero(corpus.contacts.lengths)
        # The last pass only takes the means of the final factors.
        for epoch, rate in enumerate([settings.learning_rate] * settings.epochs + [0.0]):
            reporter.progress(f"fitting {self.name}", epoch, settings.epochs)
            unused, order = rng.integers(tag_count, size=1 << 16), rng.permutation(followers)
            step = rate, settings.regularization
            _epoch(matrix, graph, trust, order, unused, factors, squares, step)
        self.state = Factors(factors[2], tags)

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        @lru_cache(1)  # one user's queries come together
        def scored(user: int) -> tuple[Array, Array]:
            if self.state is None or user < 0 or not self.state.users[user].any():
                return np.zeros(0), np.zeros(0)
            products = np.einsum("tf,f", self.state.tags, self.state.users[user])
            return np.arange(len(products)), 1 / (1 + np.exp(-products))

        return queries.rank_each(map(scored, queries.users.tolist()), k)


def _ratings(data: TrainingData, tag_count: int) -> tuple[Ragged, Array]:
    """Each user's tags, rated in (0.5, 1] by the log of their use against the user's most used."""
    corpus, everyone = data.corpus, np.arange(len(data.corpus.users))
    sets = PhotoSets(np.arange(len(everyone) + 1), corpus.user_photos[:-1], corpus.user_photos[1:])
    any_tag = np.full(len(everyone), ANY_TAG, np.int32)
    rows, _ = count_rows(corpus.photo_tags, data.index.postings, any_tag, sets, everyone)
    kept = np.flatnonzero(rows.tags < tag_count)
    used = Ragged(kept.searchsorted(rows.offsets), rows.tags[kept])
    uses, highest = np.log1p(rows.counts[kept]), np.zeros(len(everyone))
    np.maximum.at(highest, used.rows, uses)
    return used, 0.5 + 0.5 * uses / highest.repeat(used.lengths)


@kernel
def _trust(matrix: tuple[Array, Array, Array], graph: tuple[Array, Array], tag_count: int) -> Array:
    """For each contact, the cosine of the two users' ratings, scaled to sum to 1 a user."""
    offsets, used, ratings = matrix
    edges, contacts = graph
    trust, own = np.zeros(len(contacts)), np.zeros(tag_count)
    for user in range(len(edges) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = ratings[entry]
        total = 0.0
        for edge in range(edges[user], edges[user + 1]):
            product = square = 0.0
            for entry in range(offsets[contacts[edge]], offsets[contacts[edge] + 1]):
                product += own[used[entry]] * ratings[entry]
                square += ratings[entry] ** 2
            # The floor shares trust evenly for a user with no tags in common with anyone.
            trust[edge] = product / math.sqrt(square) + 1e-9 if square else 0
            total += trust[edge]
        for edge in range(edges[user], edges[user + 1]):
            trust[edge] /= total or 1
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = 0
    return trust


@kernel
def _epoch(
    matrix: tuple[Array, Array, Array],
    graph: tuple[Array, Array],
    trust: Array,
    order: Array,
    unused: Array,
    factors: tuple[Array, Array, Array],
    squares: tuple[Array, Array],
    step: tuple[float, float],
) -> None:
    """One pass of Adagrad, a user at a time. `step` is the learning rate and regularization."""
    offsets, used, ratings = matrix
    edges, contacts = graph
    users, tags, means = factors
    width = tags.shape[1]
    own, gradient, drawn = np.zeros(len(tags)), np.zeros(width), 0
    for user in order:
        mean = means[user]
        for f in range(width):
            mean[f] = gradient[f] = 0
        for edge in range(edges[user], edges[user + 1]):
            for f in range(width):
                mean[f] += trust[edge] * users[contacts[edge], f]
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = ratings[entry]
        for entry in range(offsets[user], offsets[user + 1]):
            for sample in range(NEGATIVES + 1):
                drawn += 1
                tag = unused[drawn % len(unused)] if sample else used[entry]
                product = 0.0
                for f in range(width):
                    product += mean[f] * tags[tag, f]
                predicted = 1 / (1 + math.exp(-product))
                error = 4 * (predicted - own[tag]) * predicted * (1 - predicted)
                for f in range(width):
                    gradient[f] += error * tags[tag, f]
                _descend(tags, squares[1], tag, mean, error, step)
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = 0
        for edge in range(edges[user], edges[user + 1]):
            _descend(users, squares[0], contacts[edge], gradient, trust[edge], step)


@kernel
def _descend(
    factors: Array,
    squares: Array,
    row: int,
    direction: Array,
    size: float,
    step: tuple[float, float],
) -> None:
    width = len(direction)
    for f in range(width):
        squares[row] += (size * direction[f]) ** 2 / width
    rate = step[0] / math.sqrt(squares[row])
    for f in range(width):
        factors[row, f] -= rate * (size * direction[f] + step[1] * factors[row, f])
