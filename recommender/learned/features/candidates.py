"""What several families of features need to know about the candidates."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.embedding import Aligned
from tagfield.recommender.learned.neighbors import IncidenceMatrix, Neighbors
from tagfield.recommender.learned.queries import unit
from tagfield.recommender.learned.retrieval import CandidateGenerator
from tagfield.recommender.learned.titles import RecentTitles

type Features = Iterator[tuple[str, Array]]

RECENT = 32  # runs of the user that are compared one by one
TOPICAL = ("others", "both", "item", "place", "text")  # sources that say what a photo is of


class Candidates:
    """Each query's candidate `tags`, and what several families need to know about them."""

    def __init__(
        self,
        found: CandidateGenerator,
        tags: Array,
        mixture: Array,
        aligned: Aligned,
        titles: RecentTitles,
    ) -> None:
        self.aligned, self.titles = aligned, titles
        self.found, self.queries, self.tags, self.mixture = found, found.queries, tags, mixture
        self.on = {name: photos.incidence(tags) for name, photos in found.sources.items()}
        self.runs, self.users, _ = self.queries.usage(tags)
        self.rate = found.rate(self.runs)
        self.idf = np.log((len(found.corpus.users) + 2) / (self.users + 1))
        self.habit = self.on["own"].sum(found.habit)
        self.uses = self.on["own"].sum(np.ones(len(found.sources["own"]), "f4"))
        self.shares = {name: on.sum(found.weights[name]) for name, on in self.on.items()}
        # What other users would expect here.
        self.expected = np.sum([self.shares[name] for name in TOPICAL if name in self.on], axis=0)

    def among(self, tags: Array) -> Array:
        return np.asarray((self.tags[:, None] == tags[..., None]).any(axis=1))

    def shared(self, photos: Neighbors) -> Array:
        """How many given tags each photo has."""
        return photos.incidence(self.found.leads).dot(self.found.leads >= 0)

    @cached_property
    def shared_by_others(self) -> Array:
        return self.shared(self.found.sources["others"])

    def like_user(self, on: IncidenceMatrix) -> Array:
        """The cosine of each photo's tags with the user's."""
        profile = unit(np.sqrt(self.habit) * self.idf)
        return np.asarray(on.dot(profile) / np.sqrt(on.neighbors.sizes))

    @cached_property
    def recent(self) -> Array:
        return self.newest(RECENT)

    def newest(self, count: int) -> Array:
        """(queries, count, candidates) Whether each of the user's newest runs has each tag."""
        own = self.found.sources["own"]
        return self.on["own"].dense(own.positions.astype(int), np.ones(len(own)), count)

    def of_recent(self, values: Array, missing: float = 0, count: int = RECENT) -> Array:
        """(queries, count) The values of the user's newest runs."""
        own, steps = self.found.sources["own"], np.arange(count)
        places = np.where(steps < own.counts[:, None], own.offsets[:-1, None] + steps, -1)
        return np.append(values, missing).astype("f4")[places]

    @cached_property
    def spelled(self) -> tuple[Array, Array, Array]:
        return spelling.spelled(self.queries, self.tags)
