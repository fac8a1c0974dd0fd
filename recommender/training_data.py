"""Everything that methods learn and answer from."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.potential.field import PotentialField

type Texts = list[tuple[str | None, str | None]]


def _no_texts(photo_keys: Array) -> Texts:
    return [(None, None)] * len(photo_keys)


class Memo:
    """Values that are made on first need and shared by all threads."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._made:
            with self._locks.setdefault(key, threading.Lock()):  # a slow value delays no other
                if key not in self._made:
                    self._made[key] = make()
        value: Value = self._made[key]
        return value


@dataclass(eq=False)
class TrainingData:
    """A build of the store, or a split's training part.

    Attributes:
        index: The photos, users, contacts and groups, with the tags' postings and co-occurrence.
        potential: The topological potential of the contact graph, if it has been computed.
        tag_settings: Which tags and photos count. They hold for a query's history too.
        texts: Gives the (title, description) of each of some `corpus.photo_keys`. It reads the
            store, which takes a millisecond.
        once: `once(key, make)` is what `make` returns, made once for this data.
    """

    index: Index
    potential: PotentialField | None = None
    random_seed: int = 0
    tag_settings: TagSettings = field(default_factory=TagSettings)
    texts: Callable[[Array], Texts] = _no_texts
    once: Memo = field(default_factory=Memo, init=False)

    @property
    def corpus(self) -> Corpus:
        return self.index.corpus

    @cached_property
    def tag_number(self) -> Callable[[str], int]:
        """`corpus.tags.find`, which remembers recent answers."""
        return lru_cache(1 << 16)(self.corpus.tags.find)

    @cached_property
    def user_number(self) -> Callable[[str], int]:
        return lru_cache(1 << 12)(self.corpus.users.find)

    @cached_property
    def nodes(self) -> Array:
        """Each user's node in the potential field, or -1."""
        keys = self.potential.user_keys if self.potential else np.zeros(0, np.int64)
        node_of_key = np.full(max(keys.max(initial=0), self.corpus.user_keys.max()) + 1, -1)
        node_of_key[keys] = np.arange(len(keys))
        return np.asarray(node_of_key[self.corpus.user_keys])

    def lack(self, context: str) -> str | None:
        """Why a context is empty for every user, if it is."""
        corpus = self.corpus
        if context in ("contacts", "community") and not len(corpus.contacts.values):
            return "no contacts"
        if context == "community" and not self.potential:
            return "no influence stage"
        if context == "groups" and not (
            len(corpus.pools.values) and len(corpus.memberships.values)
        ):
            return "no groups"
        return None
