"""The trained ranker. It knows tags and users by name, so it suits any index of its store."""

from dataclasses import dataclass

from tagfield.core.arrays import Array
from tagfield.recommender.learned.embedding import Embedding
from tagfield.recommender.learned.network import Scaling, chance, network_scores
from tagfield.recommender.learned.trees import Trees

# The trees start from a part of a network's score, which leaves them room to disagree with it.
NETWORK_SHARE, OFFSET = 0.7, -1.0


@dataclass(frozen=True)
class Ranker:
    """The mean of a few members, each a network and the trees that were grown on top of it."""

    embedding: Embedding
    scaling: Scaling
    networks: Array  # a row of parameters for each member
    trees: Trees  # of all the members

    def scores(self, features: Array) -> Array:
        """Between 0 and 1."""
        inputs = self.scaling.apply(features)
        total = self.trees.scores(inputs)
        for network in self.networks:
            total += starting_score(network_scores(network, inputs))
        return chance(total / len(self.networks))


def starting_score(network_log_odds: Array) -> Array:
    return NETWORK_SHARE * network_log_odds + OFFSET
