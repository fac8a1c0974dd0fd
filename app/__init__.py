"""Crawl Flickr's contact graph, build tag data sets, and recommend and evaluate tags.

Names load on first use, because this module runs before every command.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tagfield.config import VERSION as __version__
from tagfield.config.errors import TagfieldError
from tagfield.config.reporter import Reporter

if TYPE_CHECKING:
    from tagfield.graphs import topological_potential
    from tagfield.store import Store, open

_HOMES = {"Store": "store", "open": "store", "topological_potential": "graphs"}
__all__ = ["Reporter", "Store", "TagfieldError", "__version__", "open", "topological_potential"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagfield' has no attribute {name!r}")
    return getattr(import_module(f"tagfield.{_HOMES[name]}"), name)
