"""Arithmetic on ragged rows, one a query. No row's result depends on another row."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tagfield.core.arrays import Array, Ragged, spanned
from tagfield.recommender.learned.kernels import reduce_rows

Weighted = tuple[Ragged, Array]
TINY = 1e-30


def ragged(lists: Sequence[Sequence[int]]) -> Ragged:
    values = np.array([value for row in lists for value in row], np.int32)
    return Ragged.of_lengths(np.array([*map(len, lists)], np.int64), values)


def repeated(values: Array, row_count: int) -> Ragged:
    return Ragged(np.arange(row_count + 1) * len(values), np.tile(values, row_count))


def pair(rows: Ragged) -> tuple[Array, Array]:
    return rows.offsets, rows.values


def spread(rows: Ragged, one_a_row: Array) -> Array:
    """Each row's number, beside each of its values."""
    return one_a_row.repeat(rows.offsets[1:] - rows.offsets[:-1])


def places(rows: Ragged) -> Array:
    """Each value's place in its row."""
    return np.asarray(np.arange(len(rows.values)) - spread(rows, rows.offsets[:-1]))


def sums(rows: Ragged, numbers: Array) -> Array:
    return reduce_rows(rows.offsets, np.asarray(numbers, float), False)


def peaks(rows: Ragged, numbers: Array) -> Array:
    """An empty row gives 0."""
    return reduce_rows(rows.offsets, np.asarray(numbers, float), True)


def shares(rows: Ragged, weights: Array, doubt: float = TINY) -> Array:
    """Each weight over its row's sum. A `doubt` added to that sum discounts thin evidence."""
    return np.asarray(weights / spread(rows, sums(rows, weights) + doubt))


def softmax(rows: Ragged, logs: Array) -> Array:
    # The floor keeps float32 features clear of subnormal numbers, which are slow.
    return shares(rows, np.exp(np.maximum(logs - spread(rows, peaks(rows, logs)), -40)))


def unit(rows: Ragged, weights: Array) -> Array:
    """Each row as a vector of length 1."""
    return np.sqrt(shares(rows, weights**2))


def keys(rows: Ragged, values: Array | None = None) -> Array:
    """Each value and its row as one number."""
    return np.asarray(
        spread(rows, np.arange(len(rows)) << 32) | (rows.values if values is None else values)
    )


def among(rows: Ragged, others: Ragged) -> Array:
    """Whether each value is in the same row of `others`."""
    wanted, present = keys(rows), np.append(np.sort(keys(others)), np.iinfo(np.int64).max)
    return np.asarray(present[present.searchsorted(wanted)] == wanted)


def kept(rows: Ragged, mask: Array) -> Ragged:
    chosen = mask.nonzero()[0]
    return Ragged(chosen.searchsorted(rows.offsets), rows.values[chosen])


def best(rows: Ragged, scores: Array, most: int) -> Weighted:
    """Each row's `most` highest positive scores, in their old order.

    A tie for the last place is left out whole. Breaking it by tag number would favour a training
    query's answer, whose own photo counts towards that number.
    """
    floors = [
        np.partition(scores[start:stop], -most - 1)[-most - 1] if stop - start > most else 0
        for start, stop in pairwise(rows.offsets.tolist())
    ]
    chosen = scores > spread(rows, np.array(floors))
    return kept(rows, chosen), scores[chosen]


def ranks(rows: Ragged, scores: Array) -> Array:
    """How many scores in its row are higher than each."""
    negated = (-scores[start:stop] for start, stop in pairwise(rows.offsets.tolist()))
    return np.concatenate([np.sort(row).searchsorted(row) for row in negated])


def thinned(rows: Ragged, wanted: Array, most: int | Array) -> Ragged:
    """The `wanted` rows, each cut down to `most` evenly spaced values."""
    starts = rows.offsets[wanted]
    lengths = rows.offsets[wanted + 1] - starts
    counts = np.minimum(lengths, most)
    steps = spanned(np.zeros_like(counts), counts) * lengths.repeat(counts) // counts.repeat(counts)
    return Ragged.of_lengths(counts, rows.values[starts.repeat(counts) + steps])


def regrouped(outer: Ragged, inner: Ragged) -> Ragged:
    """`inner` has a row for each value of `outer`. Join them into one for each row of `outer`."""
    return Ragged(inner.offsets[outer.offsets], inner.values)


def side_by_side(parts: Sequence[Weighted]) -> Weighted:
    """Each row of the first part, followed by the same row of the others."""
    # Laid end to end, the parts' rows are one ragged array, to be read in another order.
    ends = np.array([rows.offsets for rows, _ in parts])
    firsts = ends[:, -1].cumsum() - ends[:, -1]
    order = spanned((ends[:, :-1].T + firsts).ravel(), np.diff(ends).T.ravel())
    values = np.concatenate([rows.values for rows, _ in parts], dtype=np.int32)
    weights = np.concatenate([numbers for _, numbers in parts])
    return Ragged(ends.sum(axis=0), values.take(order)), weights.take(order)
