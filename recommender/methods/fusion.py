"""Fusions: from several ranked lists to one (Hu §5.5, Rae §4.6)."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from tagfield.config.methods import MAX_LIST_LENGTH, MethodSettings
from tagfield.core.arrays import Ragged
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.kernels import ADD, KEEP_FIRST
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings


class FusionSettings(MethodSettings):
    fusion: Literal["sum", "borda", "simple"]
    parts: tuple[str, ...] = Field(min_length=2)
    weights: tuple[PositiveFloat, ...] | None = None
    k: int = Field(7, ge=0)  # how many tags Simple-k takes from the first part
    depth: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if self.weights and (len(self.weights) != len(self.parts) or self.fusion == "simple"):
            raise ValueError("give one weight for each part, and none to a simple fusion")
        return self

    def part_names(self) -> tuple[str, ...]:
        return self.parts


class Fusion(Recommender):
    """Sum adds the parts' scores. Borda gives a list's first tag the length of the longest list,
    the next one less, and so on. Simple-k takes k tags from the first part, then the others'."""

    settings: FusionSettings

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        depth = self.settings.depth or queries.depth
        usual = self._fused(queries, queries.without_prefix(), depth, k)
        if not queries.has_prefix:
            return usual
        return queries.with_completions(usual, self._fused(queries, queries, max(depth, k), k))

    def _fused(self, queries: QueryBatch, asked: QueryBatch, depth: int, k: int) -> Rankings:
        settings, parts = self.settings, [part.rank(asked, depth) for part in self.parts]
        lists = [part.tags for part in parts]
        weights = settings.weights or [1.0] * len(parts)
        if settings.fusion == "sum":
            points = [part.scores * weight for part, weight in zip(parts, weights, strict=True)]
        elif settings.fusion == "borda":
            longest = np.maximum.reduce([(tags >= 0).sum(axis=1) for tags in lists])
            countdown = longest[:, None] - np.arange(depth)
            points = [countdown * weight for weight in weights]
        else:  # The first list goes on if the others run out.
            lists = [lists[0][:, : settings.k], *lists[1:], lists[0][:, settings.k :]]
            points = [1 / np.maximum((np.hstack(lists) >= 0).cumsum(axis=1), 1)]
        tags = np.concatenate(lists, axis=1)
        entries = Ragged(np.arange(len(tags) + 1) * tags.shape[1], tags.ravel())
        rule = KEEP_FIRST if settings.fusion == "simple" else ADD
        return queries.rank(entries, np.concatenate(points, axis=1).ravel(), k, rule=rule)

    def explain(
        self, queries: QueryBatch, row: int, ranks: Mapping[int, int]
    ) -> list[list[Reason]]:
        """The reasons of each part that listed the tag."""
        depth = self.settings.depth or queries.depth
        if queries.completions(row) is not None:
            depth = max(depth, *ranks.values(), 1)
        reasons: dict[int, list[Reason]] = {tag: [] for tag in ranks}
        for part in self.parts:
            listed = part.rank(queries, depth).tags[row].tolist()
            found = {tag: rank for rank, tag in enumerate(listed, 1) if tag in ranks}
            for tag, own in zip(found, part.explain(queries, row, found), strict=True):
                reasons[tag] += own
        return [list(dict.fromkeys(own)) for own in reasons.values()]
