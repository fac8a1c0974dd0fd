"""The interface of every method: built in, fused or written by a user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args, get_type_hints

import numpy as np

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import load_arrays, save_arrays
from tagfield.core.reporter import Reporter
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData


@dataclass(frozen=True)
class Reason:
    """Where a suggested tag came from.

    Attributes:
        context: The kind of evidence, such as "personal" or "groups".
        text: The reason in words.
        sources: The ids of the contacts or groups that have the tag most.
    """

    context: str
    text: str
    sources: tuple[str, ...] = ()


class Recommender:
    """A method with its settings, on one set of training data.

    A subclass implements `recommend`, and annotates `settings` with its own `MethodSettings`.
    One that trains implements `fit` and annotates `state` with a dataclass of numpy arrays, which
    is then saved and loaded for it. Several threads may call `recommend` and `explain` at once.
    """

    settings: MethodSettings
    state: Any = None

    # The stage of `build` that fits this method. It must then answer with `state` None, as
    # `untrained` describes, and with a state that was fitted on an earlier index of the store.
    build_stage: ClassVar[str | None] = None
    untrained: ClassVar[str] = ""
    # The default reason is Reason(context, "no. 3 in {evidence} (name)").
    context = "collective"
    evidence = "the method's scores"

    def __init__(
        self,
        name: str,
        settings: MethodSettings,
        data: TrainingData,
        parts: Sequence[Recommender] = (),
    ) -> None:
        self.name, self.settings, self.data, self.parts = name, settings, data, parts

    @property
    def inputs(self) -> tuple[str, ...]:
        """Which of a query's tags, user, history, time, place, item, taken, title and description
        it reads. A subclass may set a tuple instead."""
        return tuple(dict.fromkeys(key for part in self.parts for key in part.inputs))

    @property
    def gives_probabilities(self) -> bool:
        """Whether a score is the probability that the tag will be used."""
        return False

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int] | None:
        """Learn `self.state` from `self.data`, and return any counts worth reporting."""
        return None

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        """The best `k` tags for each query, as arrays of shape (queries, k).

        `queries.rank` and `queries.rank_each` make them from scores: they leave out given tags,
        apply prefixes and break ties.
        """
        raise NotImplementedError

    def explain(
        self, queries: QueryBatch, row: int, ranks: Mapping[int, int]
    ) -> list[list[Reason]]:
        """The reasons for each tag of `ranks`, which maps it to its rank in query `row`'s list."""
        return [
            [Reason(self.context, f"no. {rank} in {self.evidence} ({self.name})")]
            for rank in ranks.values()
        ]

    def save(self, folder: Path) -> None:
        """Write what `fit` learned into an empty folder."""
        save_arrays(self.state, folder)

    def load(self, folder: Path) -> None:
        """Read what `save` wrote, in place of `fit`."""
        hint = get_type_hints(type(self))["state"]
        kind, *_ = get_args(hint) or [hint]  # it may be `Kind | None`
        self.state = load_arrays(kind, folder)

    def lacks(self) -> list[str]:
        """What the data lacks for the whole method, such as "no contacts"."""
        return list(dict.fromkeys(lack for part in self.parts for lack in part.lacks()))

    def can_answer(self) -> bool:
        """False if what it lacks leaves every answer empty. It is then not fitted."""
        return not self.parts or any(part.can_answer() for part in self.parts)

    def rank(self, queries: QueryBatch, k: int) -> Rankings:
        """`recommend`, computed once for a batch however many fusions ask."""
        return queries.once((self, k), lambda: self.recommend(queries, k))
