"""Features from the user's own photos."""

import numpy as np

from tagfield.recommender.learned.features.candidates import Candidates, Columns, by_lead, freshness
from tagfield.recommender.learned.rows import peaks, shares, spread, sums


def personal(c: Candidates) -> Columns:
    """The user's photos with a given tag, whenever they were uploaded."""
    sample, own, links = c.evidence.own_sample, c.evidence.own, c.links["own"]
    chance = sample.stands_for / spread(sample.by_tag, sample.totals + 0.5)
    first, second = map(links.sums, by_lead(sample, chance))
    first_runs, second_runs = (sums(own.rows, n) for n in by_lead(sample, sample.stands_for))
    once = sample.stands_for / own.shared
    return {
        "least": np.minimum(first, second),
        "most": np.maximum(first, second),
        "any": links.sums(once),
        "all": links.sums(once * (own.shared > 1)),
        "jaccard": links.peaks(c.jaccard(own)),
        "runs": c.usage.own_runs,
        "first runs": c.each(first_runs),
        "second runs": c.each(second_runs),
    }


def recency(c: Candidates) -> Columns:
    """The user's latest photos, which make up the upload session."""
    e, links = c.evidence, c.links["history"]
    rows, sizes, shared, ago = e.history.rows, e.history.sizes, e.history.shared, e.ago
    ages = c.view.ages(rows)
    fresh = freshness(ages)
    return {
        "bll": links.sums(shares(rows, fresh**2.5)),
        "template": c.favouring("history", 1.5 * e.history_fit - 2 * np.log1p(ago)),
        "session": c.favouring("history", e.history_fit + 3 * np.log(fresh)),
        "full": links.sums(shares(rows, np.minimum(sizes, 4) ** 3 / (ago + 5))),
        "apart": links.sums(shares(rows, e.habit * (shared == 0), doubt=0.05)),
        "oldest": links.peaks(ago + 1),
        "span": links.peaks(ages) * links.peaks(1 / ages),
        "fresh": links.peaks(fresh),
        "overlap": links.peaks(shared / spread(rows, e.given_count) / (1 + ago / 10)),
        "smallest": links.peaks(1 / sizes),
        "size": links.sums(sizes) / np.maximum(c.uses, 1),
        "gap": c.each(peaks(rows, fresh)),
        "given": c.each(peaks(e.given, e.history.given.peaks(1 / (ago + 1)))),
    }


def style(c: Candidates) -> Columns:
    """How the user tags, and how others use the tag."""
    e, history, like = c.evidence, c.evidence.history, c.likeness
    rows, links = history.rows, history.vocabulary[1]
    is_first_use = links.peaks(e.ago + 1)[links.tags] == e.ago[links.photos] + 1
    new_tags = np.bincount(links.photos, is_first_use, len(e.ago))
    habit, users = shares(c.tags, c.habit), c.usage.other_users
    return {
        "history": c.each(rows.lengths),
        "size": c.each(sums(rows, e.habit * history.sizes)),
        "novelty": c.each(sums(rows, e.habit * new_tags / history.sizes)),
        "mainstream": c.each(np.exp(sums(c.tags, habit * np.log1p(users)))),
        "private": c.each(sums(c.tags, habit * (users == 0))),
        "tag size": like.topics.read(like.embedding.sizes, c.tags),
        "tag stays": like.topics.read(like.embedding.stays, c.tags),
    }
