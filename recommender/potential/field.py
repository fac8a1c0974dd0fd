"""The finished potentials, with what it takes to work out a pair's potential later."""

from dataclasses import dataclass

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.potential.formulas import distances_of, pair_potential
from tagfield.recommender.potential.hops import hop_counts
from tagfield.recommender.potential.paths import conductances
from tagfield.recommender.potential.twins import TwinGraph


@dataclass(frozen=True)
class PotentialField:
    """Nodes are numbered from 0, in the order that breaks ties."""

    user_keys: Array  # the caller's number for each node; in a store, users.id
    potential: Array
    rank: Array  # 0 is highest
    graph: TwinGraph
    kernel: str
    distance: str
    path_length: int
    sigma: float

    def distances(self, node: int, others: Array) -> Array:
        """D(other, node) for each of `others`; infinite for those out of reach."""
        class_of, others = self.graph.class_of, np.asarray(others, np.int64)
        find_keys = hop_counts if self.distance == "hops" else conductances
        keys = find_keys(self.graph, self.path_length, int(class_of[node]), class_of[others])
        return np.where(others == node, 0.0, distances_of(self.distance, keys))

    def pairwise(self, node: int, others: Array) -> Array:
        """k(D(other, node)) for each of `others`."""
        return pair_potential(self.kernel, self.sigma, self.distances(node, others))

    def closeness(self, node: int, others: Array) -> Array:
        """1 / (1 + D): it orders `others` as `pairwise` does, but is 0 only out of reach.

        At the small σ of a real graph, the Gaussian of most distances underflows to 0.
        """
        return np.asarray(1 / (1 + self.distances(node, others))).round(12)
