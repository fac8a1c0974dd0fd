"""The photos that bear on each query, and the candidates that a fixed mixture draws from them."""

from dataclasses import dataclass

import numpy as np

from tagfield.db.arrays import Array, Ragged
from tagfield.etl.counting import PhotoSets
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.rows import (
    Weighted,
    among,
    best,
    kept,
    keys,
    places,
    regrouped,
    shares,
    side_by_side,
    softmax,
    spread,
    thinned,
)
from tagfield.recommender.learned.view import Sample, View

CANDIDATES = 200
MOST_LEADS = 8
# The most runs that a query reads, which bounds its time whatever the size of the store.
HISTORY, OWN, OTHERS, BOTH, CONTACTS, HINTED = 800, 400, 2400, 1000, 400, 200
MOST_CONTACTS, CROWD, MOST_GROUPS, A_POOL = 2000, 200, 24, 64


@dataclass(frozen=True)
class Matched:
    """Photos, and how well each fits its query's given tags."""

    photos: Ragged
    sizes: Array
    shared: Array  # how many given tags it has
    fit: Array  # roughly the log odds of those tags, if the new photo is modelled on this one


class Evidence:
    def __init__(self, view: View) -> None:
        self.view, self.corpus, self.texts = view, view.corpus, view.queries.texts
        self.given = kept(view.queries.given, view.queries.given.values >= 0)
        self.given_count = np.maximum(view.queries.given.lengths, 1)
        self.given_usage = view.usage(self.given)
        self.leads = self._leads(self.given)
        # For each source: its photos, and their weights in the fixed mixture.
        self.sources: dict[str, Weighted] = {}
        self._read_own()
        self._read_others()
        self._read_social()
        self._read_words()
        self._choose_candidates()

    def rate(self, runs: Array) -> Array:
        return np.asarray((runs + 1) / (self.corpus.photo_count + 1))

    def rarity(self, users: Array) -> Array:
        return np.asarray(np.log((len(self.corpus.users) + 1) / (users + 1)))

    def sample(self, tags: Ragged, sets: PhotoSets, budget: int) -> Sample:
        return self.view.having(tags, sets, spread(tags, budget // np.maximum(tags.lengths, 2)))

    def by_users(self, sample: Sample, tag_weights: Array | float = 1) -> Weighted:
        """Weights that add up to 1 a query, with an equal say for each user of each tag."""
        votes = shares(sample.by_tag, self.view.votes(sample.by_tag))
        say = spread(sample.by_tag, np.full(len(sample.totals), tag_weights))
        return sample.photos, shares(sample.photos, votes * say)

    def _leads(self, tags: Ragged) -> Ragged:
        """The tags worth looking up: the rarest that others use, then those of the user alone."""
        own, others, _ = self.view.usage(tags)
        order = np.lexsort((others, others == 0, tags.rows))
        seen = kept(Ragged(tags.offsets, tags.values[order]), (own + others > 0)[order])
        return kept(seen, places(seen) < MOST_LEADS)

    def _matched(self, photos: Ragged, surprise: Array) -> Matched:
        sizes = self.view.sizes(photos)
        shared = self.view.photo_sums(photos, self.given, np.ones(len(surprise)))
        fit = self.view.photo_sums(photos, self.given, surprise) - shared * np.log(sizes / 4) / 2
        return Matched(photos, sizes, shared, fit)

    def _add(self, source: str, weight: float, photos: Ragged, photo_weights: Array) -> None:
        self.sources[source] = photos, weight * photo_weights

    def _read_own(self) -> None:
        view, given = self.view, self.given
        past = PhotoSets(np.arange(len(view) + 1), view.own_starts, view.hidden_starts)
        history = view.newest(past, HISTORY)
        # To share a tag that the user puts on everything says little.
        uses = view.tally(history, given, {"uses": np.ones(len(history.values))})["uses"]
        usual = uses + 5 * self.rate(self.given_usage.other_runs)
        surprise = np.log1p(3 * spread(given, history.lengths + 5) / usual)

        self.history, self.ago = self._matched(history, surprise), places(history)
        self.habit = shares(history, 1 / (self.ago + 3))
        fitting = softmax(history, self.history.fit - np.log1p(self.ago))
        self._add("history", 1, history, 0.5 * fitting + 0.3 * self.habit)

        self.own_sample = self.sample(self.leads, view.own, OWN)
        own = self.own = self._matched(self.own_sample.photos, surprise)
        self._add("own", 0.4, own.photos, softmax(own.photos, own.fit - np.log(own.shared)))

    def _read_others(self) -> None:
        view = self.view
        self._surprise = np.log1p(0.3 / self.rate(self.given_usage.other_runs))
        self.others_sample = self.sample(self.leads, view.others, OTHERS)
        self.others = self._matched(self.others_sample.photos, self._surprise)
        self.votes = view.votes(self.others_sample.by_tag)
        self._add("others", 0.6, *self.by_users(self.others_sample))

        both = view.having_both(self.leads, BOTH)
        self.both = self._matched(both, self._surprise)
        self._add("both", 0.5, both, shares(both, view.votes(both), doubt=2))

        active = np.flatnonzero(np.diff(self.corpus.user_photos))
        active = active[:: len(active) // CROWD + 1]
        users = Ragged(np.arange(len(view) + 1) * len(active), np.tile(active, len(view)))
        users = kept(users, users.values != spread(users, view.queries.users))
        crowd = view.newest(view.of_users(users), 1)
        self._add("crowd", 0.03, crowd, shares(crowd, view.ages(crowd) ** -0.3))

    def _read_social(self) -> None:
        view, corpus = self.view, self.corpus
        contacts = view.of_users(view.listed(corpus.contacts, MOST_CONTACTS))
        sample = self.sample(self.leads, contacts, CONTACTS)
        self.contacts = self._matched(sample.photos, self._surprise)
        votes = view.votes(sample.by_tag) * self.contacts.shared
        self._add("contacts", 0.2, sample.photos, shares(sample.photos, votes, doubt=5))

        news = view.newest(view.of_users(view.listed(corpus.contacts, CROWD // 4)), 4)
        self._add("news", 0.02, news, shares(news, view.ages(news) ** -0.3))

        groups = view.listed(corpus.memberships, MOST_GROUPS)
        pooled = regrouped(groups, thinned(corpus.pools, groups.values, A_POOL))
        pooled = kept(pooled, corpus.owners[pooled.values] != spread(pooled, view.queries.users))
        self.pooled = self._matched(pooled, self._surprise)
        self._add("groups", 0.1, pooled, shares(pooled, self.pooled.shared**2 + 0.002, doubt=5))

    def _read_words(self) -> None:
        view, names = self.view, self.corpus.tags
        self.titles = [spelling.title_words(query.title) for query in self.texts]
        self.in_title = self._unasked(
            spelling.tags_named(names, [*map(spelling.phrases, self.titles)])
        )
        titled = self.sample(self._leads(self.in_title), view.others, 2 * HINTED)
        self._add("title", 0.2, *self.by_users(titled))

        self.given_texts = [" ".join(query.tags) for query in self.texts]
        alike = self._unasked(spelling.tags_alike(names, [query.tags for query in self.texts]))
        shared = spelling.shared_bytes(names, alike, self.given_texts)
        likeness = shared**3 / spelling.byte_lengths(names, alike)
        likeness *= np.log(view.usage(alike).other_users + 3)
        self.alike, likeness = best(alike, likeness, MOST_LEADS)
        hinted = self.sample(self.alike, view.others, HINTED)
        self._add("alike", 0.05, *self.by_users(hinted, likeness))

        years = view.queries.times.astype("M8[s]").astype("M8[Y]").astype(np.int64) + 1970
        wanted = [[str(year)] if self.corpus.dated else [] for year in years.tolist()]
        self.year = self._unasked(spelling.tags_named(names, wanted))

    def _unasked(self, tags: Ragged) -> Ragged:
        """Without the given tags, and those that only hidden photos have."""
        own, others, _ = self.view.usage(tags)
        return kept(tags, (own + others > 0) & ~among(tags, self.given))

    def _choose_candidates(self) -> None:
        tags, scores = self.view.tag_sums(*side_by_side([*self.sources.values()]))
        scores[among(tags, self.given)] = 0
        self.mixed = kept(tags, scores > 0), scores[scores > 0]
        chosen = best(*self.mixed, CANDIDATES)
        named = np.unique(np.concatenate([*map(keys, (self.in_title, self.alike, self.year))]))
        extra = Ragged.of_pairs(named >> 32, named.astype(np.int32), len(self.view))
        extra = kept(extra, ~among(extra, chosen[0]))
        self.tags, self.mixture = side_by_side([chosen, (extra, np.zeros(len(extra.values)))])
