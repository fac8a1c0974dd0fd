"""What the ranker knows about each candidate tag, by family. No feature is negative.

Whatever goes by time or by recency reads only photos that are earlier than the query.
"""

from collections.abc import Callable

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.embedding import Aligned
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.features import others, own, related, words
from tagfield.recommender.learned.features.candidates import Candidates, Columns
from tagfield.recommender.learned.rows import peaks, sums


def mixture(c: Candidates) -> Columns:
    scores = c.evidence.mixture
    return {
        "rank": c.ranks + 1,
        "top": c.each(peaks(c.tags, scores)),
        "total": c.each(sums(c.tags, scores)),
        "given": c.each(c.view.queries.given.lengths),
    }


FAMILIES: dict[str, Callable[[Candidates], Columns]] = {
    family.__name__: family
    for family in (
        mixture,
        own.personal,
        own.recency,
        own.style,
        others.collective,
        others.trend,
        others.contacts,
        others.groups,
        related.topic,
        related.taste,
        related.company,
        words.spelling,
        words.title,
    )
}


def feature_columns(evidence: Evidence, aligned: Aligned) -> Columns:
    candidates = Candidates(evidence, aligned)
    return {
        f"{family}.{name}": column
        for family, columns in FAMILIES.items()
        for name, column in columns(candidates).items()
    }


def feature_matrix(evidence: Evidence, aligned: Aligned) -> Array:
    """One row for each candidate."""
    return np.array([*feature_columns(evidence, aligned).values()], np.float32).T
