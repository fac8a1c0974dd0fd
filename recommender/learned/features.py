"""What the ranker knows about each candidate tag, by family. No feature is negative.

Whatever goes by time or by recency reads only photos that are earlier than the query.
"""

import numpy as np

from tagfield.db.arrays import Array
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.evidence import Evidence, Matched
from tagfield.recommender.learned.neighbours import Company, kinship
from tagfield.recommender.learned.photos import Photos
from tagfield.recommender.learned.rows import (
    among,
    best,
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
        self.links = {name: s.photos.links(self.tags) for name, s in evidence.sources.items()}
        self.usage = self.view.usage(self.tags)
        self.rate = evidence.rate(self.usage.other_runs)
        self.rarity = evidence.rarity(self.usage.other_users)
        self.habit = self.links["history"].sums(evidence.habit)
        self.expected = self._share("others")
        # Summed over a tag's photos, the share of a given tag's users who add that tag.
        self.chance = shares(evidence.others_sample.by_tag, evidence.votes, doubt=1)
        self.company = Company(self.view, self.tags)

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
        e, links = self.evidence, self.links["own"]
        sample, own, history = e.own_sample, e.own, e.history
        chance = sample.stands_for / spread(sample.by_tag, sample.totals + 0.5)
        first, second = map(links.sums, _by_lead(sample, chance))
        first_runs, second_runs = (sums(own.rows, n) for n in _by_lead(sample, sample.stands_for))
        once = sample.stands_for / own.shared
        distinct = history.vocabulary[0].lengths
        return {
            "least": np.minimum(first, second),
            "most": np.maximum(first, second),
            "any": links.sums(once),
            "all": links.sums(once * (own.shared > 1)),
            "jaccard": links.peaks(self._jaccard(own)),
            "runs": self.usage.own_runs,
            "history": self._each(history.rows.lengths),
            "size": self._each(sums(history.rows, e.habit * history.sizes)),
            "variety": self._each(distinct / (sums(history.rows, history.sizes) + 1)),
            "known": self._each(sums(e.given, e.given_usage.own_runs > 0) / e.given_count),
            "first runs": self._each(first_runs),
            "second runs": self._each(second_runs),
        }

    def recency(self) -> Columns:
        """The user's latest photos, which make up the upload session."""
        e, links = self.evidence, self.links["history"]
        rows, sizes, ago = e.history.rows, e.history.sizes, e.ago
        fresh, last = freshness(self.view.ages(rows)), shares(rows, 0.6 ** np.minimum(ago, 60))
        overlap = e.history.shared / spread(rows, e.given_count)
        oldest = links.peaks(ago + 1)

        by_tag = e.own_sample.by_tag
        earlier = self.view.ages(e.own.rows) > 0
        uses_ago = spread(by_tag, sums(by_tag, earlier)) - places(by_tag)
        lately = earlier * np.minimum(e.own.sizes, 4) / np.maximum(uses_ago, 1) ** 1.2
        return {
            "last": links.sums(last),
            "bll": links.sums(shares(rows, fresh**2.5)),
            "template": links.sums(softmax(rows, 1.5 * e.history_fit - 2 * np.log1p(ago))),
            "session": links.sums(softmax(rows, e.history_fit + 3 * np.log(fresh))),
            "full": links.sums(shares(rows, np.minimum(sizes, 4) ** 3 / (ago + 5))),
            "since first use": links.sums(np.ones(len(ago))) / (oldest + 1),
            "oldest": oldest,
            "fresh": links.peaks(fresh),
            "overlap": links.peaks(overlap / (1 + ago / 10)),
            "smallest": links.peaks(1 / sizes),
            "beside": self.links["own"].sums(shares(by_tag, lately)),
            "gap": self._each(peaks(rows, fresh)),
            "same": self._each(sums(rows, overlap * last)),
        }

    def collective(self) -> Columns:
        """Other users' photos with a given tag, mostly counting each user once."""
        e, links, rate = self.evidence, self.links["others"], self.rate
        sample, others, rows, both = e.others_sample, e.others, e.others.rows, e.both
        once, votes = sample.stands_for / others.shared, self.view.votes(both.rows)
        first, second = map(links.sums, _by_lead(sample, self.chance))
        first_users, second_users = _by_lead(sample, e.votes * sample.stands_for)
        joint = np.sqrt((first + rate / 10) * (second + rate / 10))
        return {
            "least": np.minimum(first, second),
            "second": second,
            "users": links.sums(e.votes),
            "reverse": links.sums(once) / (self.usage.other_runs + 2),
            "photos": links.sums(shares(rows, shares(sample.by_tag, sample.stands_for, doubt=1))),
            "short": links.sums(shares(rows, self.chance / others.sizes)),
            "long": links.sums(shares(rows, self.chance * np.minimum(others.sizes, 6) ** 2)),
            "fit": links.sums(softmax(rows, others.fit(e.surprise) + np.log(e.votes * once))),
            "jaccard": links.peaks(self._jaccard(others)),
            "both": self.links["both"].sums(votes),
            "both fit": self.links["both"].sums(
                softmax(both.rows, both.fit(e.surprise) + np.log(votes))
            ),
            "bayes": np.sqrt(shares(self.tags, joint**2 / rate)),
            "for user": shares(self.tags, joint / rate * (self.habit + rate / 5)),
            "lift": shares(self.tags, (self.expected + 1e-3) / (rate + 1e-3) * self.habit),
            "popularity": self.usage.other_users,
            "repeats": (self.usage.other_runs + 1) / (self.usage.other_users + 1),
            "both users": self._each(sums(both.rows, votes)),
            "first users": self._each(sums(rows, first_users)),
            "second users": self._each(sums(rows, second_users)),
        }

    def topic(self) -> Columns:
        """Photos that may lack the given tags, but have those that usually go with them."""
        e, links, rows = self.evidence, self.links["history"], self.evidence.history.rows
        topic = unit(self.tags, np.sqrt(self.expected) * self.rarity)
        related = e.history.likeness(links, topic)

        likely = e.mixture * self.rarity
        next_tags, _ = best(self.tags, likely * (self.usage.other_users > 0), 6)
        sample = e.sample(next_tags, self.view.others, 400)
        hop, votes = Photos(e.corpus, sample.photos), e.by_users(sample)
        hop_links = hop.links(self.tags)
        closeness = hop.likeness(hop_links, unit(self.tags, likely))
        return {
            "related": links.sums(shares(rows, (related + 0.01) ** 3 / np.sqrt(e.ago + 3))),
            "nearest": links.peaks(related),
            "nearest of all": self._each(peaks(rows, related)),
            "hop": hop_links.sums(votes),
            "close hop": hop_links.sums(shares(hop.rows, votes * closeness**3)),
            "company": self.company.likeness_to(topic),
            "size": self.company.mean(np.log(self.company.sizes)),
        }

    def taste(self) -> Columns:
        """Photos and users whose other tags are like the user's."""
        e, links, others = self.evidence, self.links["others"], self.evidence.others
        tags, weights = e.history.tag_sums(e.habit)
        tags, weights = best(tags, weights * ~among(tags, e.given), 150)
        users = self.view.usage(tags).other_users
        weights = unit(tags, np.sqrt(weights) * e.rarity(users))
        kin = kinship(self.view, others.rows, *best(tags, weights * (users > 0), 20))
        return {
            "kin": links.sums(
                shares(others.rows, self.chance * (others.shared * (kin + 0.02)) ** 2)
            ),
            "liked": links.peaks(others.likeness(others.links(tags), weights) * others.shared),
            "company": self.company.likeness_to(unit(self.tags, np.sqrt(self.habit) * self.rarity)),
        }

    def trend(self) -> Columns:
        """What other users were uploading just before."""
        e, links = self.evidence, self.links["others"]
        fresh, crowd = freshness(self.view.ages(e.others.rows)), e.sources["crowd"].photos.rows
        return {
            "event": links.sums(shares(e.others.rows, e.others.shared**2 * fresh**4)),
            "fresh": links.peaks(fresh),
            "crowd": self._share("crowd"),
            "gap": self._each(peaks(crowd, freshness(self.view.ages(crowd)))),
            "year": among(self.tags, e.year),
        }

    def contacts(self) -> Columns:
        photos, links = self.evidence.contacts, self.links["contacts"]
        return {
            "fit": links.sums(softmax(photos.rows, photos.fit(self.evidence.surprise))),
            "jaccard": links.peaks(self._jaccard(photos)),
            "news": self._share("news"),
        }

    def groups(self) -> Columns:
        rows = self.evidence.sources["groups"].photos.rows
        return {
            "share": self.links["groups"].sums(shares(rows, np.ones(len(rows.values)))),
            "beside": self._share("groups"),
        }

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

    def _share(self, source: str) -> Array:
        return self.links[source].sums(self.evidence.sources[source].weights)

    def _jaccard(self, matched: Matched) -> Array:
        given = spread(matched.rows, self.evidence.given_count)
        return np.asarray(matched.shared / (matched.sizes + given - matched.shared))


def _by_lead(sample: Sample, weights: Array) -> tuple[Array, Array]:
    """The weights of the photos of the rarest given tag, and of the next rarest."""
    lead = spread(sample.by_tag, places(sample.tags))
    return weights * (lead == 0), weights * (lead == 1)


def feature_matrix(evidence: Evidence) -> Array:
    """One row for each candidate."""
    return np.array([*Features(evidence).columns().values()], np.float32).T
