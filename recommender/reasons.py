"""Until its callers move to `interface` and `sources`."""

from typing import Any

from tagfield.recommender import sources as moved
from tagfield.recommender.interface import Reason

__all__ = ["Reason", "sources"]


def sources(batch: Any, method: Any, query: int, tags: list[int]) -> list[tuple[str, ...]]:
    return moved.sources(batch.model, method, batch.numbered, query, tags)
