"""Features from other users' photos: everyone's, contacts' and groups'."""

import numpy as np

from tagfield.recommender.learned.features.candidates import Candidates, Columns, by_lead, freshness
from tagfield.recommender.learned.rows import among, peaks, shares, sums


def collective(c: Candidates) -> Columns:
    """Other users' photos with a given tag, mostly counting each user once."""
    e, links, rate = c.evidence, c.links["others"], c.rate
    sample, others, rows, both = e.others_sample, e.others, e.others.rows, e.both
    votes = c.view.votes(both.rows)
    first, second = map(links.sums, by_lead(sample, c.chance))
    first_users, second_users = by_lead(sample, e.votes * sample.stands_for)
    joint = np.sqrt((first + rate / 10) * (second + rate / 10))
    return {
        "first": first,
        "second": second,
        "users": links.sums(e.votes),
        "reverse": links.sums(sample.stands_for / others.shared) / (c.usage.other_runs + 2),
        "photos": links.sums(shares(rows, shares(sample.by_tag, sample.stands_for, doubt=1))),
        "short": links.sums(shares(rows, c.chance / others.sizes)),
        "long": links.sums(shares(rows, c.chance * np.minimum(others.sizes, 6) ** 2)),
        "jaccard": links.peaks(c.jaccard(others)),
        "both": c.links["both"].sums(votes),
        "both fit": c.favouring("both", both.fit(e.surprise) + np.log(votes)),
        "bayes": np.sqrt(shares(c.tags, joint**2 / rate)),
        "for user": shares(c.tags, joint / rate * (c.habit + rate / 5)),
        "popularity": c.usage.other_users,
        "repeats": (c.usage.other_runs + 1) / (c.usage.other_users + 1),
        "both users": c.each(sums(both.rows, votes)),
        "first users": c.each(sums(rows, first_users)),
        "second users": c.each(sums(rows, second_users)),
    }


def trend(c: Candidates) -> Columns:
    """What other users were uploading just before."""
    others, crowd = c.evidence.others, c.evidence.sources["crowd"].photos.rows
    fresh = freshness(c.view.ages(others.rows))
    return {
        "event": c.links["others"].sums(shares(others.rows, others.shared**2 * fresh**4)),
        "crowd": c.share("crowd"),
        "gap": c.each(peaks(crowd, freshness(c.view.ages(crowd)))),
        "year": among(c.tags, c.evidence.year),
    }


def contacts(c: Candidates) -> Columns:
    return {
        "jaccard": c.links["contacts"].peaks(c.jaccard(c.evidence.contacts)),
        "news": c.share("news"),
    }


def groups(c: Candidates) -> Columns:
    return {"beside": c.share("groups")}
