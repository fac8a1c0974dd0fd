"""Crawl Flickr's contact graph, build tag data sets, and recommend and evaluate tags."""

from tagfield.core import VERSION as __version__
from tagfield.core.errors import TagfieldError
from tagfield.core.reporter import Reporter

# Lazy, because this module runs before every command.
lazy from tagfield.api.experiment import experiment
lazy from tagfield.api.graphs import topological_potential
lazy from tagfield.api.recommending import Suggestion
lazy from tagfield.api.store import Store, open
lazy from tagfield.config.methods import ContextSettings, MethodSettings
lazy from tagfield.config.recommend import Query
lazy from tagfield.etl.spark import count_files
lazy from tagfield.evaluation.experiment import Experiment
lazy from tagfield.evaluation.result import Evaluation
lazy from tagfield.recommender.interface import Recommender
lazy from tagfield.recommender.methods.plugins import Context, Scorer

__all__ = [
    "Context", "ContextSettings", "Evaluation", "Experiment", "MethodSettings", "Query",
    "Recommender", "Reporter", "Scorer", "Store", "Suggestion", "TagfieldError", "__version__",
    "count_files", "experiment", "open", "topological_potential",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
