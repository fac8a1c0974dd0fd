"""How alike a batch's tags, photos and users are, by the embedding."""

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.recommender.learned.embedding import Aligned, Lens, folds_of
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.photos import Photos
from tagfield.recommender.learned.rows import places, spread

USUAL_COSINE = 0.3  # between two tags of a photo. It spares adding up each photo's vectors


class Likeness:
    def __init__(self, evidence: Evidence, aligned: Aligned) -> None:
        self.evidence, self.embedding = evidence, aligned.embedding
        users = evidence.view.queries.users.clip(0)  # a stranger may read any fold
        folds = folds_of(evidence.corpus.users.texts(users.tolist()))
        self.topics = Lens(self.embedding.topics, aligned.tag_rows, folds)
        self.tastes = Lens(self.embedding.tastes, aligned.tag_rows, folds)
        self.users = Lens(self.embedding.users, aligned.user_rows, folds)
        # The directions of the rarest given tag, and of the next rarest.
        leads = evidence.leads
        self.leads = [self.topics.direction(leads, places(leads) == lead) for lead in (0, 1)]
        self.to_other_lead = self._to_other_lead()

    def of_photos(self, photos: Photos, *directions: Array) -> list[Array]:
        """For each direction, its cosine with each photo."""
        tags, links = photos.vocabulary
        weights = self.topics.weights(tags)
        total, squares = links.photo_sums(weights), links.photo_sums(weights**2)
        lengths = np.sqrt(squares + USUAL_COSINE * (total**2 - squares) + 1e-9)
        return [
            links.photo_sums(weights * self.topics.cosines(tags, direction)) / lengths
            for direction in directions
        ]

    def _to_other_lead(self) -> Array:
        """For others' photos with one of the two rarest given tags, the cosine with the other."""
        sample = self.evidence.others_sample
        first, second = self.of_photos(self.evidence.others, *self.leads)
        return np.where(spread(sample.by_tag, places(sample.tags)) == 0, second, first)

    def of_owners(self, photos: Photos) -> Array:
        """The cosine of each photo's owner with the query's user."""
        history, rows = self.evidence.history, photos.rows
        tags, uses = history.tag_sums(np.ones(len(history.sizes)))
        owners = Ragged(rows.offsets, self.evidence.corpus.owners.take(rows.values))
        return self.users.cosines(owners, self.topics.direction(tags, np.log1p(uses)))
