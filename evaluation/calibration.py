"""How well a method's scores, where they are probabilities, match how often a tag is used."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.db.results import Json

TOP = 10
BINS = 10


def calibration(scores: Array, used: Array) -> Json:
    """Reliability bins of equal width, and the expected calibration error.

    Both arguments are (suggestions,). The error is Σ_bins count · |score − used| / suggestions.
    """
    bins = np.minimum(scores * BINS, BINS - 1).astype(np.int64)
    counts, predicted, observed = (np.bincount(bins, w, BINS) for w in (None, scores, used))
    return {
        "error": float(np.abs(predicted - observed).sum() / max(len(scores), 1)),
        "bins": [
            {"score": float(score / count), "used": float(uses / count), "count": int(count)}
            for count, score, uses in zip(counts, predicted, observed, strict=True)
            if count
        ],
    }
