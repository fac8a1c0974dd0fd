"""The graph with its twins merged.

Users with the same neighbours are twins: each is as far as the other from everyone else. Most of
a snowball crawl's users are twins, so working on classes of them saves most of the pairs.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tagfield.core.arrays import Array, Ragged


@dataclass(frozen=True)
class TwinGraph:
    """Every member of a class is linked to every member of its neighbours, and to no twin."""

    class_of: Array  # of each user
    sizes: Array  # users in each class
    neighbours: Ragged  # the classes from which potential flows in, ascending
    mutual: Array  # for each of `neighbours.values`: it also flows back

    def __len__(self) -> int:
        return len(self.sizes)

    def runs(self, length: int) -> list[range]:
        """All the classes, `length` at a time."""
        return [range(len(self))[start : start + length] for start in range(0, len(self), length)]

    def around(self, values: Array) -> Array:
        """For each class, the sum of `values` over its neighbours."""
        return np.bincount(self.neighbours.rows, values[self.neighbours.values], len(self))


def merge_twins(user_count: int, followers: Array, followed: Array, directed: bool) -> TwinGraph:
    """Edges may repeat, but none may be a loop."""
    if not directed:
        followers, followed = np.append(followers, followed), np.append(followed, followers)
    inward = _distinct_rows(followed, followers, user_count)
    signatures = _number_equal_rows(inward)
    if directed:
        outward = _distinct_rows(followers, followed, user_count)
        signatures = signatures * user_count + _number_equal_rows(outward)
    _, members, numbers = np.unique(signatures, return_index=True, return_inverse=True)

    order = _hubs_first(inward, members)
    class_of = np.argsort(order).astype(np.int32)[numbers]
    neighbours = _distinct_rows(class_of[inward.rows], class_of[inward.values], len(members))
    mutual = np.ones(len(neighbours.values), np.bool_)
    if directed:
        rows, values = neighbours.rows, neighbours.values
        mutual = np.isin(_packed(rows, values), _packed(values, rows), assume_unique=True)
    return TwinGraph(class_of, np.bincount(class_of), neighbours, mutual)


def _packed(rows: Array, values: Array) -> Array:
    return np.asarray(rows.astype(np.int64) << 32 | values)


def _distinct_rows(rows: Array, values: Array, row_count: int) -> Ragged:
    pairs = np.sort(_packed(rows, values))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Ragged.of_lengths(np.bincount(pairs >> 32, minlength=row_count), pairs.astype(np.int32))


def _number_equal_rows(rows: Ragged) -> Array:
    content, ends = rows.values.tobytes(), (rows.offsets * rows.values.itemsize).tolist()
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(content[a:b], len(numbers)) for a, b in pairwise(ends)])


def _hubs_first(graph: Ragged, members: Array) -> Array:
    """Order `members` by falling degree, with those that have only larger neighbours last.

    The many users at the end then lean on a few at the start, which stay in the cache.
    """
    degrees, rows = graph.lengths, graph.rows
    is_hub = np.zeros(len(graph), np.bool_)
    is_hub[rows[degrees[rows] >= degrees[graph.values]]] = True
    return np.lexsort((-degrees[members], ~is_hub[members]))
