"""Fitting the embedding: truncated SVDs of tag co-occurrence, and of users by tags."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from tagfield.core.arrays import Array, Vocabulary, spanned
from tagfield.core.compiled import in_threads
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import Postings
from tagfield.recommender.learned.embedding import (
    DIMENSIONS,
    FOLDS,
    UNIT,
    Embedding,
    Space,
    as_bytes,
    folds_of,
)

MAX_RUNS = 1_500_000
RUNS_PER_USER = (1000, 300, 100, 30, 10, 3)  # the first of these that keeps within MOST_RUNS
MAX_LIST_LENGTH = 200  # a photo's pairs grow as the square of its tags
MAX_TAGS, MAX_CONTEXTS = 50_000, 4000  # the tags with vectors, and those that describe them
POWER_STEPS = 3

Matrix = Any  # a scipy.sparse.csr_array


class Fold(NamedTuple):
    """What the other folds say. All but `users` have a row for each of `tags`."""

    tags: Array
    topics: Array
    topic_weights: Array
    tastes: Array
    taste_weights: Array
    sizes: Array
    stays: Array
    users: Array


def fit_embedding(corpus: Corpus, postings: Postings) -> Embedding:
    runs = _newest_runs(corpus, postings)
    lists = corpus.photo_tags.take(runs)
    # Tags go by text here. Their usual numbers go by counts, in which every user has a say.
    by_text = corpus.tags.by_text
    used = by_text[np.bincount(lists.values, minlength=len(by_text))[by_text] > 0]
    places = np.zeros(len(by_text), np.int32)
    places[used] = np.arange(len(used))
    users, owners = np.unique(corpus.owners[runs], return_inverse=True)
    cells = owners[lists.rows], places[lists.values]
    uses = sparse.csr_array((np.ones(len(lists.values), np.float32), cells))
    shares = sparse.csr_array((1 / uses[cells], cells[1], lists.offsets))

    dealt = folds_of(corpus.users.texts(users.tolist()))
    with threadpool_limits(1, "blas"):
        folds = [*in_threads(lambda f: _fit_fold(uses, shares, owners, dealt != f), range(FOLDS))]
    tags = np.unique(np.concatenate([fold.tags for fold in folds]))

    def stacked(field: str) -> Array:
        parts = [getattr(fold, field) for fold in folds]
        table = np.zeros((FOLDS, len(tags) + 1, *parts[0].shape[1:]), parts[0].dtype)
        for rows, fold, part in zip(table, folds, parts, strict=True):
            rows[tags.searchsorted(fold.tags)] = part
        return table

    people = np.pad(np.array([fold.users for fold in folds]), ((0, 0), (0, 1), (0, 0)))
    return Embedding(
        Vocabulary.of(corpus.tags.to_arrow().take(used[tags])),
        Space(stacked("topics"), stacked("topic_weights")),
        Space(stacked("tastes"), stacked("taste_weights")),
        stacked("sizes"),
        stacked("stays"),
        corpus.user_keys[users],
        Space(people, np.ones(people.shape[:2], np.bool_)),
    )


def _newest_runs(corpus: Corpus, postings: Postings) -> Array:
    lasts = np.flatnonzero(postings.runs[: corpus.photo_count])
    ends = lasts.searchsorted(corpus.user_photos)
    for most in RUNS_PER_USER:
        counts = np.minimum(np.diff(ends), most)
        if counts.sum() <= MAX_RUNS:
            break
    return np.asarray(lasts[spanned(ends[1:] - counts, counts)])


def _fit_fold(uses: Matrix, shares: Matrix, owners: Array, is_seen: Array) -> Fold:
    """Only the users in `is_seen` teach.

    `uses` counts tags by user. `shares` has a row for each photo, whose tags share out one vote
    among their owner's uses.
    """
    users = np.bincount(uses[is_seen].indices, minlength=uses.shape[1])
    tags = np.argsort(-users, kind="stable")[: min(np.count_nonzero(users), MAX_TAGS)]
    users, lengths = users[tags].astype(np.float32), np.diff(shares.indptr)
    rows = np.flatnonzero(is_seen[owners] & (lengths <= MAX_LIST_LENGTH))
    shares, uses = shares[rows][:, tags].sorted_indices(), uses[:, tags].sorted_indices()
    owners, lengths = owners[rows], lengths[rows].astype(np.float32)

    damped = _scaled(shares.power(0.35), (lengths + 3) ** -0.25 * 1.7)
    topics = _topics(damped, len(users[users > 1][:MAX_CONTEXTS]))
    telling = np.log((np.count_nonzero(is_seen) + 2) / (users + 1)) * users / (users + 1.5)
    profiles = uses.log1p()
    tastes = _tastes(profiles[is_seen], users)
    return Fold(
        tags,
        topics,
        telling.astype(np.float32),
        as_bytes(tastes),
        np.linalg.norm(tastes, axis=1) * (users + 3) ** -0.25,
        np.exp(np.log(lengths) @ shares / users),
        _stays(shares, owners),
        as_bytes(profiles @ (topics * telling[:, None].astype(np.float32))),
    )


def _topics(photos: Matrix, contexts: int) -> Array:
    """From how much more often than by chance each tag meets each of the first `contexts`."""
    pairs = (photos.T.tocsr() @ photos[:, :contexts]).sorted_indices()
    totals = pairs.sum(axis=1) + 1e-3
    chances = totals[:contexts] ** 0.75
    lifts = _scaled(pairs, chances.sum() / totals / 3).data / chances[pairs.indices]
    pairs.data = np.log1p(lifts) * np.sqrt(np.minimum(pairs.data, 3))
    axes, variances = _main_axes(pairs[:contexts])
    topics = as_bytes(pairs @ (axes * variances**-0.25)) / np.float32(UNIT)
    centre = topics[:contexts].sum(axis=0) / max(contexts, 1)
    return as_bytes(topics - centre * topics.any(axis=1, keepdims=True))


def _tastes(profiles: Matrix, users: Array) -> Array:
    """Common tags and heavy users are damped, so that they do not take up every axis."""
    profiles = profiles @ sparse.diags_array((users + 3) ** -0.25)
    axes, variances = _main_axes(_scaled(profiles, (profiles.power(2).sum(axis=1) + 1) ** -0.5))
    return np.asarray(axes * np.sqrt(variances / (variances + np.median(variances))))


def _stays(shares: Matrix, owners: Array) -> Array:
    """The smoothed chance that a tag is on its owner's next photo as well."""
    say = _scaled(shares[:-1].sqrt(), np.float32(1) * (owners[:-1] == owners[1:]))
    return np.asarray((say.multiply(shares[1:] > 0).sum(axis=0) + 0.2) / (say.sum(axis=0) + 1))


def _main_axes(matrix: Matrix) -> tuple[Array, Array]:
    """The first right singular vectors, by subspace iteration, and their squared values."""
    width = matrix.shape[1]
    axes = np.random.default_rng(0).standard_normal((width, DIMENSIONS), np.float32)
    for _ in range(POWER_STEPS):
        axes = np.linalg.qr(matrix.T @ (matrix @ axes)).Q
    axes = np.pad(axes, ((0, 0), (0, DIMENSIONS - axes.shape[1])))
    projected = matrix @ axes
    variances, turn = np.linalg.eigh(projected.T @ projected)
    return axes @ turn, variances.clip(1e-3)


def _scaled(matrix: Matrix, one_a_row: Array) -> Matrix:
    scaled = matrix.copy()
    scaled.data *= one_a_row.repeat(np.diff(matrix.indptr))
    return scaled
