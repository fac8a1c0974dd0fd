"""Ranked lists for a batch of queries."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import scratch
from tagfield.recommender.kernels import ADD, merge_points


class Rankings(NamedTuple):
    """One row a query, best first. Short rows are padded with tag -1."""

    tags: Array  # (queries, k) int32, in the numbers of the batch's vocabulary
    scores: Array  # (queries, k)


def ranked(
    entries: Ragged,
    points: Array,
    given: Ragged,
    tag_count: int,
    limit: int,
    *,
    rule: int = ADD,
    as_log: bool = False,
) -> Rankings:
    """Rank each query's row of tags by their points, leaving out its given tags."""
    return Rankings(
        *merge_points(
            (entries.offsets, entries.values, points),
            (given.offsets, given.values),
            rule,
            as_log,
            limit,
            scratch("tally", tag_count, np.int32),
        )
    )
