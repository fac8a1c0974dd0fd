"""What several families of features need to know about the candidates."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.embedding import Aligned
from tagfield.recommender.learned.evidence import Evidence, Matched
from tagfield.recommender.learned.features.likeness import Likeness
from tagfield.recommender.learned.rows import places, ranks, shares, softmax, spread
from tagfield.recommender.learned.view import Sample

Columns = dict[str, Array]  # each has a number for each candidate


class Candidates:
    def __init__(self, evidence: Evidence, aligned: Aligned) -> None:
        self.evidence, self.view, self.tags = evidence, evidence.view, evidence.tags
        self.links = {name: s.photos.links(self.tags) for name, s in evidence.sources.items()}
        self.likeness = Likeness(evidence, aligned)
        self.ranks = ranks(self.tags, evidence.mixture)
        self.usage = self.view.usage(self.tags)
        self.rate = evidence.rate(self.usage.other_runs)
        self.rarity = evidence.rarity(self.usage.other_users)
        self.uses = self.links["history"].sums(np.ones(len(evidence.ago)))
        self.habit = self.links["history"].sums(evidence.habit)
        self.expected = self.share("others")
        # Summed over a tag's photos, the share of a given tag's users who add that tag.
        self.chance = shares(evidence.others_sample.by_tag, evidence.votes, doubt=1)

    def each(self, one_a_query: Array) -> Array:
        return spread(self.tags, one_a_query)

    def share(self, source: str) -> Array:
        """What a source gives to the mixture."""
        return self.links[source].sums(self.evidence.sources[source].weights)

    def favouring(self, source: str, log_odds: Array) -> Array:
        """The share of a source's photos that have the candidate, when some count for more."""
        rows = self.evidence.sources[source].photos.rows
        return self.links[source].sums(softmax(rows, log_odds))

    def jaccard(self, photos: Matched) -> Array:
        """Of each photo's tags and the given tags."""
        given = spread(photos.rows, self.evidence.given_count)
        return np.asarray(photos.shared / (photos.sizes + given - photos.shared))


def freshness(ages: Array) -> Array:
    """1 for a second, 0.1 for a day and 0.03 for a year; 0 for a photo that is not earlier."""
    return np.asarray((ages > 0) * np.maximum(ages, 1) ** -0.2)


def by_lead(sample: Sample, weights: Array) -> tuple[Array, Array]:
    """The weights of the photos of the rarest given tag, and of the next rarest."""
    lead = spread(sample.by_tag, places(sample.tags))
    return weights * (lead == 0), weights * (lead == 1)
