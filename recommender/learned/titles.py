"""The titles of each user's newest photos, kept with the model so that a query opens no store."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
lazy import pyarrow as pa

from tagfield.core.arrays import Array, Vocabulary
from tagfield.recommender.learned import kernels
from tagfield.recommender.learned.spelling import MAX_TEXT
from tagfield.recommender.training_data import TrainingData

TITLES = 6  # of a user's newest runs
PHOTOS_PER_READ = 50_000


@dataclass(frozen=True)
class RecentTitles:
    keys: Array  # photos.id, ascending
    titles: Vocabulary

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        corpus, ends = data.corpus, data.corpus.user_photos
        never, runs = np.full(len(corpus.users), kernels.NEVER), data.index.postings.runs
        _, photos = kernels.newest_runs(ends[:-1], ends[1:], never, TITLES, (corpus.times, runs))
        keys = np.sort(corpus.photo_keys[photos])
        parts = np.array_split(keys, len(keys) // PHOTOS_PER_READ + 1)
        texts = chain.from_iterable(map(data.texts, parts))
        return cls(keys, Vocabulary.of(pa.array([(title or "")[:MAX_TEXT] for title, _ in texts])))

    def read(self, data: TrainingData, keys: Array) -> list[str | None]:
        """The titles of any photos. A query about an earlier time needs some from the store."""
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        if np.array_equal(self.keys[places], keys):
            return [*self.titles.texts(places.tolist())]
        return [title for title, _ in data.texts(keys)]
