"""The definitions, as array functions.

Sweeps describe a pair of users by one positive number, its *key*: the hops between them, or the
conductance C of their parallel paths. A key of 0 means that the pair is out of reach.
"""

from collections.abc import Callable

import numpy as np

from tagfield.core.arrays import Array

# Equations 1 to 3, in terms of the distance scaled by σ.
KERNELS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda x: np.exp(-(x * x)),
    "reciprocal": lambda x: 1 / (x + 1),
    "inverse-square": lambda x: 1 / (x * x + 1),
}


def sigma_power(kernel: str) -> int:
    """The Gaussian divides a distance by σ, and the other two multiply it."""
    return -1 if kernel == "gaussian" else 1


def pair_potential(kernel: str, sigma: float, distances: Array) -> Array:
    """k(D), which is 1 at no distance and 0 at an infinite one."""
    with np.errstate(over="ignore", under="ignore"):
        return KERNELS[kernel](distances * sigma if sigma_power(kernel) > 0 else distances / sigma)


def path_conductances(longest: int) -> Array:
    """What one path adds to C, by its length: 1 / (e^L − 1), from equations 5 and 6."""
    return np.append(0.0, 1 / np.expm1(np.arange(1, longest + 1)))


def distances_of(distance: str, keys: Array) -> Array:
    """D = ln(1 + 1/C) for parallel paths (equation 7), or else the hops."""
    if distance == "hops":
        return np.where(keys > 0, keys, np.inf)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log1p(1 / keys))


def entropy(potentials: Array, sizes: Array) -> float:
    """Equation 4, where `sizes[i]` users have `potentials[i]`."""
    shares = potentials / np.sum(potentials * sizes)
    return float(-np.sum(sizes * shares * np.log(shares)))


def ranks(potentials: Array) -> Array:
    """0 for the highest. Values equal to 12 significant digits tie, and keep their order."""
    powers = np.floor(np.log10(np.maximum(potentials, np.finfo(float).tiny)))
    rounded = np.round(potentials / 10**powers, 11)
    carried = rounded == 10
    order = np.lexsort((-np.where(carried, 1, rounded), -(powers + carried)))
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank
