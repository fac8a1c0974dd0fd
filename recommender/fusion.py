"""Fusions: from several ranked lists to one (Hu §5.5, Rae §4.6)."""

import numpy as np

from tagfield.config.methods import Fusion
from tagfield.core.arrays import Ragged
from tagfield.recommender.kernels import ADD, KEEP_FIRST
from tagfield.recommender.rankings import Rankings, ranked


def fuse(
    method: Fusion, parts: list[Rankings], given: Ragged, tag_count: int, limit: int
) -> Rankings:
    lists = [part.tags for part in parts]
    weights = method.weights or [1.0] * len(parts)
    if method.fusion == "sum":
        points = [part.scores * weight for part, weight in zip(parts, weights, strict=True)]
    elif method.fusion == "borda":
        longest = np.maximum.reduce([(tags >= 0).sum(axis=1) for tags in lists])
        countdown = longest[:, None] - np.arange(lists[0].shape[1])
        points = [countdown * weight for weight in weights]
    else:  # Simple-k. The first list goes on if the others run out.
        lists = [lists[0][:, : method.k], *lists[1:], lists[0][:, method.k :]]
        points = [1 / np.maximum((np.hstack(lists) >= 0).cumsum(axis=1), 1)]
    tags = np.hstack(lists)
    entries = Ragged(np.arange(len(tags) + 1) * tags.shape[1], tags.ravel())
    rule = KEEP_FIRST if method.fusion == "simple" else ADD
    return ranked(entries, np.hstack(points).ravel(), given, tag_count, limit, rule=rule)
