"""implicit's ALS and item-item, and EASE, set to complete a photo's tags and tuned for it.

Each is fitted to the photo-by-tag matrix. So that it is personalised too, its scores for the
given tags are blended with its scores for the user's past tags, and with those tags themselves.
"""

import warnings
from itertools import product

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from quality import scored
from scipy import sparse
from scipy.linalg import lapack

from tagfield.config.evaluate import METRICS

EASE_TAGS = 6000  # it is dense, so only the commonest tags are modelled
DEPTH = 100
BLENDS = list(product((0, 0.3, 1), (0.1, 0.4, 1, 2.5)))


def ease(photos, penalty):
    common = photos[:, :EASE_TAGS]
    gram = (common.T @ common).toarray(order="F")
    gram[np.diag_indices_from(gram)] += penalty
    upper = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
    weights = np.ascontiguousarray((upper + upper.T) / -np.diag(upper))
    np.fill_diagonal(weights, 0)
    rest = ((0, 0), (0, photos.shape[1] - len(weights)))
    return lambda rows: np.pad(rows[:, :EASE_TAGS] @ weights, rest)


def als(photos, factors, alpha):
    model = AlternatingLeastSquares(factors, 1.0, alpha, iterations=8, random_state=0)
    model.fit(photos, show_progress=False)
    return lambda rows: (
        model.recalculate_user(np.arange(rows.shape[0]), rows) @ model.item_factors.T
    )


def item_item(photos, kind, neighbours):
    model = {"cosine": CosineRecommender, "bm25": BM25Recommender}[kind](K=neighbours)
    with warnings.catch_warnings(action="ignore"):  # of a conversion that implicit makes itself
        model.fit(photos.astype(float), show_progress=False)
    return lambda rows: (rows @ model.similarity.astype(np.float32)).toarray()


GRIDS = {
    "ALS": (als, [(64, 30), (192, 30), (192, 100)]),
    "item-item": (item_item, list(product(("cosine", "bm25"), (50, 500)))),
    "EASE": (ease, [(30,), (300,), (3000,)]),
}


def matrix(rows, tag_count):
    known = rows.values >= 0
    entries = np.ones(known.sum(), np.float32), (rows.rows[known], rows.values[known])
    return sparse.csr_matrix(entries, (len(rows), tag_count))


def fitted(name, corpus, settings):
    return GRIDS[name][0](matrix(corpus.photo_tags, len(corpus.tags)), *settings)


def answers(model, test_set, blends):
    """The lists of each blend."""
    corpus, tag_count = test_set.training, len(test_set.training.tags)
    uses = np.ones(len(corpus.photo_tags.values), np.float32)
    cells = corpus.owners[corpus.photo_tags.rows], corpus.photo_tags.values
    past = sparse.csr_matrix((uses, cells), (len(corpus.users), tag_count))[test_set.users].sqrt()
    given = matrix(test_set.given, tag_count)
    parts = [model(given), model(past), past.toarray()]
    base, related, own = (part / (part.max(axis=1, keepdims=True) + 1e-9) for part in parts)
    base += 1e-3 * (corpus.tag_users / corpus.tag_users.max())  # for a query with nothing known
    base[given.nonzero()] = -np.inf
    for related_weight, own_weight in blends:
        costs = -(base + related_weight * related + own_weight * own)
        best = np.argpartition(costs, DEPTH, axis=1)[:, :DEPTH]
        yield np.take_along_axis(best, np.take_along_axis(costs, best, 1).argsort(axis=1), 1)


def tuned(name, validations):
    """For each of these trials, which share a training part, the settings and blend of best MAP."""
    results = [{} for _ in validations]
    for settings in GRIDS[name][1]:
        model = fitted(name, validations[0].training, settings)
        for test_set, maps in zip(validations, results, strict=True):
            for blend, lists in zip(BLENDS, answers(model, test_set, BLENDS), strict=True):
                maps[settings, blend] = scored(test_set, lists)[:, METRICS.index("map")].mean()
    return [max(maps, key=maps.get) for maps in results]
