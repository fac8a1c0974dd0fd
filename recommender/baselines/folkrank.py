"""Hotho et al.'s FolkRank: personalised PageRank on the graph of tags, users and items."""

from dataclasses import dataclass
from itertools import batched

import numpy as np
from pydantic import Field
lazy from scipy import sparse

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import simd_kernel
from tagfield.core.reporter import Reporter
from tagfield.recommender.baselines.folksonomy import post_resources, posts_of, smaller_store
from tagfield.recommender.interface import Recommender
from tagfield.recommender.memory import memory_budget, require_memory
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings

BLOCK_SIZE = 64  # queries that share one pass over the graph
BYTES_PER_ASSIGNMENT, BYTES_PER_NODE = 110, 2 * 3 * 4 * BLOCK_SIZE


class FolkRankSettings(MethodSettings):
    damping: float = Field(0.7, gt=0, lt=1)
    iterations: int = Field(10, ge=2, le=1000)


@dataclass(frozen=True)
class TagGraph:
    """M as CSR, with columns that sum to 1. The nodes are the tags, the users, then the items."""

    neighbours: Ragged
    weights: Array
    uniform: Array  # p₀: equal within each kind of node, and 1 for each kind


class FolkRank(Recommender):
    """(1 − d) Σ_k (d M)^k (p − p₀), for k below `iterations`.

    Each assignment adds 1 to the edges between its user, item and tag. The preference p halves p₀
    on users and items, and adds ½ at the query's. Given tags share ½ in the same way.
    """

    settings: FolkRankSettings
    state: TagGraph
    evidence, inputs = "the graph of tags, users and items", ("tags", "user", "item")

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int]:
        corpus, posts = self.data.corpus, posts_of(self.data)
        resources, item_count = post_resources(self.data)
        starts = np.cumsum([0, len(corpus.tags), len(corpus.users), item_count])
        needed = BYTES_PER_ASSIGNMENT * len(posts.values) + BYTES_PER_NODE * int(starts[-1])
        require_memory(self.name, needed, smaller_store(self.data, memory_budget() / needed))

        users = corpus.owners[posts.rows] + np.int32(starts[1])
        items = resources[posts.rows] + np.int32(starts[2])
        ends = np.r_[posts.values, posts.values, users], np.r_[users, items, items]
        edges = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), (starts[-1],) * 2)
        edges += edges.T
        degrees = edges.sum(axis=0)
        kinds = np.split(degrees > 0, starts[1:-1])
        self.state = TagGraph(
            Ragged(edges.indptr.astype(np.int64), edges.indices.astype(np.uint32)),
            edges.data / degrees[edges.indices],
            np.concatenate([present / present.sum() for present in kinds]).astype(np.float32),
        )
        return {"nodes": int(np.count_nonzero(degrees)), "edges": edges.nnz // 2}

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        tags = np.flatnonzero(self.data.corpus.tag_photos)  # the first; the rest are in pools only

        def candidates(rows: tuple[int, ...]) -> list[tuple[Array, Array]]:
            preference = self._preference(queries, rows)
            graph, settings = self.state, self.settings
            scores = _propagate(
                (graph.neighbours.offsets, graph.neighbours.values, graph.weights),
                preference,
                np.float32(settings.damping),
                settings.iterations,
                len(tags),
            )
            lengths = len(tags) * (preference.max(axis=0) > 0)  # nothing known, nothing suggested
            return [
                (tags[:length], (1 - settings.damping) * column[:length])
                for column, length in zip(scores.T.copy(), lengths, strict=True)
            ]

        blocks = map(candidates, batched(range(len(queries)), BLOCK_SIZE, strict=False))
        return queries.rank_each((pair for block in blocks for pair in block), k)

    def _preference(self, queries: QueryBatch, rows: tuple[int, ...]) -> Array:
        """p − p₀, of shape (nodes, queries)."""
        uniform, first_user = self.state.uniform, len(self.data.corpus.tags)
        first_item = first_user + len(self.data.corpus.users)
        preference = np.zeros((len(uniform), len(rows)), np.float32)
        preference[first_user:] = -uniform[first_user:, None] / 2
        for column, row in zip(preference.T, rows, strict=True):
            for first, number in (
                (first_user, queries.users[row]),
                (first_item, queries.items[row]),
            ):
                if number >= 0 and uniform[first + number]:
                    column[first + number] += 0.5
            given = queries.known_given[row]
            if len(given := given[(given >= 0) & (uniform[given] > 0)]):
                column[:first_user] = -uniform[:first_user] / 2
                column[given] += 0.5 / len(given)
        return preference


@simd_kernel
def _propagate(
    graph: tuple[Array, Array, Array],
    preference: Array,
    damping: np.float32,
    iterations: int,
    wanted: int,
) -> Array:
    """The first `wanted` rows of Σ_k (damping M)^k preference, by Horner's rule."""
    offsets, neighbours, weights = graph
    old, new = preference.copy(), np.empty_like(preference)
    width = preference.shape[1]
    total = np.empty(width, np.float32)
    for step in range(1, iterations):
        for node in range(len(old) if step < iterations - 1 else wanted):
            total[:] = 0
            for edge in range(offsets[node], offsets[node + 1]):
                weight, other = weights[edge], neighbours[edge]
                for query in range(width):
                    total[query] += weight * old[other, query]
            for query in range(width):
                new[node, query] = preference[node, query] + damping * total[query]
        old, new = new, old
    return old[:wanted]
