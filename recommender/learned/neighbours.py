"""The tags that a candidate keeps company with, and the users who are like a query's."""

import numpy as np

from tagfield.db.arrays import Array, Ragged
from tagfield.recommender.learned.photos import Photos
from tagfield.recommender.learned.rows import keys, spread, sums
from tagfield.recommender.learned.view import View

PHOTOS_A_CANDIDATE, PHOTOS_A_TAG = 6, 60


class Company(Photos):
    """A few of other users' photos with each candidate."""

    def __init__(self, view: View, candidates: Ragged) -> None:
        sample = view.having(candidates, view.others, PHOTOS_A_CANDIDATE)
        super().__init__(view.corpus, sample.photos)
        self._by_tag, self._links = sample.by_tag, self.links(candidates)

    def mean(self, one_a_photo: Array) -> Array:
        return np.asarray(sums(self._by_tag, one_a_photo) / np.maximum(self._by_tag.lengths, 1))

    def likeness_to(self, vector: Array) -> Array:
        """How like a vector over the candidates the rest of the tags on those photos are."""
        rest = self._links.photo_sums(vector) - spread(self._by_tag, vector)
        return self.mean(rest.clip(0) / np.sqrt(self.sizes))


def kinship(view: View, photos: Ragged, tags: Ragged, weights: Array) -> Array:
    """For each photo, the weight of those of `tags` that its owner uses, less for heavy users."""
    owners, ends = view.corpus.owners, view.corpus.user_photos
    sample = view.having(tags, view.others, PHOTOS_A_TAG)
    votes = view.votes(sample.by_tag) * spread(sample.by_tag, weights)
    users, places = np.unique(
        keys(sample.photos, owners[sample.photos.values]), return_inverse=True
    )
    totals = np.bincount(places, votes, len(users) + 1)

    theirs = owners[photos.values]
    wanted = keys(photos, theirs)
    found = users.searchsorted(wanted)
    shared = totals[found] * (np.append(users, -1)[found] == wanted)
    return np.asarray(shared / (ends[theirs + 1] - ends[theirs] + 10) ** 0.25)
