"""LightGBM's trees as plain arrays, so that answering never has to import it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel

DEPTH = 6
FORKS = 2**DEPTH - 1
ROWS_PER_BLOCK = 64


@dataclass(frozen=True)
class Trees:
    """One full binary tree a row. Fork i leads to 2i + 1, or above its threshold to 2i + 2."""

    columns: Array
    thresholds: Array
    leaves: Array

    @classmethod
    def of(cls, dumped: list[dict[str, Any]]) -> Trees:
        """From the "tree_info" of `Booster.dump_model`."""
        forks = (len(dumped), FORKS)
        trees = cls(np.zeros(forks, np.uint8), np.zeros(forks), np.zeros((len(dumped), FORKS + 1)))
        for tree, info in enumerate(dumped):
            level = [info["tree_structure"]]
            for _ in range(DEPTH):
                for fork, node in enumerate(level, len(level) - 1):
                    trees.columns[tree, fork] = node.get("split_feature", 0)
                    trees.thresholds[tree, fork] = node.get("threshold", 0)
                # A leaf that comes early is copied down both sides.
                level = [n.get(side, n) for n in level for side in ("left_child", "right_child")]
            trees.leaves[tree] = [node["leaf_value"] for node in level]
        return trees

    def scores(self, inputs: Array) -> Array:
        scores = np.zeros(len(inputs))
        forks = np.empty(ROWS_PER_BLOCK, np.uint8)
        _walk(self.columns, self.thresholds, self.leaves, inputs, forks, scores)
        return scores


@kernel
def _walk(
    columns: Array, thresholds: Array, leaves: Array, inputs: Array, forks: Array, scores: Array
) -> None:
    """A block of rows goes down a tree level by level, so that no step waits for the last."""
    for first in range(0, len(inputs), ROWS_PER_BLOCK):
        block = inputs[first : first + ROWS_PER_BLOCK]
        for tree in range(len(leaves)):
            for level in range(DEPTH):
                for row in range(len(block)):
                    fork = forks[row] if level else np.uint8(0)
                    above = block[row, columns[tree, fork]] > thresholds[tree, fork]
                    forks[row] = 2 * fork + 1 + above
            for row in range(len(block)):
                scores[first + row] += leaves[tree, forks[row] - FORKS]
