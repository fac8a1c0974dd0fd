"""Tags as vectors, which tell what goes together when it has never been seen together.

They come from truncated SVDs. Users are dealt into folds, and a fold's vectors are fitted to the
other folds' photos. A query reads its user's fold, so no vector has seen a training query's answer.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
lazy from scipy import linalg, sparse

from tagfield.core.arrays import Array, Ragged, Vocabulary, spanned
from tagfield.core.compiled import in_threads
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.neighbors import MAX_TAGS, IncidenceMatrix, Neighbors, mean_size
from tagfield.recommender.learned.queries import Queries, dotted, total, unit, weighted
from tagfield.recommender.learned.spelling import numbers

FOLDS, DIMENSIONS, POWER_STEPS = 4, 64, 3
UNIT = 127  # a vector's length. As bytes it fills one cache line
MAX_ENTRIES = 4_000_000  # tags on the photos that are fitted, which are each user's newest
MAX_VECTORS, MAX_CONTEXTS = 30_000, 4000  # the tags with vectors, and those that describe them

type Matrix = Any  # a scipy.sparse.csr_array


@dataclass(frozen=True)
class Space:
    """The rows of one fold after another. Each fold's last row is zero, for what has no vector."""

    vectors: Array  # (rows, DIMENSIONS) int8
    weights: Array  # how much each says, when several are added up


@dataclass(frozen=True)
class Embedding:
    """It names its tags and users, so it suits any index of its store."""

    tags: Vocabulary
    topics: Space  # tags that go with the same tags are close
    tastes: Space  # tags that the same users use are close
    repeat_probability: Array  # by row: that its owner's next tag set has the tag too
    user_keys: Array
    users: Array  # as `Space.vectors`: the sum of the topics of each one's tags

    @classmethod
    def fit(cls, index: Index) -> Self:
        corpus, runs = index.corpus, _newest_runs(index)
        starts = corpus.photo_tags.offsets[runs]
        sizes = np.minimum(corpus.photo_tags.offsets[runs + 1] - starts, MAX_TAGS)
        lists = Ragged.of_lengths(sizes, corpus.photo_tags.values[spanned(starts, sizes)])
        users, owners = np.unique(corpus.owners[runs], return_inverse=True)
        cells = owners[lists.rows], lists.values
        uses = sparse.csr_array((np.ones(len(lists.values), "f4"), cells))
        # An owner has one vote for a tag, which their photos with it share.
        photos = sparse.csr_array((1 / uses[cells], lists.values, lists.offsets))
        counts = np.bincount(uses.indices)
        tags = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_VECTORS)]
        photos, uses = photos[:, tags].sorted_indices(), uses[:, tags].sorted_indices()
        folds = folds_of(corpus.users.texts(users.tolist()))

        def fit_fold(fold: int) -> list[Array]:
            is_seen = folds[owners] != fold
            parts = _fit_fold(uses[folds != fold], photos[is_seen], owners[is_seen])
            profiles = as_bytes(uses.log1p() @ (parts[0] * parts[1][:, None]))
            return [np.concatenate([part, 0 * part[:1]]) for part in (*parts, profiles)]

        arrays = [*map(np.concatenate, zip(*in_threads(fit_fold, range(FOLDS)), strict=True))]
        topics, tastes, (repeats, people) = Space(*arrays[:2]), Space(*arrays[2:4]), arrays[4:]
        names = Vocabulary.of(corpus.tags.to_arrow().take(tags))
        return cls(names, topics, tastes, repeats, corpus.user_keys[users], people)

    def aligned(self, corpus: Corpus) -> Aligned:
        tag_rows = np.full(len(corpus.tags) + 1, len(self.tags), np.int32)
        tag_rows[numbers(corpus.tags, (self.tags.offsets, self.tags.utf8))] = np.arange(
            len(self.tags)
        )
        tag_rows[-1] = len(self.tags)
        key_count = max(self.user_keys.max(), corpus.user_keys.max()) + 1
        key_rows = np.full(key_count, len(self.user_keys), np.int32)
        key_rows[self.user_keys] = np.arange(len(self.user_keys))
        return Aligned(self, tag_rows, key_rows[corpus.user_keys])


class Aligned(NamedTuple):
    """An embedding, and its row within a fold for each tag and user of a corpus."""

    embedding: Embedding
    tag_rows: Array  # with one more, for any tag that the corpus lacks
    user_rows: Array


class FoldEmbedding:
    """A space as each query's fold has it, and there, the vectors of the query's candidate `tags`.

    Amounts and cosines are (queries, candidates), and directions (queries, DIMENSIONS).
    """

    def __init__(self, aligned: Aligned, space: Space, queries: Queries, tags: Array) -> None:
        self.embedding, self._tag_rows, self._user_rows = aligned
        self._space, users = space, np.maximum(queries.users, 0)  # a stranger may read any fold
        self._folds = folds_of(queries.corpus.users.texts(users.tolist()))
        self._firsts = self._folds * np.int32(len(self.embedding.tags) + 1)
        self.rows = self._rows(tags)
        self.vectors, self.weights = self.read(tags)

    def _rows(self, tags: Array) -> Array:
        rows = self._tag_rows.take(tags.view(np.uint32), mode="clip")
        return np.asarray(rows + self._firsts[:, None])

    def read(self, tags: Array) -> tuple[Array, Array]:
        """The unit vectors and the weights of `tags` (queries, n)."""
        rows, space = self._rows(tags), self._space
        return space.vectors.take(rows, axis=0) * np.float32(1 / UNIT), space.weights.take(rows)

    def direction(self, amounts: Array) -> Array:
        return unit(weighted(amounts * self.weights, self.vectors))

    def cosines(self, direction: Array) -> Array:
        return dotted(self.vectors, direction)

    def among_others(self, amounts: Array) -> Array:
        """How far the sum of a query's other candidates goes along each."""
        amounts = amounts * self.weights
        sums = weighted(amounts, self.vectors)
        return np.asarray((self.cosines(sums) - amounts) / (np.sqrt(total(sums * sums)) + 1e-9))

    def of_photos(self, on: IncidenceMatrix, *cosines: Array) -> list[Array]:
        """For each of `cosines`, its weighted mean over the candidates on each photo."""
        totals = on.dot(self.weights) + 1
        return [on.dot(self.weights * each) / totals for each in cosines]

    def of_owners(self, photos: Neighbors, topic: Array) -> Array:
        """The cosine of each photo's owner with a direction among the topics."""
        count = np.int32(len(self.embedding.user_keys) + 1)
        rows = self._user_rows.take(photos.owners) + photos.each(self._folds * count)
        return kernels.dots(photos.offsets, rows, self.embedding.users, topic / UNIT)


def folds_of(user_ids: Iterable[str]) -> Array:
    return np.array([zlib.crc32(user.encode()) % FOLDS for user in user_ids], np.int32)


def as_bytes(vectors: Array) -> Array:
    return np.asarray(np.rint(unit(vectors) * UNIT), np.int8)


def _newest_runs(index: Index) -> Array:
    corpus = index.corpus
    lasts = np.flatnonzero(index.postings.runs[: corpus.photo_count])
    size = mean_size(corpus)
    ends = lasts.searchsorted(corpus.user_photos)
    for limit in (1000, 300, 100, 30, 10, 3, 1):
        counts = np.minimum(np.diff(ends), limit)
        if counts.sum() * size <= MAX_ENTRIES:
            break
    return np.asarray(lasts[spanned(ends[1:] - counts, counts)])


def _fit_fold(uses: Matrix, photos: Matrix, owners: Array) -> list[Array]:
    """Topics and tastes, each with weights, and repeat probabilities. `uses` is users by tags."""
    users = np.bincount(uses.indices, minlength=uses.shape[1]).astype("f4")
    # How much more often than by chance each tag meets each of the commonest.
    contexts = np.argsort(-users, kind="stable")[: min(np.count_nonzero(users > 1), MAX_CONTEXTS)]
    damped = _scaled(photos.power(0.35), 1.7 * (np.diff(photos.indptr) + 3) ** -0.25)
    pairs = damped.T.tocsr() @ damped[:, contexts]
    totals = pairs.sum(axis=1) + 1e-3
    marginals = totals[contexts] ** 0.75
    lifts = _scaled(pairs, marginals.sum() / totals / 3).data / marginals[pairs.indices]
    pairs.data = np.log1p(lifts) * np.sqrt(np.minimum(pairs.data, 3))
    axes, variances = _main_axes(pairs[contexts])
    topics = unit(pairs @ (axes * variances**-0.25))
    topics -= topics[contexts].sum(axis=0) / max(len(contexts), 1) * topics.any(axis=1)[:, None]
    idf = np.log((uses.shape[0] + 2) / (users + 1))

    # Common tags and heavy users are damped, so that they do not take up every axis.
    profiles = uses.log1p() @ sparse.diags_array((users + 3) ** -0.25)
    axes, variances = _main_axes(_scaled(profiles, (profiles.power(2).sum(axis=1) + 1) ** -0.5))
    tastes = axes * np.sqrt(variances / (variances + np.median(variances))) * (users > 0)[:, None]

    before = _scaled(photos[:-1].sqrt(), owners[:-1] == owners[1:])
    repeats = (before.multiply(photos[1:] > 0).sum(axis=0) + 0.2) / (before.sum(axis=0) + 1)
    return [
        *(as_bytes(topics), idf * users / (users + 1.5)),
        *(as_bytes(tastes), np.linalg.norm(tastes, axis=1) * (users + 3) ** -0.25),
        repeats * (users > 0),
    ]


def _main_axes(matrix: Matrix) -> tuple[Array, Array]:
    """The first right singular vectors, by subspace iteration, and their squared values."""
    axes = np.random.default_rng(0).standard_normal((matrix.shape[1], DIMENSIONS), np.float32)
    for _ in range(POWER_STEPS):
        axes = linalg.qr(matrix.T @ (matrix @ axes), mode="economic")[0]
    axes = np.pad(axes, ((0, 0), (0, DIMENSIONS - axes.shape[1])))
    projected = matrix @ axes
    variances, turn = np.linalg.eigh(projected.T @ projected)
    return axes @ turn, variances.clip(1e-3)


def _scaled(matrix: Matrix, one_a_row: Array) -> Matrix:
    scaled = matrix.copy()
    scaled.data *= one_a_row.repeat(np.diff(matrix.indptr))
    return scaled
