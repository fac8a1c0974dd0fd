"""The search for the σ of least entropy (Hu's Algorithm 1, on a log scale).

Entropy is flat at both ends and can dip more than once, which would mislead a golden-section
search alone. So a grid comes first, and each dip in it is then narrowed down.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import in_threads
from tagfield.recommender.potential.formulas import KERNELS, sigma_power

GRID_POINTS = 80
NEGLIGIBLE = 1e-3
TOLERANCE = 2e-5  # of σ, relative
GOLDEN = (math.sqrt(5) - 1) / 2


class Search(NamedTuple):
    sigma: float
    on_boundary: bool  # no σ inside the bracket does better than one of its ends
    curve: list[dict[str, float]]  # "sigma" and "entropy", by rising σ


def bracket(kernel: str, distances: Array, user_count: int) -> tuple[float, float]:
    """From where all others together add a negligible share, to where each adds nearly all."""
    scaled = np.geomspace(1e-4, 1e12, 1601)
    strengths = KERNELS[kernel](scaled)
    near = scaled[strengths > 1 - NEGLIGIBLE][-1] / distances.max()
    far = scaled[strengths < NEGLIGIBLE / user_count][0] / distances.min()
    low, high = sorted(float(factor) ** sigma_power(kernel) for factor in (near, far))
    return low, high


def least_entropy(entropy_at: Callable[[float], float], low: float, high: float) -> Search:
    sigmas = np.geomspace(low, high, GRID_POINTS).tolist()
    # Rounding keeps the noise on a flat stretch from passing for dips.
    grid = [round(value, 11) for value in in_threads(entropy_at, sigmas)]
    dips = [
        (sigmas[i - 1], sigmas[i + 1])
        for i in range(1, GRID_POINTS - 1)
        if grid[i - 1] > grid[i] <= grid[i + 1]
    ]
    minima = list(in_threads(lambda dip: _golden_section(entropy_at, *dip), dips))
    candidates = [(low, grid[0]), (high, grid[-1]), *minima]
    sigma, _ = min(candidates, key=lambda point: round(point[1], 10))
    points = sorted([*zip(sigmas, grid, strict=True), *minima])
    return Search(sigma, sigma in (low, high), [{"sigma": x, "entropy": y} for x, y in points])


def _golden_section(
    function: Callable[[float], float], low: float, high: float
) -> tuple[float, float]:
    def between(start: float, end: float) -> tuple[float, float]:
        point = start * (end / start) ** GOLDEN
        return point, function(point)

    left, right = between(high, low), between(low, high)
    while high / low > 1 + TOLERANCE:
        if left[1] < right[1]:
            high, right = right[0], left
            left = between(high, low)
        else:
            low, left = left[0], right
            right = between(low, high)
    return left if left[1] < right[1] else right
