"""Features from other users' photos: everyone's and contacts'."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.features.candidates import Candidates, Features
from tagfield.recommender.learned.neighbors import YEAR, IncidenceMatrix
from tagfield.recommender.learned.queries import normalized, top, unit

LIKELY, PER_LIKELY = 48, 14  # candidates whose photos are read, and how many of each
HOP_TAGS, HOP = 6, 150  # the likeliest uncommon candidates, and their photos in all


def collective(c: Candidates) -> Features:
    """Other users' photos with a given tag, mostly counting each user once."""
    found, on, others = c.found, c.on["others"], c.found.sources["others"]
    both, lead, shared = found.sources["both"], others.rows % others.width, c.shared_by_others
    vote_shares = others.row_shares(1)
    first, second = on.sum(vote_shares * (lead == 0)), on.sum(vote_shares * (lead == 1))
    joint = np.sqrt((first + c.rate / 10) * (second + c.rate / 10)) * (c.tags >= 0)
    joint *= others.counts[:, None] > 0
    sampled = np.bincount(others.rows)[others.rows].astype("f4")
    sample_weights = found.lead_usage.runs.ravel()[others.rows] / sampled
    yield "first", first
    yield "second", second
    yield "users", on.sum(others.votes)
    yield "reverse", on.sum(sample_weights / np.maximum(shared, 1)) / (c.runs + 2)
    yield "short", on.share(vote_shares / others.sizes)
    yield "long", on.share(vote_shares * np.minimum(others.sizes, 6) ** 2)
    yield "jaccard", on.max(shared / (others.sizes + others.each(found.lead_count) - shared))
    yield "both", c.on["both"].sum(both.votes)
    yield "both share", c.on["both"].share(both.votes / both.sizes)
    yield "for user", normalized(joint / c.rate * (c.habit + c.rate / 5))
    yield "both users", both.total(both.votes)
    yield "first users", found.lead_usage.users[:, :1]
    yield "second users", found.lead_usage.users[:, 1:2]
    if c.queries.has_taken.any():
        yield "event", on.share(others.each(c.queries.has_taken) * others.taken_gaps**-0.8)


def second_order(c: Candidates) -> Features:
    """Other users' photos with each candidate, which show how the candidates go together."""
    found = c.found
    chosen = np.where(c.mixture > c.mixture[:, LIKELY : LIKELY + 1], c.tags, -1)[:, :LIKELY].copy()
    spans = c.queries.others_spans(chosen)
    photos = found.sample(found.index.postings.tag_runs.values, spans, PER_LIKELY)
    on, votes = photos.incidence(c.tags), photos.row_shares(0.5)
    cells = photos.rows // LIKELY * c.tags.shape[1] + photos.rows % LIKELY
    of_tag = IncidenceMatrix(photos, np.arange(len(photos), dtype="i4"), cells, c.tags)

    def follows(weights: Array) -> Array:
        """How often each candidate is on the other candidates' photos."""
        photo_weights = votes * of_tag.dot(weights)
        rest = on.sum(photo_weights) - of_tag.sum(photo_weights)
        return np.asarray(rest * (rest > 1e-6))

    uncommon = top(c.tags, c.mixture * c.idf * (c.users > 0), HOP_TAGS)[0]
    hop = found.having(uncommon, HOP)
    yield "hop", hop.incidence(c.tags).share(hop.row_shares(1))
    yield "read", of_tag.sum(votes)
    topic = unit(np.sqrt(c.expected) * c.idf)
    rest = on.dot(topic) - of_tag.dot(topic)  # of the tags on each candidate's photos
    yield "topic", of_tag.sum(votes * rest * (rest > 1e-5) / np.sqrt(photos.sizes))
    yield "follows", follows(topic**2)
    occasions = follows(normalized(c.habit))
    # A user who has had many occasions for a tag, and let them pass, has another word for it.
    lift = (c.uses + 0.3) / (occasions * found.sources["own"].counts[:, None] + 0.3)
    yield "liked", normalized(lift * (c.expected + c.rate / 10) * (c.tags >= 0))
    yield "current", of_tag.sum(votes / (1 + photos.ages / (YEAR / 2)))
    yield "size", of_tag.sum(votes * photos.sizes)
    yield "season", of_tag.sum(votes * photos.in_season)
    if "place" in c.on:
        yield "local", of_tag.sum(votes / (1 + photos.distances / 5000))
        yield "regional", of_tag.sum(votes / (1 + photos.distances / 200_000))


def contacts(c: Candidates) -> Features:
    if "contacts" in c.on:
        on, photos = c.on["contacts' matching"], c.found.sources["contacts' matching"]
        yield "newest", c.shares["contacts"]
        yield "matching", c.shares["contacts' matching"]
        yield "jaccard", on.max(c.shared(photos) / (photos.sizes + 1))
