"""The photos that bear on each query, and the candidates that a fixed mixture draws from them."""

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import scratch
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.lookups import day_keys, spans_around
from tagfield.etl.index.tag_sets import run_lengths
from tagfield.recommender.learned import kernels, spelling
from tagfield.recommender.learned.neighbors import Neighbors, mean_size
from tagfield.recommender.learned.queries import Queries, padded, top

CANDIDATES = 160
MAX_TALLIED = 8192  # distinct tags of a query's photos
MAX_GIVEN, MAX_LEADS = 256, 6  # given tags that are read, and the rarest, which are looked up
# The most runs that a query reads, which bounds its time whatever the size of the store.
HISTORY, OLDER, OTHERS, BOTH, ITEM, DAY, HINTED = 600, 300, 1600, 600, 200, 60, 120
USUAL_SIZE = 5  # where photos have more tags, the first four of those shrink in proportion
MAX_PROBES = 4000  # of one tag's runs, when looking for those that have another tag too
PLACE_LEVELS, PER_LEVEL = np.array([0, 2, 5, 8, 11]), np.array([100, 120, 120, 100, 40])
MAX_CONTACTS, CONTACTS, PER_CONTACT, MAX_GROUPS, PER_GROUP = 60, 200, 2, 12, 16
POPULAR = 40
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip


class CandidateGenerator:
    """Retrieves each source's photos, weighs them, and adds up their tags.

    Attributes:
        sources: The photos of each source. One that no query has the data for is left out.
        weights: Their weights in the fixed mixture.
        named: Tags (queries, n) that a query names, and their weight in the mixture.
        mixed: Every tag of those (queries, n), padded with -1, and its total weight.
    """

    def __init__(self, queries: Queries) -> None:
        self.queries, self.corpus, self.index = queries, queries.corpus, queries.data.index
        self.sources: dict[str, Neighbors] = {}
        self.weights: dict[str, Array] = {}
        self.named: dict[str, tuple[Array, float]] = {}
        self._thinning = thinning(self.corpus)
        width = min(queries.given.lengths.max(), MAX_GIVEN)
        self.leads = self._rarest(padded(queries.given, width), MAX_LEADS)
        self.lead_usage = queries.usage(self.leads)
        self.lead_count = (self.leads >= 0).sum(axis=1, keepdims=True, dtype="f4")
        self._read_own()
        self._read_others()
        if (queries.items >= 0).any():
            self._read_item()
        if not np.isnan(queries.latitudes).all():
            self._read_place()
        if self.corpus.dated or queries.has_taken.any():
            self._read_date()
        if len(self.corpus.contacts.values):
            self._read_contacts()
        if len(self.corpus.pools.values):
            self._read_groups()
        self.titles = [spelling.words(query.title) for query in queries.records]
        self.descriptions = [spelling.words(query.description) for query in queries.records]
        if any(self.titles) or any(self.descriptions):
            self._read_text()
        if width:
            self._read_alike()
        self._read_popular()
        self.mixed = self._mix()

    def rate(self, runs: Array) -> Array:
        return np.asarray((runs + 1) / (self.corpus.photo_count + 1))

    def sample(self, values: Array, spans: Array, limits: Array | int) -> Neighbors:
        """Other users' photos within `spans` (queries, rows, s, 2), up to `limits` in each row."""
        limits = np.full(spans.shape[:2], limits).ravel()
        spans = np.ascontiguousarray(spans.reshape(len(limits), -1, 2))
        return self._of_others(
            *kernels.sample(values, spans, limits), len(limits) // len(self.leads)
        )

    def having(self, tags: Array, limit: int) -> Neighbors:
        """A row of other users' photos for each of `tags` (queries, n), `limit` in all."""
        limits = limit // np.maximum((tags >= 0).sum(axis=1, keepdims=True), 2)
        return self.sample(
            self.index.postings.tag_runs.values, self.queries.others_spans(tags), limits
        )

    def _of_others(self, rows: Array, photos: Array, width: int = 1) -> Neighbors:
        queries, corpus = self.queries, (self.corpus.owners, self.corpus.times)
        kept = kernels.of_others((rows, photos), width, (queries.users, queries.built_at), corpus)
        return Neighbors(queries, *kept, width)

    def _limit(self, usual: int) -> int:
        return int(usual * self._thinning)

    def _add(self, name: str, photos: Neighbors, weights: Array) -> None:
        self.sources[name], self.weights[name] = photos, weights

    def _rarest(self, tags: Array, count: int) -> Array:
        """The rarest that others use, then those of the user alone."""
        runs = self.queries.usage(tags).runs
        order = np.lexsort((runs, runs == 0, tags < 0))[:, :count]
        chosen = np.full((len(tags), count), -1, np.int32)
        chosen[:, : order.shape[1]] = np.take_along_axis(tags, order, axis=1)
        return chosen

    def _own_photos(self) -> Neighbors:
        """The user's newest runs, built or fresh, and older ones with a given tag; newest first."""
        queries, corpus, history = self.queries, self.corpus, self.queries.batch.history
        postings, before, limit = self.index.postings, queries.times + 1, self._limit(HISTORY)
        rows, photos = kernels.newest_runs(
            queries.own_starts, queries.own_stops, before, limit, (corpus.times, postings.runs)
        )
        oldest = queries.own_stops.copy()
        oldest[rows] = photos
        spans = queries.locate(self.leads, np.stack([queries.own_starts, oldest], axis=1))
        limits = np.full(len(queries), self._limit(OLDER))
        parts = [(rows, photos), kernels.sample(postings.tag_runs.values, spans, limits)]
        if len(history.times):
            tags, same_owner = history.photo_tags, np.zeros(len(history.times), np.int32)
            runs = run_lengths(tags.offsets, tags.values, same_owner)
            ranges = history.starts[queries.rows], history.ends[queries.rows]
            rows, photos = kernels.newest_runs(*ranges, before, limit, (history.times, runs))
            parts.append((rows, photos + len(corpus.owners)))
        keys = np.concatenate([pair_keys(*part) for part in parts])
        if len(history.outdated.values):
            outdated = history.outdated.take(queries.rows)
            keys = keys[~np.isin(keys, pair_keys(outdated.rows, outdated.values))]
        rows, photos = _distinct(keys)
        order = np.lexsort((Neighbors(queries, rows, photos).times, -rows))[::-1]
        return Neighbors(queries, rows[order], photos[order])

    def _read_own(self) -> None:
        own = self._own_photos()
        given = self.own_given = own.incidence(self.leads)
        # To share a tag that the user puts on everything says little.
        self.lead_uses = given.sum(np.ones(len(own)))
        usual = self.lead_uses + 5 * self.rate(self.lead_usage.runs)
        self_information = np.log1p(3 * (own.counts[:, None] + 5) / usual)
        self.own_shared = given.dot(self.leads >= 0)
        # Roughly the log odds of the given tags, if the new photo is modelled on this one.
        fit = given.dot(self_information) - self.own_shared * np.log(own.sizes / 4) / 2
        self.own_fit = np.exp(np.maximum(fit - own.each(own.total(fit, highest=True)), -20))
        self.habit = own.normalized(1 / (own.positions + 3))
        self.own_nearness = 1 / (1 + own.distances / 300) + 0.003
        weights = 0.5 * own.normalized(self.own_fit * self.own_nearness / (own.positions + 1))
        weights += 0.3 * own.normalized(self.own_fit * (self.own_shared > 0)) + 0.4 * self.habit
        self._add("own", own, weights)

    def _read_others(self) -> None:
        others = self.having(self.leads, self._limit(OTHERS))
        self._add("others", others, 0.6 * others.normalized(others.row_shares(1)))
        spans = self.queries.others_spans(self.leads[:, :2].copy())
        postings = self.index.postings.tag_runs.values
        both = self._of_others(*kernels.intersect(postings, spans, MAX_PROBES, self._limit(BOTH)))
        self._add("both", both, 0.5 * both.normalized(both.votes, smoothing=2))

    def _read_item(self) -> None:
        items = self.index.lookups.items
        spans = items.spans(self.queries.items.astype(np.int64))
        item = self.sample(items.photos, spans[:, None, None], ITEM)
        self._add("item", item, item.normalized(item.votes, smoothing=0.5))

    def _read_place(self) -> None:
        queries, lookups = self.queries, self.index.lookups
        spans = spans_around(lookups.places, queries.latitudes, queries.longitudes, PLACE_LEVELS)
        levels = self.sample(lookups.places.photos, spans, PER_LEVEL)
        place = Neighbors(
            queries, *_distinct(pair_keys(levels.rows // levels.width, levels.photos))
        )
        self._add("place", place, 0.6 * place.normalized(place.votes / (place.distances + 200)))

    def _read_date(self) -> None:
        queries, lookups = self.queries, self.index.lookups
        is_dated = queries.has_taken | self.corpus.dated
        stops = lookups.days.spans(day_keys(np.minimum(queries.dates, queries.built_at)))[:, 1]
        stops *= is_dated
        spans = np.stack([np.maximum(stops - 2 * DAY, 0), stops], axis=1)
        day = self.sample(lookups.days.photos, spans[:, None, None], DAY)
        self._add("day", day, 0.03 * day.normalized(day.votes))

        months = queries.dates.astype("M8[s]").astype("M8[M]").astype(np.int64)
        dates = [
            [f"{year + 1970}", MONTHS[month], f"{MONTHS[month]}{year + 1970}"] if dated else []
            for year, month, dated in zip(months // 12, months % 12, is_dated, strict=True)
        ]
        self._name("date", spelling.tags_named(self.corpus.tags, dates)[:, :3].copy())

    def _read_contacts(self) -> None:
        queries, corpus = self.queries, self.corpus
        asking, contacts = self._listed(corpus.contacts, MAX_CONTACTS)
        before = np.minimum(queries.times, queries.built_at)[asking] + 1
        ranges = corpus.user_photos[contacts], corpus.user_photos[contacts + 1]
        rows, photos = kernels.newest_runs(
            *ranges, before, PER_CONTACT, (corpus.times, self.index.postings.runs)
        )
        news = self._of_others(asking[rows], photos)
        self._add("contacts", news, 0.06 * news.normalized(news.ages**-0.3))

        followed = padded(Ragged.of_pairs(asking, contacts, len(queries)), MAX_CONTACTS)
        ends = np.where(followed[..., None] < 0, -1, followed[..., None] + [0, 1])
        bounds = np.sort(corpus.user_photos[ends].reshape(len(queries), -1))
        spans = queries.locate(self.leads[:, :2].copy(), bounds).reshape(len(queries), 2, -1, 2)
        having = self.sample(self.index.postings.tag_runs.values, spans, CONTACTS // 2)
        self._add("contacts' matching", having, 0.2 * having.normalized(having.votes, smoothing=5))

    def _read_groups(self) -> None:
        corpus = self.corpus
        asking, groups = self._listed(corpus.memberships, MAX_GROUPS)
        rows, photos = _thinned(corpus.pools, groups, PER_GROUP)
        pooled = self._of_others(asking[rows], photos)
        shared = pooled.incidence(self.leads).dot(self.leads >= 0)
        self._add("groups", pooled, 0.1 * pooled.normalized(shared**2 + 0.02, smoothing=2))

    def _listed(self, lists: Ragged, limit: int) -> tuple[Array, Array]:
        """Some of each query's user's contacts or groups, and the query of each."""
        known = np.flatnonzero(self.queries.users >= 0).astype(np.int32)
        rows, values = _thinned(lists, self.queries.users[known], limit)
        return known[rows], values

    def _read_text(self) -> None:
        names = self.corpus.tags
        texts = map(list.__add__, self.titles, self.descriptions, strict=True)
        in_text = self._name("text", spelling.tags_named(names, [*map(spelling.phrases, texts)]))
        hinted = self.having(self._rarest(in_text, MAX_LEADS), 2 * HINTED)
        self._add("text", hinted, 0.2 * hinted.normalized(hinted.row_shares(1)))

    def _read_alike(self) -> None:
        queries, names = self.queries, self.corpus.tags
        self.given_texts = spelling.encoded([" ".join(query.tags) for query in queries.records])
        firsts = [tag for query in queries.records for tag in (*query.tags, "", "")[:2]]
        alike = np.sort(spelling.tags_alike(names, firsts).reshape(len(queries), -1))
        offsets, lengths, utf8 = spelling.spelled(queries, alike)
        shared = spelling.shared_bytes((offsets, utf8), self.given_texts)
        is_like = shared >= 3 + (lengths > 3)
        is_like[:, 1:] &= alike[:, 1:] > alike[:, :-1]
        is_like &= (alike[..., None] != self.leads[:, None]).all(axis=2)
        likeness = shared**3 / np.maximum(lengths, 1) * np.log(queries.usage(alike).users + 2)
        alike, likeness = top(alike, likeness * is_like, MAX_LEADS)
        hinted = self.having(self._name("alike", alike), HINTED)
        weights = hinted.row_shares(1) * likeness.ravel()[hinted.rows]
        self._add("alike", hinted, 0.05 * hinted.normalized(weights))

    def _read_popular(self) -> None:
        queries = self.queries
        commonest = queries.data.once("most users", lambda: _most_users(self.corpus.tag_users))
        commonest = commonest[None].repeat(len(queries), axis=0)
        self._name("popular", top(commonest, queries.usage(commonest).users, POPULAR)[0], 0.002)

    def _name(self, name: str, tags: Array, weight: float = 0.03) -> Array:
        """A tag of the user's alone is in their history, or else on a photo that is hidden."""
        tags = np.where(self.queries.usage(tags).runs > 0, tags, -1)
        self.named[name] = tags, weight
        return tags

    def _mix(self) -> tuple[Array, Array]:
        parts = []
        for tags, weight in self.named.values():
            offsets = np.arange(len(tags) + 1) * tags.shape[1]
            parts.append((offsets, tags.ravel(), np.full(tags.size, weight, "f4")))
        # The largest source goes last, so that it crowds out no other's tags.
        for name in sorted(self.sources, key="others".__eq__):
            offsets, photos, tags = self.sources[name].entries
            parts.append((offsets, tags, self.weights[name].take(photos)))
        given = self.queries.given
        parts.append((given.offsets, given.values, np.full(len(given.values), -np.inf, "f4")))
        ends, values, weights = zip(*parts, strict=True)
        spans = np.array(ends)
        spans[1:] += spans[:-1, -1:].cumsum(axis=0)
        slots = scratch("tally", self.queries.tag_count, np.int32)
        entries = np.concatenate(values), np.concatenate(weights, dtype="f4")
        return kernels.tally(spans, *entries, MAX_TALLIED, slots)


def thinning(corpus: Corpus) -> float:
    """1 for photos with the usual number of tags, and less in proportion where they have more."""
    return max(USUAL_SIZE / max(mean_size(corpus), USUAL_SIZE), 0.15)


def _most_users(tag_users: Array) -> Array:
    return np.argsort(-tag_users[: 100 * POPULAR], kind="stable")[: 2 * POPULAR].astype(np.int32)


def _thinned(lists: Ragged, wanted: Array, limit: int) -> tuple[Array, Array]:
    spans = np.stack([lists.offsets[wanted], lists.offsets[wanted + 1]], axis=1)
    return kernels.sample(lists.values, spans[:, None], np.full(len(wanted), limit))


def pair_keys(rows: Array, photos: Array) -> Array:
    return np.asarray(rows.astype(np.int64) << 32 | photos)


def _distinct(keys: Array) -> tuple[Array, Array]:
    keys.sort()
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] > keys[:-1]]])
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
