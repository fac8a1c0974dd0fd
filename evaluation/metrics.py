"""trec_eval's metrics, from the ranks at which the hidden tags were suggested."""

import numpy as np

from tagfield.core.arrays import Array


def query_scores(ranks: Array, queries: Array, query_count: int) -> Array:
    """For each query: reciprocal rank, average precision, and hits in the first 5 and 10.

    Hidden tag i belongs to query `queries[i]` and stood at `ranks[i]`, counted from 1, or 0 if it
    was not suggested. Such a tag still counts as relevant, and a query without hits scores zero.
    """
    relevant = np.bincount(queries, minlength=query_count)
    order = np.lexsort((ranks, queries))
    order = order[ranks[order] > 0]
    ranks, queries = ranks[order], queries[order]
    hits_so_far = np.arange(1, len(ranks) + 1) - queries.searchsorted(queries)

    def per_query(values: Array) -> Array:
        return np.bincount(queries, values, query_count)

    return np.column_stack(
        [
            per_query((hits_so_far == 1) / ranks),
            per_query(hits_so_far / ranks) / np.maximum(relevant, 1),
            per_query(ranks <= 5),
            per_query(ranks <= 10),
        ]
    )


def metrics(scores: Array) -> Array:
    """`query_scores` as a column for each of METRICS. P@k divides by k, however short the list."""
    reciprocal, precision, at_5, at_10 = scores.T
    successes = [reciprocal >= 1 / k for k in (1, 3, 5)]
    return np.column_stack([reciprocal, precision, at_5 / 5, at_10 / 10, *successes])
