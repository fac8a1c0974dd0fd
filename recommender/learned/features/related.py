"""Features from the embedding, which can vouch for a tag that the sources have not seen here."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.embedding import FoldEmbedding
from tagfield.recommender.learned.features.candidates import Candidates, Features
from tagfield.recommender.learned.queries import unit, weighted


def topic(c: Candidates) -> Features:
    """Tags and photos that are about what is expected."""
    found, space = c.found, FoldEmbedding(c.aligned, c.aligned.embedding.topics, c.queries, c.tags)
    on, own, others = c.on["own"], found.sources["own"], found.sources["others"]
    leads = space.read(found.leads[:, :2].copy())[0].swapaxes(0, 1)
    first, second = map(space.cosines, leads)
    usual, user = space.cosines(space.direction(c.expected)), space.direction(np.sqrt(c.habit))
    yield "first", positive(first)
    yield "second", positive(second)
    yield "usual", positive(usual)
    yield "own", positive(space.among_others(c.shares["own"]))
    yield "repeat", space.embedding.repeat_probability[space.rows]

    to_usual, to_given = space.of_photos(on, usual, first + second)
    yield "related", on.share(np.exp(9 * to_usual) / np.sqrt(own.positions + 3))
    yield "nearest", on.max(np.exp(3 * to_given))
    yield "nearest of all", positive(own.total(to_usual, highest=True))

    on, vote_shares = c.on["others"], others.row_shares(1)
    to_first, to_second = space.of_photos(on, first, second)
    to_other = np.where(others.rows % others.width == 0, to_second, to_first)
    yield "nearly both", on.share(vote_shares * np.exp(8 * to_other))
    yield (
        "like users",
        on.share(vote_shares * np.exp(5 * to_other + 12 * space.of_owners(others, user))),
    )
    if posts := found.sources.get("item"):
        yield "item", c.on["item"].share(posts.votes * np.exp(8 * space.of_owners(posts, user)))


def taste(c: Candidates) -> Features:
    """Tags that the same users use."""
    space = FoldEmbedding(c.aligned, c.aligned.embedding.tastes, c.queries, c.tags)
    vectors, weights = space.read(c.found.leads)
    yield "recent", space.among_others(np.sqrt(c.habit)).clip(0) * space.weights
    yield "ever", positive(space.among_others(np.log1p(c.uses)))
    yield "given", positive(space.cosines(unit(weighted(weights, vectors))))


def positive(cosines: Array) -> Array:
    """The network takes logarithms, and gets the cosines back."""
    return np.asarray(np.exp(3 * cosines))
