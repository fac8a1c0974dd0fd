"""Features that can vouch for a tag which has never been seen with the given ones."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.features.candidates import Candidates, Columns
from tagfield.recommender.learned.photos import Photos
from tagfield.recommender.learned.rows import best, peaks, shares, spread, sums, unit

HOP_TAGS, HOP_PHOTOS = 6, 400
LIKELY, PHOTOS_PER_LIKELY, PHOTOS_PER_UNLIKELY = (
    50,
    20,
    2,
)  # candidates, and the photos read of each


def topic(c: Candidates) -> Columns:
    """Tags and photos that are about what the given tags are about."""
    e, like, topics = c.evidence, c.likeness, c.likeness.topics
    first, second = like.leads
    usual = topics.direction(c.tags, c.expected)
    own = topics.direction(c.tags, c.favouring("history", e.history_fit) + c.share("own"))
    to_usual, to_first, to_second = like.of_photos(e.history, usual, first, second)
    return {
        "first": _positive(topics.cosines(c.tags, first)),
        "second": _positive(topics.cosines(c.tags, second)),
        "usual": _positive(topics.cosines(c.tags, usual)),
        "own": _positive(topics.cosines(c.tags, own)),
        "related": c.favouring("history", 6 * to_usual - np.log(e.ago + 3) / 2),
        "nearest": c.links["history"].peaks(np.exp(2 * (to_first + to_second))),
        "nearest of all": c.each(_positive(peaks(e.history.rows, to_usual))),
        "nearly both": c.favouring("others", np.log(c.chance) + 5 * like.to_other_lead),
    }


def taste(c: Candidates) -> Columns:
    """Tags that suit the user's other tags, and users who are like the user."""
    like, tastes, leads = c.likeness, c.likeness.tastes, c.evidence.leads
    given = tastes.direction(leads, np.ones(len(leads.values)))
    kinship = 12 * like.of_owners(c.evidence.others) + 3 * like.to_other_lead
    return {
        "topics": _positive(like.topics.among_others(c.tags, c.habit)),
        "recent": tastes.among_others(c.tags, np.sqrt(c.habit)).clip(0) * tastes.weights(c.tags),
        "ever": _positive(tastes.among_others(c.tags, np.log1p(c.uses))),
        "given": _positive(tastes.cosines(c.tags, given)),
        "kin": c.favouring("others", np.log(c.chance) + kinship),
    }


def company(c: Candidates) -> Columns:
    """Other users' photos with each candidate, which show how the candidates go together."""
    e, view, tags = c.evidence, c.view, c.tags
    most = np.where(c.ranks < LIKELY, PHOTOS_PER_LIKELY, PHOTOS_PER_UNLIKELY)
    sample = view.having(tags, view.others, most)
    photos, by_tag = Photos(e.corpus, sample.photos), sample.by_tag
    links, votes = photos.links(tags), shares(by_tag, view.votes(by_tag), doubt=0.5)

    def leads_to(vector: Array) -> Array:
        """How much of the vector the rest of the tags on each candidate's photos have."""
        rest = links.photo_sums(vector) - spread(by_tag, vector)
        return sums(by_tag, votes * _without_dust(rest) / np.sqrt(photos.sizes))

    def follows(weights: Array) -> Array:
        """How often each candidate is on the other candidates' photos."""
        total = links.sums(votes * spread(by_tag, weights))
        return _without_dust(total - weights * sums(by_tag, votes))

    usual, habit = (unit(tags, np.sqrt(shown) * c.rarity) for shown in (c.expected, c.habit))
    # A user who has had many occasions for a tag, and has let them pass, has another word for it.
    occasions = c.each(e.history.rows.lengths) * follows(shares(tags, c.habit))
    liking = (c.usage.own_runs + 0.3) / (occasions + 0.3)
    return {
        "topic": leads_to(usual),
        "taste": leads_to(habit),
        "follows": follows(usual**2),
        "liking": liking,
        "liked": shares(tags, liking * (c.expected + c.rate / 10)),
        "near": links.sums(shares(photos.rows, votes * photos.likeness(links, usual) ** 4)),
        "hop": _hop(c),
    }


def _hop(c: Candidates) -> Array:
    """The share of photos that have the candidate, among those with the likeliest rare tags."""
    e = c.evidence
    next_tags, _ = best(c.tags, e.mixture * c.rarity * (c.usage.other_users > 0), HOP_TAGS)
    sample = e.sample(next_tags, c.view.others, HOP_PHOTOS)
    return Photos(e.corpus, sample.photos).links(c.tags).sums(e.by_users(sample))


def _positive(cosines: Array) -> Array:
    """The ranker takes logarithms, and gets the cosines back."""
    return np.asarray(np.exp(3 * cosines))


def _without_dust(differences: Array) -> Array:
    """What rounding leaves of a zero would pass for the feature's smallest values."""
    return np.asarray(differences * (differences > 1e-9))
