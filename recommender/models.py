"""The one way to get a method ready to answer: load what was saved, or else fit it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from tagfield.core.errors import SettingsError, TagfieldError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.recommender.interface import Recommender
from tagfield.recommender.registry import Method, Methods
from tagfield.recommender.training_data import Memo, TrainingData


class ModelCache(Protocol):
    """Where the models of one set of training data are kept between runs."""

    def find(self, method: Method, data: TrainingData) -> Path | None: ...

    def keep(self, method: Method, model: Recommender, summary: dict[str, int]) -> None: ...


class Models:
    """The registry's methods on one set of training data. Any thread may ask for one.

    Args:
        saved: Without it, a method that trains is fitted, and nothing is kept.
        built: The methods that `build` has fitted. If it is given, those with a `build_stage`
            come from here or stay untrained, so that a query never waits for them.
    """

    def __init__(
        self,
        data: TrainingData,
        methods: Methods,
        reporter: Reporter = SILENT,
        saved: ModelCache | None = None,
        built: Mapping[str, Path] | None = None,
    ) -> None:
        self.data, self.methods, self.reporter = data, methods, reporter
        self._saved, self._built, self._once = saved, built, Memo()

    def __getitem__(self, method: str | Method) -> Recommender:
        """A method by name, which is prepared once, or a variation of one."""
        if isinstance(method, str):
            tree = tuple(self.methods.tree(method).values())
            return self._once(tree, lambda: self[tree[0]])
        parts = [self[part] for part in method.settings.part_names()]
        model = method.kind(method.name, method.settings, self.data, parts)
        if method.kind.fit is not Recommender.fit and model.can_answer():
            self._train(method, model)
        return model

    def _train(self, method: Method, model: Recommender) -> None:
        stage = model.build_stage
        if self._built is not None and stage and method.settings == type(method.settings)():
            if stage in self._built:
                model.load(self._built[stage])
            return
        if self._saved and (folder := self._saved.find(method, self.data)):
            with suppress(OSError, ValueError, EOFError):  # it is a cache, and can be fitted anew
                model.load(folder)
                return
        summary = fit(model, self.reporter)
        if self._saved and (is_dataclass(model.state) or method.kind.save is not Recommender.save):
            self._saved.keep(method, model, summary)


def fit(model: Recommender, reporter: Reporter) -> dict[str, int]:
    """Fit with the data's seed, and return the counts that the method reports."""
    try:
        return model.fit(np.random.default_rng(model.data.random_seed), reporter) or {}
    except TagfieldError:
        raise
    except Exception as error:
        raise SettingsError(f"fitting {model.name} failed: {error!r}") from error
