"""Training queries, which replay the store's photos, and the table of their candidates."""

from collections.abc import Callable

import numpy as np

from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads
from tagfield.core.fields import UNDATED
from tagfield.core.reporter import Reporter
from tagfield.etl.index.tag_sets import has_new_tag_set
from tagfield.recommender.history import ragged
from tagfield.recommender.learned.kernels import NEVER
from tagfield.recommender.learned.neighbors import YEAR
from tagfield.recommender.learned.network import Scaling, Table
from tagfield.recommender.learned.queries import Queries, top
from tagfield.recommender.learned.retrieval import (
    CANDIDATES,
    CandidateGenerator,
    pair_keys,
    thinning,
)
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData

BATCH_SIZE = 128
SCALING_BATCHES = 8
MIN_QUERIES, QUERIES_PER_PHOTO = 2000, 1.5
MAX_DRAWS = 4  # of one photo, each with other given tags
PHOTOS_PER_USER = 8  # a user with more gets no more queries
# Shares of the queries, which imitate those that are served:
GIVEN = {0: 0.2, 1: 0.07, 2: 0.65, 3: 0.03, 5: 0.03, 10: 0.02}  # by the number of given tags
KEPT = {"place": 0.85, "item": 0.85, "taken": 0.7, "title": 0.25, "description": 0.15}
ITEM_ALONE = 0.6  # of those with an item: no tags are given
OLD_BUILD, NEWEST = 0.6, 0.6  # of those among the NEWEST photos: others' latest are unknown
OLD_HISTORY = 0.45  # of those with an old build: the owner's latest are unknown too
SKIPPING = 0.35  # of the rest: the owner's last few tag sets are unknown
UNTIMED = 0.05
SURE_RANKS, MIN_KEPT = 12, 0.1  # a wrong candidate's odds of being kept fall with its rank

# From the candidate tags (queries, n) and their weights in the fixed mixture, to their features.
type FeatureFunction = Callable[[CandidateGenerator, Array, Array], dict[str, Array]]


class TrainingQuerySampler:
    """Chooses the photos to ask about, and what each query is given and may see."""

    def __init__(self, data: TrainingData, max_queries: int, rng: np.random.Generator) -> None:
        self.data, self.corpus, self.rng = data, data.corpus, rng
        corpus, tags = self.corpus, self.corpus.photo_tags
        self.sizes = tags.lengths[: corpus.photo_count]
        # A repeated tag set is copied and needs no suggestions, unless it is for another item.
        self.is_new = has_new_tag_set(tags.offsets, tags.values, corpus.user_photos)
        self.usable = np.flatnonzero(self.is_new & (self.sizes > 1))
        with_item = np.flatnonzero(corpus.fields.item_id[: corpus.photo_count] >= 0)
        most = max_queries * thinning(corpus) ** 0.5  # a photo with more tags teaches more
        count = min(max(QUERIES_PER_PHOTO * corpus.photo_count, MIN_QUERIES), most)
        alone = int(count * ITEM_ALONE * len(with_item) / max(corpus.photo_count, 1))
        odds = np.where(self.sizes[self.usable] >= 4, 1, 0.1) * self._lateness(self.usable) ** 0.5
        completed = self._draw(self.usable, odds, int(count) - alone)
        self.photos = np.append(completed, self._draw(with_item, self._lateness(with_item), alone))
        self.is_alone = np.arange(len(self.photos)) >= len(completed)
        self.texts = data.texts(corpus.photo_keys[self.photos])
        self.dates = np.sort(corpus.times[: corpus.photo_count : len(self.sizes) // 10_000 + 1])

    def _lateness(self, photos: Array) -> Array:
        """Higher for a user's latest photos, whose histories are those that queries meet."""
        later = self.corpus.user_photos[self.corpus.owners[photos] + 1] - photos
        return np.asarray(2 / np.sqrt(later + 1))

    def _draw(self, photos: Array, odds: Array, count: int) -> Array:
        """At random by their odds, giving heavy users no extra say."""
        owners = self.corpus.owners[photos]
        odds = odds / np.maximum(np.bincount(owners, odds)[owners], PHOTOS_PER_USER)
        # A race in which each photo arrives at its own rate, and again more and more slowly.
        arrivals = self.rng.exponential(size=len(photos)) / odds
        if len(photos) > count:
            first = np.sort(np.argpartition(arrivals, count)[:count])
            photos, odds, arrivals = photos[first], odds[first], arrivals[first]
        waits = self.rng.exponential(size=(MAX_DRAWS, len(photos))) / odds
        times = arrivals + (waits * np.arange(MAX_DRAWS)[:, None]).cumsum(axis=0)
        return np.sort(np.tile(photos, MAX_DRAWS)[np.argsort(times, axis=None)[:count]])

    def _visible(
        self, photos: Array, is_alone: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Where each query's view of its owner's photos stops, and the time of its build."""
        corpus, times, count = self.corpus, self.corpus.times[photos], len(photos)
        places = self.dates.searchsorted(times)
        is_late = corpus.dated & (places > len(self.dates) * (1 - NEWEST))
        is_old = is_late & (rng.random(count) < OLD_BUILD) & ~is_alone
        earlier = places * rng.uniform(0.75, 1, count)
        horizons = np.minimum(self.dates.take(earlier.astype(int), mode="clip"), times - 1)
        horizons[~is_old] = NEVER
        skips = rng.integers(1, 5, count) * (~is_old & (rng.random(count) < SKIPPING))
        befores = np.where(is_old & (rng.random(count) < OLD_HISTORY), horizons, times - 1) + 1
        stops = photos.copy()  # a query with only an item also sees posts that tie with its own
        for query in np.flatnonzero(~is_alone):
            photo, before = photos[query], befores[query]
            first = corpus.user_photos[corpus.owners[photo]]
            if skips[query] and len(new := np.flatnonzero(self.is_new[first:photo])[2:]):
                before = corpus.times[first + new[-min(skips[query], len(new))]]
            stops[query] = first + corpus.times[first:photo].searchsorted(before)
        return stops, horizons

    def queries(self, rows: Array, rng: np.random.Generator) -> tuple[Queries, Ragged]:
        """Some of the queries, and their hidden tags."""
        corpus, photos, count = self.corpus, self.photos[rows], len(rows)
        is_alone = self.is_alone[rows]
        counts = rng.choice([*GIVEN], count, p=[*GIVEN.values()]) * ~is_alone
        counts = np.minimum(counts, np.maximum(self.sizes[photos] - 2, 1))
        shuffled = [rng.permutation(corpus.photo_tags[photo]).tolist() for photo in photos]
        given = [tags[:size] for tags, size in zip(shuffled, counts, strict=True)]
        hidden = [tags[size:] for tags, size in zip(shuffled, counts, strict=True)]

        has = {key: rng.random(count) < share for key, share in KEPT.items()}
        texts, blank = [self.texts[row] for row in rows], Query()
        records = [
            blank.model_copy(
                update={
                    "tags": tuple(corpus.tags.texts(tags)),
                    "title": title if has["title"][row] else None,
                    "description": description if has["description"][row] else None,
                }
            )
            for row, (tags, (title, description)) in enumerate(zip(given, texts, strict=True))
        ]
        # A query without a time is asked now, which may be long after the last photo.
        delays = (rng.random(count) < UNTIMED) * rng.uniform(1, 20, count) * YEAR
        times = corpus.times[photos] + delays.astype(np.int64)
        batch = QueryBatch(
            self.data, records, corpus.owners[photos].astype(np.int64), times, ragged(given)
        )

        def field(values: Array, is_kept: Array, missing: float) -> Array:
            return np.where(is_kept, values[photos] if len(values) else missing, missing)

        fields = corpus.fields
        batch.items = field(fields.item_id, has["item"] | is_alone, -1)
        batch.latitudes = field(fields.latitude, has["place"], np.nan)
        batch.longitudes = field(fields.longitude, has["place"], np.nan)
        taken = field(fields.taken, has["taken"], UNDATED)
        batch.taken = np.where(taken == UNDATED, np.nan, taken)
        visible = self._visible(photos, is_alone, rng)
        return Queries(self.data, batch, np.arange(count), *visible), ragged(hidden)


def tabulate(
    sampler: TrainingQuerySampler, features: FeatureFunction, reporter: Reporter
) -> tuple[Scaling, Table]:
    """A row for each sampled candidate of each query. The first batches set the scaling."""
    order = sampler.rng.permutation(len(sampler.photos))
    batches = np.array_split(order, len(order) // BATCH_SIZE + 1)
    rngs = sampler.rng.spawn(len(batches))

    def replay(batch: int) -> tuple[dict[str, Array], Array, Array]:
        return _rows(*sampler.queries(batches[batch], rngs[batch]), features, rngs[batch])

    def scaled(batch: int) -> tuple[Array, Array, Array]:
        named, labels, weights = first[batch] if batch < len(first) else replay(batch)
        return scaling.quantized(named), labels, weights

    first = [*in_threads(replay, range(min(SCALING_BATCHES, len(batches))))]
    scaling, parts = Scaling.of([named for named, _, _ in first]), []
    for part in in_threads(scaled, range(len(batches))):
        parts.append(part)
        reporter.progress("replaying photos", len(parts), len(batches))
    inputs, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    return scaling, Table(inputs, labels, weights, len(order))


def _rows(
    queries: Queries,
    hidden: Ragged,
    features: FeatureFunction,
    rng: np.random.Generator,
) -> tuple[dict[str, Array], Array, Array]:
    """Most wrong candidates far down the mixture are left out, and the rest weigh more."""
    found = CandidateGenerator(queries)
    tags, mixture = top(*found.mixed, CANDIDATES)
    keys = pair_keys(np.arange(len(tags))[:, None], tags)
    is_right = np.isin(keys, pair_keys(hidden.rows, hidden.values), kind="sort")
    odds = np.where(is_right, 1, (SURE_RANKS / np.arange(1, CANDIDATES + 1)).clip(MIN_KEPT, 1))
    cells = np.flatnonzero((rng.random(odds.shape) < odds) & (tags >= 0))
    rows, named = cells // CANDIDATES, features(found, tags, mixture)
    chosen = {name: x.take(cells if x.shape[1] > 1 else rows) for name, x in named.items()}
    return chosen, is_right.take(cells), 1 / odds.take(cells).astype("f4")
