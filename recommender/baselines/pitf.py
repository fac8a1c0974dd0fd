"""Rendle and Schmidt-Thieme's pairwise interaction tensor factorisation, trained with BPR."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array
from tagfield.core.compiled import simd_kernel
from tagfield.core.errors import SettingsError
from tagfield.core.reporter import Reporter
from tagfield.recommender.baselines.folksonomy import post_resources, posts_of, smaller_store
from tagfield.recommender.interface import Recommender
from tagfield.recommender.memory import memory_budget, require_memory
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings

INITIAL_DEVIATION = 0.01
# A pair that is in order by this margin has a gradient under 0.0004, and is not worth an update.
MARGIN = 8
DRAWS_PER_CALL = 100_000  # between two reports of progress, and two chances for Ctrl-C


class PitfSettings(MethodSettings):
    factors: int = Field(64, ge=1, le=4096)
    learning_rate: float = Field(0.05, gt=0, le=1)
    regularization: float = Field(0.0005, ge=0, lt=1)  # L2, on the vectors that a step moves
    iterations: int = Field(60, ge=1, le=100_000)  # each draws as many assignments as there are
    negatives: int = Field(32, ge=1, le=10_000)  # tags drawn against each


@dataclass(frozen=True)
class Factors:
    users: Array  # U, (users, factors)
    items: Array  # R, (items, factors)
    tags: Array  # T^U and T^R side by side, (tags, 2 × factors)


class Pitf(Recommender):
    """y(t) = U_u·T^U_t + R_r·T^R_t.

    A step ascends ln σ(y(t) − y(s)) for an assignment's tag t and a tag s that its post lacks,
    both drawn uniformly. An unknown user's vector is zero. An unknown item's is the mean T^R of
    the given tags.
    """

    settings: PitfSettings
    state: Factors
    evidence, inputs = "the factors of the user and the item", ("tags", "user", "item")

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int]:
        corpus, posts, settings = self.data.corpus, posts_of(self.data), self.settings
        (resources, item_count), size = post_resources(self.data), settings.factors
        tag_count = int(np.count_nonzero(corpus.tag_photos))
        shapes = (len(corpus.users), size), (item_count, size), (tag_count, 2 * size)
        needed = 4 * sum(map(math.prod, shapes)) + 40 * len(posts.values)
        require_memory(self.name, needed, smaller_store(self.data, memory_budget() / needed))

        users, items, tags = (rng.standard_normal(shape, np.float32) for shape in shapes)
        for factors in (users, items, tags):
            factors *= INITIAL_DEVIATION
        users[np.diff(corpus.user_photos) == 0] = 0
        items[np.bincount(resources, minlength=item_count) == 0] = 0
        draws, post_of = settings.iterations * len(posts.values), posts.rows
        for done in range(0, draws, DRAWS_PER_CALL):
            reporter.progress(f"training {self.name}", done, draws)
            _train(
                rng.integers(len(post_of), size=min(DRAWS_PER_CALL, draws - done)),
                (post_of, posts.offsets, posts.values, corpus.owners, resources),
                (users, items, tags),
                settings.negatives,
                np.float32(settings.learning_rate),
                np.float32(1 - settings.learning_rate * settings.regularization),
                rng.integers(2**63, dtype=np.uint64),
            )
        reporter.progress(f"training {self.name}", draws, draws)
        if not np.isfinite(tags).all():
            raise SettingsError(f"{self.name} diverged; lower its learning_rate")
        self.state = Factors(users, items[: len(corpus.items)], tags)
        return {"steps": draws * settings.negatives}

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        factors, size = self.state, self.settings.factors
        tags = np.arange(len(factors.tags))

        def scored(row: int) -> tuple[Array, Array]:
            vector = np.zeros(2 * size, np.float32)
            user, item, given = queries.users[row], queries.items[row], queries.known_given[row]
            if user >= 0:
                vector[:size] = factors.users[user]
            if item >= 0 and factors.items[item].any():
                vector[size:] = factors.items[item]
            elif len(given := given[(given >= 0) & (given < len(tags))]):
                vector[size:] = factors.tags[given, size:].mean(axis=0)
            known = len(tags) * vector.any()
            return tags[:known], factors.tags[:known] @ vector

        return queries.rank_each(map(scored, range(len(queries))), k)


@simd_kernel
def _train(
    assignments: Array,
    posts: tuple[Array, Array, Array, Array, Array],
    factors: tuple[Array, Array, Array],
    negatives: int,
    rate: np.float32,
    shrinkage: np.float32,
    random: np.uint64,
) -> None:
    """Take `negatives` steps for each assignment, whose vectors then stay in the cache."""
    post_of, offsets, post_tags, owners, resources = posts
    users, items, tags = factors
    size = users.shape[1]
    context = np.empty(2 * size, np.float32)  # U_u and R_r
    is_on_post = np.zeros(len(tags), np.bool_)
    for assignment in assignments:
        post, tag = post_of[assignment], np.uint32(post_tags[assignment])
        for j in range(size):
            context[j], context[size + j] = users[owners[post], j], items[resources[post], j]
        for own in post_tags[offsets[post] : offsets[post + 1]]:
            is_on_post[own] = True
        for _ in range(negatives):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = (random >> np.uint64(32)) * np.uint64(len(tags)) >> np.uint64(32)
            difference = np.float32(0)
            for j in range(2 * size):
                difference += context[j] * (tags[tag, j] - tags[other, j])
            if difference > MARGIN or is_on_post[other]:
                continue
            step = rate / (np.float32(1) + np.exp(difference))
            for j in range(2 * size):
                shared, above, below = context[j], tags[tag, j], tags[other, j]
                context[j] = shrinkage * shared + step * (above - below)
                tags[tag, j] = shrinkage * above + step * shared
                tags[other, j] = shrinkage * below - step * shared
        for own in post_tags[offsets[post] : offsets[post + 1]]:
            is_on_post[own] = False
        for j in range(size):
            users[owners[post], j], items[resources[post], j] = context[j], context[size + j]
