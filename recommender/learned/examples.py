"""Training queries, cut from a corpus so that none can see its own photo.

They imitate the ways in which the ranker is asked: for a user's next photos, for photos long
after the store ends, for a photo amid its owner's others, and with any number of given tags.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, Ragged
from tagfield.db.corpus import describe_photos
from tagfield.db.database import Database
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import Postings, invert
from tagfield.etl.index.tag_sets import has_new_tag_set
from tagfield.evaluation.protocols import Holdout
from tagfield.recommender.batch import BATCH_SIZE
from tagfield.recommender.learned.embedding import Aligned, Embedding
from tagfield.recommender.learned.factorising import fit_embedding
from tagfield.recommender.learned.rows import ragged
from tagfield.recommender.learned.view import View
from tagfield.recommender.queries import Queries

MIN_QUERIES, QUERIES_PER_PHOTO, MAX_QUERIES = 2000, 0.8, 40_000
MAX_DRAWS = 4  # of one photo, each with other given tags
PHOTOS_PER_USER = 8  # a user with more gets no more queries
CUTS = (0.6, 0.8)  # the shares of the photos, oldest first, that some queries are left with
# Shares of the queries: by their number of given tags, and of each special kind.
GIVEN = {0: 0.12, 1: 0.08, 2: 0.7, 3: 0.04, 5: 0.04, 10: 0.02}
AFTER_PER_CUT, AMID, TITLED, UNTIMED = 0.12, 0.04, 0.25, 0.06
MAX_SKIPPED = 4  # tag sets between the end of a query's history and its photo
YEAR = 365 * 86_400


@dataclass(frozen=True)
class Examples:
    view: View
    aligned: Aligned
    answers: Ragged  # each query's hidden tags; -1 for one that the view lacks
    random: np.random.Generator  # this batch's own, as threads take batches in any order


class Examiner:
    """Chooses the photos to ask about, and what each query is given and may see."""

    def __init__(self, db: Database, index: Index, random_seed: int) -> None:
        self.db, self.corpus, self.postings = db, index.corpus, index.postings
        self.random = np.random.default_rng(random_seed)
        corpus, tags = self.corpus, self.corpus.photo_tags
        self.times = corpus.times[: corpus.photo_count]
        # A repeated tag set is trivial to complete, and teaches nothing.
        self.new = np.flatnonzero(has_new_tag_set(tags.offsets, tags.values, corpus.user_photos))
        self.usable = self.new[self._sizes(self.new) > 1]

        count = np.clip(QUERIES_PER_PHOTO * corpus.photo_count, MIN_QUERIES, MAX_QUERIES)
        is_cut = corpus.dated and len(self.usable)
        cuts = np.quantile(self.times, CUTS, method="lower").tolist() if is_cut else []
        self.after = {
            cut: self._draw(self.usable[self.times[self.usable] > cut], count * AFTER_PER_CUT)
            for cut in cuts
        }
        self.photos = self._draw(self.usable, count - sum(map(len, self.after.values())))
        self.query_count = len(self.photos) + sum(map(len, self.after.values()))

    @cached_property
    def embedding(self) -> Embedding:
        return fit_embedding(self.corpus, self.postings)

    def rounds(self) -> list[Iterator[Examples]]:
        """Each round has a corpus of its own. Finish one before the next, to hold only one."""
        whole = self._batches(self.corpus, self.postings, self.photos, *self._hidden(self.photos))
        return [whole, *map(self._after_cut, self.after)]

    def _after_cut(self, cut: int) -> Iterator[Examples]:
        photos = self.after[cut]
        past = Holdout(photos, cut).training(self.corpus)
        postings = invert(past.photo_tags, past.owners, len(past.tags))
        stops = past.user_photos[self.corpus.owners[photos] + 1]
        yield from self._batches(past, postings, photos, stops, stops)

    def _sizes(self, photos: Array) -> Array:
        offsets = self.corpus.photo_tags.offsets
        return np.asarray(offsets[photos + 1] - offsets[photos])

    def _draw(self, photos: Array, count: float) -> Array:
        """At random, favouring photos with several tags, and giving heavy users no extra say."""
        owners = self.corpus.owners[photos]
        odds = np.where(self._sizes(photos) >= 4, 1, 0.1)
        odds /= np.maximum(np.bincount(owners, odds)[owners], PHOTOS_PER_USER)
        # A race in which each photo arrives at its own rate, and again more and more slowly.
        arrivals = self.random.exponential(size=len(photos)) / odds
        if len(photos) > count:
            first = np.argpartition(arrivals, int(count))[: int(count)]
            first.sort()
            photos, odds, arrivals = photos[first], odds[first], arrivals[first]
        waits = self.random.exponential(size=(MAX_DRAWS, len(photos))) / odds
        times = arrivals + (waits * np.arange(MAX_DRAWS)[:, None]).cumsum(axis=0)
        return np.sort(np.tile(photos, MAX_DRAWS)[np.argsort(times, axis=None)[: int(count)]])

    def _hidden(self, photos: Array) -> tuple[Array, Array]:
        """The range of its owner's photos that each query must not see, in whole runs."""
        corpus, runs = self.corpus, self.postings.runs
        skipped = np.minimum(self.random.geometric(0.45, len(photos)) - 1, MAX_SKIPPED)
        earlier = self.new[np.maximum(self.new.searchsorted(photos) - skipped, 0)]
        amid = self.random.random(len(photos)) < AMID
        starts, stops = np.zeros((2, len(photos)), np.int64)
        for query, photo in enumerate(photos):
            first, stop = corpus.user_photos[corpus.owners[photo] :][:2]
            since = earlier[query] if earlier[query] > first + 1 else photo
            start = first + self.times[first:stop].searchsorted(self.times[since])
            if amid[query]:
                start, stop = photo, photo + 1 + np.argmax(runs[photo:stop] > 0)
            while start > first and not runs[start - 1]:
                start -= 1
            starts[query], stops[query] = start, stop
        return starts, stops

    def _batches(
        self, seen: Corpus, postings: Postings, photos: Array, starts: Array, stops: Array
    ) -> Iterator[Examples]:
        embedding = self.embedding if seen is self.corpus else fit_embedding(seen, postings)
        aligned = embedding.aligned(seen)
        for first in range(0, len(photos), BATCH_SIZE):
            part = slice(first, first + BATCH_SIZE)
            queries, answers = self._queries(seen, photos[part])
            view = View(seen, postings, queries, starts[part], stops[part])
            yield Examples(view, aligned, answers, self.random.spawn(1)[0])

    def _queries(self, seen: Corpus, photos: Array) -> tuple[Queries, Ragged]:
        corpus, random = self.corpus, self.random
        counts = random.choice([*GIVEN], len(photos), p=[*GIVEN.values()])
        counts = np.minimum(counts, np.maximum(self._sizes(photos) - 2, 1))
        title_keys = np.where(random.random(len(photos)) < TITLED, corpus.photo_keys[photos], -1)
        described = describe_photos(self.db, title_keys)
        texts, given, answers = [], [], []
        for photo, count, key in zip(photos, counts, title_keys, strict=True):
            numbers = random.permutation(corpus.photo_tags[photo]).tolist()
            tags = corpus.tags.texts(numbers)
            if seen is not corpus:
                numbers = [*map(seen.tags.find, tags)]
            title = described[key][1] if key in described else None
            texts.append(Query(tags=tuple(tags[:count]), title=title))
            given.append(numbers[:count])
            answers.append(numbers[count:])
        # A query without a time is asked now, which may be long after the last photo.
        delays = random.uniform(1, 20, len(photos)) * YEAR
        untimed = random.random(len(photos)) < UNTIMED
        times = self.times[photos] + (untimed * delays).astype(np.int64)
        users = corpus.owners[photos].astype(np.int64)
        return Queries(users, ragged(given), times, texts), ragged(answers)
