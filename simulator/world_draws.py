"""The random draws that the parts of the world share."""

import numpy as np
from numpy.random import Generator

from tagfield.core.arrays import Array

TOP_UP_ROUNDS = 40


def zipf_ranks(uniform: Array, size: float, flatness: float = 1.0) -> Array:
    """Turn numbers in [0, 1) into ranks below `size`, with chances near 1 / (rank + flatness)."""
    return np.asarray(flatness * np.expm1(uniform * np.log1p(size / flatness)), np.int64)


def stable_uniform(keys: Array) -> Array:
    """Numbers in [0, 1) that look random but depend on the keys alone, so need no table."""
    mixed = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((mixed >> np.uint64(11)) / 2**53)


def distinct(keys: Array) -> Array:
    """`np.unique` by sorting, which is several times quicker than its hashing here."""
    keys = np.sort(keys)
    return np.extract(np.diff(keys, prepend=-1), keys)


def pack(owners: Array, items: Array) -> Array:
    """One sortable key for each pair."""
    return np.asarray(owners.astype(np.int64) << 32 | items)


def unpack(keys: Array) -> tuple[Array, Array]:
    return keys >> 32, keys & 0xFFFFFFFF


class WeightedSampler:
    """Draws items by weight, mostly from those that share the chooser's topic."""

    def __init__(self, weights: Array, topics: Array, rng: Generator) -> None:
        self._rng = rng
        self._items = np.argsort(topics, kind="stable")
        self._topics = topics[self._items]
        self._edges = np.concatenate([[0.0], np.cumsum(weights[self._items])])

    def draw(self, topics: Array, homophily: float = 0.7) -> Array:
        low = self._edges[np.searchsorted(self._topics, topics, "left")]
        high = self._edges[np.searchsorted(self._topics, topics, "right")]
        on_topic = (self._rng.random(len(topics)) < homophily) & (high > low)
        low, high = np.where(on_topic, low, 0), np.where(on_topic, high, self._edges[-1])
        places = np.searchsorted(self._edges, self._rng.uniform(low, high), "right")
        return self._items[places - 1]

    def top_up(self, pairs: Array, wanted: Array, topics: Array) -> Array:
        """Add to the packed `pairs` until chooser i has about `wanted[i]` distinct items."""
        for _ in range(TOP_UP_ROUNDS):
            missing = wanted - np.bincount(unpack(pairs)[0], minlength=len(wanted))
            choosers = np.repeat(np.arange(len(wanted)), missing.clip(0))
            if not len(choosers):
                break
            pairs = distinct(np.concatenate([pairs, pack(choosers, self.draw(topics[choosers]))]))
        return pairs
