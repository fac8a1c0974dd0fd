"""The photos that bear on each query, and the candidates that a fixed mixture draws from them."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import PhotoSets
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.photos import Photos, added_up
from tagfield.recommender.learned.rows import (
    among,
    best,
    kept,
    keys,
    places,
    regrouped,
    repeated,
    shares,
    side_by_side,
    softmax,
    spread,
    thinned,
)
from tagfield.recommender.learned.view import Sample, View

CANDIDATES = 200
MAX_LEADS = 8  # given tags whose photos are looked up
# The most runs that a query reads, which bounds its time whatever the size of the store.
HISTORY, OWN, OTHERS, BOTH, CONTACTS, HINTED = 800, 400, 2400, 1000, 400, 200
MAX_CONTACTS, CROWD, MAX_GROUPS, A_POOL = 2000, 200, 24, 64


class Matched(Photos):
    """Photos, and how well each fits its query's given tags."""

    def __init__(self, corpus: Corpus, rows: Ragged, given: Ragged) -> None:
        super().__init__(corpus, rows)
        self.given = self.links(given)
        self.shared = self.given.photo_sums(np.ones(len(given.values)))  # how many it has

    def fit(self, surprise: Array) -> Array:
        """Roughly the log odds of the given tags, if the new photo is modelled on each of these."""
        dilution = self.shared * np.log(self.sizes / 4) / 2
        return np.asarray(self.given.photo_sums(surprise) - dilution)


class Source(NamedTuple):
    photos: Photos
    weights: Array  # in the fixed mixture


class Evidence:
    """`sources` hold the photos, `mixed` scores all their tags, and `tags` are the candidates."""

    def __init__(self, view: View) -> None:
        self.view, self.corpus, self.texts = view, view.corpus, view.queries.texts
        self.given = kept(view.queries.given, view.queries.given.values >= 0)
        self.given_count = np.maximum(view.queries.given.lengths, 1)
        self.given_usage = view.usage(self.given)
        self.leads = self._leads(self.given)
        self.surprise = np.log1p(0.3 / self.rate(self.given_usage.other_runs))
        self.sources: dict[str, Source] = {}
        self._read_own()
        self._read_others()
        self._read_social()
        self._read_words()
        self._choose_candidates()
        # Whether nothing is known of a query. The crowd is there for every one.
        found = [s.photos.rows.lengths for name, s in self.sources.items() if name != "crowd"]
        self.is_blank = ~np.any(found, axis=0)

    def rate(self, runs: Array) -> Array:
        return np.asarray((runs + 1) / (self.corpus.photo_count + 1))

    def rarity(self, users: Array) -> Array:
        return np.asarray(np.log((len(self.corpus.users) + 1) / (users + 1)))

    def sample(self, tags: Ragged, sets: PhotoSets, budget: int) -> Sample:
        return self.view.having(tags, sets, spread(tags, budget // np.maximum(tags.lengths, 2)))

    def by_users(self, sample: Sample, tag_weights: Array | float = 1) -> Array:
        """Weights that add up to 1 a query, with an equal say for each user of each tag."""
        votes = shares(sample.by_tag, self.view.votes(sample.by_tag))
        say = spread(sample.by_tag, np.full(len(sample.totals), tag_weights))
        return shares(sample.photos, votes * say)

    def _leads(self, tags: Ragged) -> Ragged:
        """The tags worth looking up: the rarest that others use, then those of the user alone."""
        own, others, _ = self.view.usage(tags)
        order = np.lexsort((others, others == 0, tags.rows))
        seen = kept(Ragged(tags.offsets, tags.values[order]), (own + others > 0)[order])
        return kept(seen, places(seen) < MAX_LEADS)

    def _read_own(self) -> None:
        view, given = self.view, self.given
        past = PhotoSets(np.arange(len(view) + 1), view.own_starts, view.hidden_starts)
        history = self.history = Matched(self.corpus, view.newest(past, HISTORY), given)
        self.ago = places(history.rows)
        self.habit = shares(history.rows, 1 / (self.ago + 3))
        # To share a tag that the user puts on everything says little.
        uses = history.given.sums(np.ones(len(self.ago)))
        usual = uses + 5 * self.rate(self.given_usage.other_runs)
        surprise = np.log1p(3 * spread(given, history.rows.lengths + 5) / usual)
        self.history_fit = history.fit(surprise)
        fitting = softmax(history.rows, self.history_fit - np.log1p(self.ago))
        self.sources["history"] = Source(history, 0.5 * fitting + 0.3 * self.habit)

        self.own_sample = self.sample(self.leads, view.own, OWN)
        own = self.own = Matched(self.corpus, self.own_sample.photos, given)
        fitting = softmax(own.rows, own.fit(surprise) - np.log(own.shared))
        self.sources["own"] = Source(own, 0.4 * fitting)

    def _read_others(self) -> None:
        view = self.view
        sample = self.others_sample = self.sample(self.leads, view.others, OTHERS)
        self.others = Matched(self.corpus, sample.photos, self.given)
        self.votes = view.votes(sample.by_tag)
        self.sources["others"] = Source(self.others, 0.6 * self.by_users(sample))

        both = self.both = Matched(self.corpus, view.having_both(self.leads, BOTH), self.given)
        self.sources["both"] = Source(both, 0.5 * shares(both.rows, view.votes(both.rows), doubt=2))

        active = self.corpus.users_with_photos
        users = repeated(active[:: len(active) // CROWD + 1], len(view))
        users = kept(users, users.values != spread(users, view.queries.users))
        self.sources["crowd"] = self._newest(users, 1, weight=0.03)

    def _read_social(self) -> None:
        view, corpus = self.view, self.corpus
        followed = view.of_users(view.listed(corpus.contacts, MAX_CONTACTS))
        sample = self.sample(self.leads, followed, CONTACTS)
        self.contacts = Matched(corpus, sample.photos, self.given)
        votes = shares(sample.photos, view.votes(sample.by_tag) * self.contacts.shared, doubt=5)
        self.sources["contacts"] = Source(self.contacts, 0.2 * votes)
        few = view.listed(corpus.contacts, CROWD // 4)
        self.sources["news"] = self._newest(few, 4, weight=0.02)

        groups = view.listed(corpus.memberships, MAX_GROUPS)
        rows = regrouped(groups, thinned(corpus.pools, groups.values, A_POOL))
        rows = kept(rows, corpus.owners[rows.values] != spread(rows, view.queries.users))
        pooled = Matched(corpus, rows, self.given)
        fitting = shares(rows, pooled.shared**2 + 0.002, doubt=5)
        self.sources["groups"] = Source(pooled, 0.1 * fitting)

    def _newest(self, users: Ragged, each: int, weight: float) -> Source:
        rows = self.view.newest(self.view.of_users(users), each)
        newness = shares(rows, self.view.ages(rows) ** -0.3)
        return Source(Photos(self.corpus, rows), weight * newness)

    def _read_words(self) -> None:
        view, names = self.view, self.corpus.tags
        self.titles = [spelling.title_words(query.title) for query in self.texts]
        phrases = [*map(spelling.phrases, self.titles)]
        self.in_title = self._unasked(spelling.tags_named(names, phrases))
        titled = self.sample(self._leads(self.in_title), view.others, 2 * HINTED)
        weights = 0.2 * self.by_users(titled)
        self.sources["title"] = Source(Photos(self.corpus, titled.photos), weights)

        self.given_texts = [" ".join(query.tags) for query in self.texts]
        alike = self._unasked(spelling.tags_alike(names, [query.tags for query in self.texts]))
        shared = spelling.shared_bytes(names, alike, self.given_texts)
        likeness = shared**3 / spelling.byte_lengths(names, alike)
        likeness *= np.log(view.usage(alike).other_users + 3)
        self.alike, likeness = best(alike, likeness, MAX_LEADS)
        hinted = self.sample(self.alike, view.others, HINTED)
        weights = 0.05 * self.by_users(hinted, likeness)
        self.sources["alike"] = Source(Photos(self.corpus, hinted.photos), weights)

        years = view.queries.times.astype("M8[s]").astype("M8[Y]").astype(np.int64) + 1970
        wanted = [[str(year)] if self.corpus.dated else [] for year in years.tolist()]
        self.year = self._unasked(spelling.tags_named(names, wanted))

    def _unasked(self, tags: Ragged) -> Ragged:
        """Without the given tags, and those that only hidden photos have."""
        if not len(tags.values):
            return tags
        own, others, _ = self.view.usage(tags)
        return kept(tags, (own + others > 0) & ~among(tags, self.given))

    def _choose_candidates(self) -> None:
        parts = [photos.tag_sums(weights) for photos, weights in self.sources.values()]
        ruled_out = self.given, np.full(len(self.given.values), -np.inf)
        tags, scores = added_up([*parts, ruled_out], len(self.corpus.tags))
        self.mixed = kept(tags, scores > 0), scores[scores > 0]
        chosen = best(*self.mixed, CANDIDATES)
        named = np.unique(np.concatenate([*map(keys, (self.in_title, self.alike, self.year))]))
        extra = Ragged.of_pairs(named >> 32, named.astype(np.int32), len(self.view))
        extra = kept(extra, ~among(extra, chosen[0]))
        self.tags, self.mixture = side_by_side([chosen, (extra, np.zeros(len(extra.values)))])
