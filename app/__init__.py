"""Crawl Flickr's contact graph, build tag data sets, and recommend and evaluate tags.

Names load on first use, because this module runs before every command.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tagfield.config import VERSION as __version__
from tagfield.config.errors import TagfieldError
from tagfield.config.reporter import Reporter

if TYPE_CHECKING:
    from tagfield.config.recommend import Query
    from tagfield.etl.spark import count_files
    from tagfield.graphs import topological_potential
    from tagfield.recommender.evaluation.result import Evaluation
    from tagfield.recommender.plugins import Context
    from tagfield.recommending import Suggestion
    from tagfield.store import Store, open

_HOMES = {
    "Context": "recommender.plugins",
    "Evaluation": "recommender.evaluation.result",
    "Query": "config.recommend",
    "Store": "store",
    "Suggestion": "recommending",
    "count_files": "etl.spark",
    "open": "store",
    "topological_potential": "graphs",
}
__all__ = [
    "Context", "Evaluation", "Query", "Reporter", "Store", "Suggestion", "TagfieldError",
    "__version__", "count_files", "open", "topological_potential",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagfield' has no attribute {name!r}")
    return getattr(import_module(f"tagfield.{_HOMES[name]}"), name)
