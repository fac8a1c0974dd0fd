"""Everything that methods answer from."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tagfield.core.arrays import Array
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.potential.field import PotentialField

if TYPE_CHECKING:
    from tagfield.recommender.learned import Ranker

Value = TypeVar("Value")


@dataclass
class TrainingData:
    index: Index
    potential: PotentialField | None = None
    ranker: Ranker | None = None
    random_seed: int = 0
    _made: dict[str, Any] = field(default_factory=dict, init=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)

    @property
    def corpus(self) -> Corpus:
        return self.index.corpus

    def once(self, name: str, make: Callable[[], Value]) -> Value:
        """What `make` returns, made on first need and shared by all threads."""
        if name not in self._made:
            with self._lock:
                if name not in self._made:
                    self._made[name] = make()
        value: Value = self._made[name]
        return value

    @property
    def nodes(self) -> Array:
        """Each user's node in the potential field, or -1."""

        def align() -> Array:
            keys = self.potential.user_keys if self.potential else np.zeros(0, np.int64)
            node_of_key = np.full(max(keys.max(initial=0), self.corpus.user_keys.max()) + 1, -1)
            node_of_key[keys] = np.arange(len(keys))
            return node_of_key[self.corpus.user_keys]

        return self.once("nodes", align)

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
