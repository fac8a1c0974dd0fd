"""What the ranker knows about each candidate tag, by family. No feature is negative.

Whatever goes by time or by recency reads only photos that are earlier than the query.
"""

from functools import cached_property

import numpy as np

from tagfield.db.arrays import Array, Ragged
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.evidence import Evidence, Matched
from tagfield.recommender.learned.rows import (
    Weighted,
    among,
    best,
    keys,
    peaks,
    places,
    ranks,
    shares,
    softmax,
    spread,
    sums,
    unit,
)
from tagfield.recommender.learned.view import Sample

Columns = dict[str, Array]
FAMILIES = (
    "mixture",
    "personal",
    "recency",
    "collective",
    "topic",
    "taste",
    "trend",
    "contacts",
    "groups",
    "spelling",
    "title",
)


def freshness(ages: Array) -> Array:
    """1 for a second, 0.1 for a day and 0.03 for a year; 0 for a photo that is not earlier."""
    return np.asarray((ages > 0) * np.maximum(ages, 1) ** -0.2)


class Features:
    """Each of FAMILIES is a method that gives its columns, with one row for each candidate."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.view, self.tags = evidence, evidence.view, evidence.tags
        self.usage = self.view.usage(self.tags)
        self.rate = evidence.rate(self.usage.other_runs)
        self.rarity = evidence.rarity(self.usage.other_users)
        self.history, self.others = evidence.history, evidence.others
        self.habit = self._tally(self.history.photos, {"habit": evidence.habit})["habit"]
        self.expected = self._share("others")

    def columns(self) -> Columns:
        return {
            f"{family}.{name}": column
            for family in FAMILIES
            for name, column in getattr(self, family)().items()
        }

    def mixture(self) -> Columns:
        scores = self.evidence.mixture
        top = self._each(peaks(self.tags, scores))
        return {
            "rank": ranks(self.tags, scores) + 1,
            "relative": scores / (top + 1e-9),
            "top": top,
            "total": self._each(sums(self.tags, scores)),
            "given": self._each(self.view.queries.given.lengths),
        }

    def personal(self) -> Columns:
        """The user's own photos with a given tag, whenever they were uploaded."""
        e, history = self.evidence, self.history
        sample, own = e.own_sample, e.own
        chance = sample.stands_for / spread(sample.by_tag, sample.totals + 0.5)
        once = sample.stands_for / own.shared
        weights = _by_lead(sample, chance) | {"any": once, "all": once * (own.shared > 1)}
        found = self._tally(own.photos, weights, {"jaccard": self._jaccard(own)})
        first, second = found.pop("first"), found.pop("second")
        vocabulary = self._vocabulary[0].lengths / (sums(history.photos, history.sizes) + 1)
        lead_runs = _by_lead(sample, sample.stands_for)
        return found | {
            "least": np.minimum(first, second),
            "most": np.maximum(first, second),
            "runs": self.usage.own_runs,
            "history": self._each(history.photos.lengths),
            "size": self._each(sums(history.photos, e.habit * history.sizes)),
            "variety": self._each(vocabulary),
            "known": self._each(sums(e.given, e.given_usage.own_runs > 0) / e.given_count),
            **{name: self._each(sums(own.photos, runs)) for name, runs in lead_runs.items()},
        }

    def recency(self) -> Columns:
        """The user's latest photos, which make up the upload session."""
        e, history = self.evidence, self.history
        photos, ago, fresh = history.photos, e.ago, freshness(self.view.ages(history.photos))
        overlap = history.shared / spread(photos, e.given_count)
        weights = {
            "last": shares(photos, 0.6 ** np.minimum(ago, 60)),
            "bll": shares(photos, fresh**2.5),
            "template": softmax(photos, 1.5 * history.fit - 2 * np.log1p(ago)),
            "session": softmax(photos, history.fit + 3 * np.log(fresh)),
            "full": shares(photos, np.minimum(history.sizes, 4) ** 3 / (ago + 5)),
            "uses": np.ones(len(ago)),
        }
        highest = {
            "fresh": fresh,
            "oldest": ago + 1,
            "overlap": overlap / (1 + ago / 10),
            "smallest": 1 / history.sizes,
        }
        found = self._tally(photos, weights, highest)

        sample = e.own_sample
        earlier = self.view.ages(sample.photos) > 0
        uses_ago = spread(sample.by_tag, sums(sample.by_tag, earlier)) - places(sample.by_tag)
        lately = earlier * np.minimum(e.own.sizes, 4) / np.maximum(uses_ago, 1) ** 1.2
        return found | {
            "uses": found["uses"] / (found["oldest"] + 1),  # since the user first used it
            **self._tally(sample.photos, {"beside": shares(sample.by_tag, lately)}),
            "gap": self._each(peaks(photos, fresh)),
            "same": self._each(sums(photos, overlap * weights["last"])),
        }

    def collective(self) -> Columns:
        """Other users' photos with a given tag, mostly counting each user once."""
        e, others, usage = self.evidence, self.others, self.usage
        sample, photos, both = e.others_sample, others.photos, e.both
        once = sample.stands_for / others.shared
        weights = _by_lead(sample, self._chance) | {
            "users": e.votes,
            "reverse": once,
            "photos": shares(photos, shares(sample.by_tag, sample.stands_for, doubt=1)),
            "short": shares(photos, self._chance / others.sizes),
            "long": shares(photos, self._chance * np.minimum(others.sizes, 6) ** 2),
            "fit": softmax(photos, others.fit + np.log(e.votes * once)),
        }
        found = self._tally(photos, weights, {"jaccard": self._jaccard(others)})
        joint = np.sqrt((found["first"] + self.rate / 10) * (found["second"] + self.rate / 10))
        votes = self.view.votes(both.photos)
        together = {"both": votes, "both fit": softmax(both.photos, both.fit + np.log(votes))}
        lead_users = _by_lead(sample, e.votes * sample.stands_for)
        return found | {
            "first": np.minimum(found["first"], found["second"]),
            "reverse": found["reverse"] / (usage.other_runs + 2),
            "bayes": shares(self.tags, joint**2 / self.rate) ** 0.5,
            "for user": shares(self.tags, joint / self.rate * (self.habit + self.rate / 5)),
            "lift": shares(self.tags, (self.expected + 1e-3) / (self.rate + 1e-3) * self.habit),
            "popularity": usage.other_users,
            "repeats": (usage.other_runs + 1) / (usage.other_users + 1),
            **self._tally(both.photos, together),
            "both users": self._each(sums(both.photos, votes)),
            **{f"{name} users": self._each(sums(photos, n)) for name, n in lead_users.items()},
        }

    def topic(self) -> Columns:
        """Photos that lack the given tags, but have those that usually go with them."""
        e, view, photos = self.evidence, self.view, self.history.photos
        topic = unit(self.tags, np.sqrt(self.expected) * self.rarity)
        related = self._likeness(photos, self.tags, topic)
        weights = {"related": shares(photos, (related + 0.01) ** 3 / np.sqrt(e.ago + 3))}

        likely = e.mixture * self.rarity
        next_tags, _ = best(self.tags, likely * (self.usage.other_users > 0), 6)
        hop, votes = e.by_users(e.sample(next_tags, view.others, 400))
        closeness = self._likeness(hop, self.tags, unit(self.tags, likely))
        return {
            **self._tally(photos, weights, {"nearest": related}),
            **self._tally(hop, {"hop": votes, "close hop": shares(hop, votes * closeness**3)}),
            "nearest of all": self._each(peaks(photos, related)),
            "company": self._company(topic),
            "size": self._mean(np.log(view.sizes(self._examples.photos))),
        }

    def taste(self) -> Columns:
        """Photos and users whose other tags are like the user's."""
        e, view, photos = self.evidence, self.view, self.others.photos
        tags, weights = self._vocabulary
        tags, weights = best(tags, weights * ~among(tags, e.given), 150)
        users = view.usage(tags).other_users
        weights = unit(tags, np.sqrt(weights) * e.rarity(users))
        liked = self._likeness(photos, tags, weights) * self.others.shared
        kinship = self._kinship(*best(tags, weights * (users > 0), 20))
        kin = shares(photos, self._chance * (self.others.shared * (kinship + 0.02)) ** 2)
        return {
            **self._tally(photos, {"kin": kin}, {"liked": liked}),
            "company": self._company(unit(self.tags, np.sqrt(self.habit) * self.rarity)),
        }

    def trend(self) -> Columns:
        """What other users were uploading just before."""
        photos, crowd = self.others.photos, self.evidence.sources["crowd"][0]
        fresh = freshness(self.view.ages(photos))
        events = shares(photos, self.others.shared**2 * fresh**4)
        return self._tally(photos, {"event": events}, {"fresh": fresh}) | {
            "crowd": self._share("crowd"),
            "gap": self._each(peaks(crowd, freshness(self.view.ages(crowd)))),
            "year": among(self.tags, self.evidence.year),
        }

    def contacts(self) -> Columns:
        photos = self.evidence.contacts
        fit = {"fit": softmax(photos.photos, photos.fit)}
        found = self._tally(photos.photos, fit, {"jaccard": self._jaccard(photos)})
        return found | {"news": self._share("news")}

    def groups(self) -> Columns:
        pooled = self.evidence.pooled
        plain = shares(pooled.photos, np.ones(len(pooled.sizes)))
        return self._tally(pooled.photos, {"share": plain}) | {"beside": self._share("groups")}

    def spelling(self) -> Columns:
        e, names = self.evidence, self.view.corpus.tags
        shared = spelling.shared_bytes(names, self.tags, e.given_texts)
        lengths = spelling.byte_lengths(names, self.tags)
        first = names.utf8[names.offsets[self.tags.values]]
        return {
            "shared": shared,
            "within": shared == lengths,
            "length": lengths,
            "number": first <= ord("9"),
            "alike": among(self.tags, e.alike),
            "beside": self._share("alike"),
        }

    def title(self) -> Columns:
        e, names = self.evidence, self.view.corpus.tags
        return {
            "shared": spelling.shared_bytes(names, self.tags, [*map("".join, e.titles)]),
            "within": among(self.tags, e.in_title),
            "beside": self._share("title"),
        }

    def _each(self, one_a_query: Array) -> Array:
        return spread(self.tags, one_a_query)

    def _tally(self, photos: Ragged, added: Columns, highest: Columns | None = None) -> Columns:
        return self.view.tally(photos, self.tags, added, highest)

    def _share(self, source: str) -> Array:
        photos, weights = self.evidence.sources[source]
        return self._tally(photos, {source: weights})[source]

    def _jaccard(self, matched: Matched) -> Array:
        given = spread(matched.photos, self.evidence.given_count)
        return np.asarray(matched.shared / (matched.sizes + given - matched.shared))

    def _likeness(self, photos: Ragged, tags: Ragged, vector: Array) -> Array:
        """The cosine of each photo's tags with its query's unit vector."""
        return np.asarray(
            self.view.photo_sums(photos, tags, vector) / np.sqrt(self.view.sizes(photos))
        )

    @cached_property
    def _chance(self) -> Array:
        """Weights whose sum over a tag's photos is the share of a lead's users who add that tag."""
        return shares(self.evidence.others_sample.by_tag, self.evidence.votes, doubt=1)

    @cached_property
    def _vocabulary(self) -> Weighted:
        return self.view.tag_sums(self.history.photos, self.evidence.habit)

    @cached_property
    def _examples(self) -> Sample:
        """A few of other users' photos with each candidate."""
        return self.view.having(self.tags, self.view.others, 8)

    def _mean(self, one_an_example: Array) -> Array:
        by_tag = self._examples.by_tag
        return np.asarray(sums(by_tag, one_an_example) / np.maximum(by_tag.lengths, 1))

    def _company(self, vector: Array) -> Array:
        """How like a vector the rest of the tags are, on photos that have the candidate."""
        photos = self._examples.photos
        itself = spread(self._examples.by_tag, vector.astype(np.float32))
        rest = self.view.photo_sums(photos, self.tags, vector) - itself
        return self._mean(rest.clip(0) / np.sqrt(self.view.sizes(photos)))

    def _kinship(self, tags: Ragged, weights: Array) -> Array:
        """For each of the others' photos, the weight of those of `tags` that its owner uses."""
        corpus, photos = self.view.corpus, self.others.photos
        sample = self.view.having(tags, self.view.others, 60)
        votes = self.view.votes(sample.by_tag) * spread(sample.by_tag, weights)
        owners = corpus.owners[photos.values]
        users, places = np.unique(
            keys(sample.photos, corpus.owners[sample.photos.values]), return_inverse=True
        )
        totals, wanted = np.bincount(places, votes, len(users) + 1), keys(photos, owners)
        found = users.searchsorted(wanted)
        shared = totals[found] * (np.append(users, -1)[found] == wanted)
        uploads = corpus.user_photos[owners + 1] - corpus.user_photos[owners]
        return np.asarray(shared / (uploads + 10) ** 0.25)


def _by_lead(sample: Sample, weights: Array) -> Columns:
    """The weights of the photos of the rarest given tag, and of the next rarest."""
    lead = spread(sample.by_tag, places(sample.tags))
    return {"first": weights * (lead == 0), "second": weights * (lead == 1)}


def feature_matrix(evidence: Evidence) -> Array:
    """One row for each candidate."""
    return np.array([*Features(evidence).columns().values()], np.float32).T
