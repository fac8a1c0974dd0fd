"""Ranked lists for a batch of queries."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import scratch
from tagfield.recommender.kernels import ADD, merge_points


class Rankings(NamedTuple):
    """One row a query, best first. Short rows are padded with tag -1."""

    tags: Array
    scores: Array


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


def ranked_one_by_one(
    candidates: Iterable[tuple[Array, Array]],
    given: Ragged,
    tag_count: int,
    limit: int,
    *,
    rule: int = ADD,
    as_log: bool = False,
) -> Rankings:
    """`ranked`, for (tags, points) that are made one query at a time, as they may be long."""
    lists = [
        ranked(
            Ragged(np.array([0, len(tags)]), np.ascontiguousarray(tags, np.int32)),
            np.ascontiguousarray(points, np.float64),
            Ragged(given.offsets[query : query + 2], given.values),
            tag_count,
            limit,
            rule=rule,
            as_log=as_log,
        )
        for query, (tags, points) in enumerate(candidates)
    ]
    return Rankings(*map(np.concatenate, zip(*lists, strict=True)))
