"""Ma et al.'s social trust ensemble, as Hu §6.2.5 ran it.

With α = 0, a user's taste is the mean of their contacts' factors, weighted by similarity:
r(u, t) = sigmoid(Σ_k S_uk U_k · V_t). It is fitted to the user-by-tag matrix by squared loss.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tagfield.config.methods import Scoring
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import kernel
from tagfield.etl.index.counting import ANY_TAG, PhotoSets, count_rows
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.rankings import Rankings, ranked_one_by_one
from tagfield.recommender.training_data import TrainingData

TAGS = 10_000  # only the commonest are factorised
FACTORS = 16
EPOCHS = 20
STEP = 0.2
PENALTY = 0.001
ZEROS = 2  # unused tags drawn for each used one; with none, every tag would score alike


@dataclass(frozen=True)
class Factors:
    tastes: Array  # for each user, Σ_k S_uk U_k
    tags: Array


def rste(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    model = context.model
    factors = model.once("rste", lambda: fit(model))
    tags = np.arange(len(factors.tags), dtype=np.int32)

    def candidates() -> Iterator[tuple[Array, Array]]:
        last_user, scores = -1, np.zeros(0)
        for user in context.queries.users.tolist():
            if user != last_user:
                last_user, scores = user, np.zeros(0)
                if user >= 0 and factors.tastes[user].any():
                    scores = 1 / (
                        1 + np.exp(-np.einsum("tf,f", factors.tags, factors.tastes[user]))
                    )
            yield tags[: len(scores)], scores

    return ranked_one_by_one(candidates(), context.queries.given, len(model.corpus.tags), limit)


def fit(model: TrainingData) -> Factors:
    corpus, random = model.corpus, np.random.default_rng(model.random_seed)
    tag_count = int(np.count_nonzero(corpus.tag_photos[:TAGS]))
    used, ratings = _ratings(model, tag_count)
    matrix = (used.offsets, used.values, ratings)
    graph = (corpus.contacts.offsets, corpus.contacts.values)
    trust = _trust(matrix, graph, tag_count)
    users = random.normal(0, 0.1, (len(corpus.users), FACTORS))
    tags = random.normal(0, 0.1, (tag_count, FACTORS))
    tastes = np.zeros_like(users)
    squares = (np.ones(len(users)), np.ones(len(tags)))
    followers = np.flatnonzero(corpus.contacts.lengths)
    for epoch in range(EPOCHS + 1):
        step = STEP if epoch < EPOCHS else 0.0  # the last pass only settles the tastes
        unused = random.integers(tag_count, size=1 << 16)
        order = random.permutation(followers)
        _epoch(matrix, graph, trust, order, unused, (users, tags, tastes), squares, step)
    return Factors(tastes, tags)


def _ratings(model: TrainingData, tag_count: int) -> tuple[Ragged, Array]:
    """Each user's tags, rated in (0.5, 1] by the log of their use against the user's most used."""
    corpus, everyone = model.corpus, np.arange(len(model.corpus.users))
    sets = PhotoSets(np.arange(len(everyone) + 1), corpus.user_photos[:-1], corpus.user_photos[1:])
    any_tag = np.full(len(everyone), ANY_TAG, np.int32)
    rows, _ = count_rows(corpus.photo_tags, model.index.postings, any_tag, sets, everyone)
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
    step: float,
) -> None:
    """One pass of Adagrad, a user at a time."""
    offsets, used, ratings = matrix
    edges, contacts = graph
    users, tags, tastes = factors
    own, pull, drawn = np.zeros(len(tags)), np.zeros(FACTORS), 0
    for user in order:
        taste = tastes[user]
        for f in range(FACTORS):
            taste[f] = pull[f] = 0
        for edge in range(edges[user], edges[user + 1]):
            for f in range(FACTORS):
                taste[f] += trust[edge] * users[contacts[edge], f]
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = ratings[entry]
        for entry in range(offsets[user], offsets[user + 1]):
            for sample in range(ZEROS + 1):
                drawn += 1
                tag = unused[drawn % len(unused)] if sample else used[entry]
                product = 0.0
                for f in range(FACTORS):
                    product += taste[f] * tags[tag, f]
                guess = 1 / (1 + math.exp(-product))
                error = 4 * (guess - own[tag]) * guess * (1 - guess)
                for f in range(FACTORS):
                    pull[f] += error * tags[tag, f]
                _descend(tags, squares[1], tag, taste, error, step)
        for entry in range(offsets[user], offsets[user + 1]):
            own[used[entry]] = 0
        for edge in range(edges[user], edges[user + 1]):
            _descend(users, squares[0], contacts[edge], pull, trust[edge], step)


@kernel
def _descend(
    factors: Array, squares: Array, row: int, direction: Array, size: float, step: float
) -> None:
    for f in range(FACTORS):
        squares[row] += (size * direction[f]) ** 2 / FACTORS
    rate = step / math.sqrt(squares[row])
    for f in range(FACTORS):
        factors[row, f] -= rate * (size * direction[f] + PENALTY * factors[row, f])
