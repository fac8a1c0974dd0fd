"""Features from a photo's place, item and date."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.features.candidates import RECENT, Candidates, Features
from tagfield.recommender.learned.neighbors import YEAR, IncidenceMatrix, Neighbors, meters
from tagfield.recommender.learned.queries import dotted, normalized, total, unit, weighted
from tagfield.recommender.learned.retrieval import pair_keys

ITEMS, PER_ITEM = 96, 10  # the user's newest posts, and other users' on the item of each


def place(c: Candidates) -> Features:
    """Other users' photos from near the query's place, and the user's own."""
    if "place" not in c.on:
        return
    found, on, near = c.found, c.on["place"], c.found.sources["place"]
    spot, region = (near.votes / (1 + (near.distances / radius) ** 2) for radius in (100, 40_000))
    yield "spot users", near.total(spot)
    yield "region users", near.total(region)
    yield "region", on.share(region, 0.5)
    weights = found.weights["place"]
    yield "share", c.shares["place"]
    yield "users", on.sum(near.votes)
    yield "nearest", on.max(1 / (near.distances + 10))
    yield "given", on.share(weights * c.shared(near) ** 2, 0.01)
    yield "user", on.share(weights * c.like_user(on) ** 2)
    yield "exact", on.share(near.votes * (near.distances < 3), 0.5)
    yield "trend", on.share(weights / (1 + near.ages / (YEAR / 3)))
    others = found.sources["others"]
    beside = others.row_shares(1) * c.shared_by_others**2 / (1 + others.distances / 20_000)
    yield "others", c.on["others"].share(beside, 0.02)
    yield "others near", others.total(beside)

    on, own = c.on["own"], found.sources["own"]
    nearness, is_placed = 1 / (own.distances + 10), own.distances < np.inf
    yield "own nearest", on.max(nearness)
    yield "own farthest", on.max(np.where(is_placed, own.distances, 0))
    yield "own best", own.total(nearness, highest=True)
    yield "own spot", on.share(nearness)
    yield "own area", on.share(found.habit / (1 + (own.distances / 3000) ** 2), 0.01)
    yield "last", c.of_recent(nearness)[:, :1]
    north, east = (c.of_recent(axis, np.nan) for axis in own.places)
    moves = np.log(np.fmin(meters(np.diff(north), np.diff(east)), 1e8) + 30)
    move = np.log(np.fmin(c.of_recent(own.distances, np.inf)[:, :1], 1e8) + 30)
    alike = np.exp(-0.5 * np.abs(moves - move)) * (moves < 18) * (move < 18)
    alike /= np.arange(5, RECENT + 4)
    kept = weighted(alike, c.recent[:, :-1] * c.recent[:, 1:])
    yield "kept", kept
    yield "dropped", weighted(alike, c.recent[:, 1:] > c.recent[:, :-1])


def item(c: Candidates) -> Features:
    """Other users' tags on the item."""
    if "item" not in c.on:
        return
    on, share = c.on["item"], c.shares["item"]
    posts, own = c.found.sources["item"], c.found.sources["own"]
    yield "posts", posts.total(posts.votes)
    yield "share", share
    yield "users", on.sum(posts.votes)
    yield "smallest", on.max(1 / posts.sizes)
    yield "size", total(share)
    yield "closest in time", on.max(posts.ages**-0.2)
    yield "user nearest", on.max(c.like_user(on))
    yield "given", on.share(posts.votes * c.shared(posts) ** 2, 0.5)
    yield "for user", normalized(share * np.sqrt(c.habit))
    yield "own same", c.on["own"].sum((own.items == own.each(c.queries.items)) & (own.items >= 0))


def adoption(c: Candidates) -> Features:
    """The user's tags on their earlier items, beside the tags that others gave those."""
    if "item" not in c.on:
        return
    found, on, posts = c.found, c.on["item"], c.found.sources["item"]
    own, lookup, share = found.sources["own"], found.index.lookups.items, c.shares["item"]
    has_item, used = c.queries.items[:, None] >= 0, c.newest(ITEMS)
    items = np.where(has_item, c.of_recent(own.items, -1, ITEMS), -1).astype(np.int64)
    others = found.sample(lookup.photos, lookup.spans(items)[:, :, None], PER_ITEM)
    on_others, sizes = others.incidence(c.tags), c.of_recent(own.sizes, count=ITEMS)
    met, agreed = _agreement(used, sizes, on_others, posts)
    yield "met", on.sum(met)
    yield "agreed", on.max(agreed / (met + 1))
    yield "agreed best", posts.total(agreed / (met + 1), highest=True)

    offered = on_others.dense(others.rows % ITEMS, others.row_shares(0.5), ITEMS)
    is_offered = np.sign(offered)
    unprompted = used - used * is_offered
    decay = np.arange(3, ITEMS + 3, dtype="f4") ** -0.5 * has_item
    offers, adopted = weighted(decay, offered), weighted(decay, offered * used)
    yield "offered", offers
    yield "adopted", adopted
    yield "unprompted", weighted(decay, unprompted)
    yield "adoption", total(adopted) / (total(offers) + 0.3)
    prompted = total(weighted(decay, used - unprompted))
    yield "prompted", prompted / (total(decay * offered.any(axis=2) * sizes) + 0.3)

    vector = unit(np.sqrt(share) * c.idf) * c.idf
    cosines = dotted(np.sqrt(offered), vector) / np.sqrt(dotted(offered, c.idf**2) + 4)
    yield "similar", weighted(normalized(decay * cosines**3), used)
    yield "last similar", cosines[:, :1]
    yield "mean similarity", weighted(decay * cosines, used) / (weighted(decay, used) + 0.05)
    yield "usual similarity", total(decay * cosines) / (total(decay * (sizes > 0)) + 0.05)

    # P(the user's tag | another's tag on the same item), summed over this item's tags.
    weights = decay * dotted(offered, share / (offers + 0.15))
    yield "translated", weighted(weights, used)
    yield "translatable", total(weights)
    rarity = np.sqrt(share) * c.idf / (weighted(decay, is_offered) + 0.3)
    weights = normalized(decay * dotted(is_offered, rarity))
    yield "translated rare", weighted(weights, used)
    yield "translated unprompted", weighted(weights, unprompted)


def _agreement(
    used: Array, sizes: Array, on: IncidenceMatrix, posts: Neighbors
) -> tuple[Array, Array]:
    """For the owner of each of `posts`: on how many of the user's recent items they have a post
    (`on`), and the sum of the Jaccard similarities of their tags and the user's there."""
    others, width = on.neighbors, on.tags.shape[1]
    is_shared = used.reshape(-1, width)[others.rows[on.photos], on.cells % width]
    shared = np.bincount(on.photos, is_shared, len(others))
    keys = pair_keys(others.rows // ITEMS, others.owners), pair_keys(posts.rows, posts.owners)
    pairs, numbers = np.unique(np.concatenate(keys), return_inverse=True)
    earlier, present = np.split(numbers, [len(others)])
    jaccard = shared / (sizes.ravel()[others.rows] + others.sizes - shared)
    met, agreed = (np.bincount(earlier, weights, len(pairs)) for weights in (None, jaccard))
    return met[present], agreed[present]


def date(c: Candidates) -> Features:
    """The date taken, or else uploaded."""
    if "day" not in c.on:
        return
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    yield "others", c.shares["day"]
    yield "named", c.among(found.named["date"][0])
    yield "gap", found.sources["day"].total(found.sources["day"].ages ** -0.2, highest=True)
    offsets, lengths, utf8 = c.spelled
    first = utf8[offsets[:-1]].reshape(lengths.shape)
    is_year = (lengths == 4) & ((first == ord("1")) | (first == ord("2"))) & (c.tags >= 0)
    is_year &= c.queries.has_taken[:, None] | found.corpus.dated
    yield "year", is_year
    yield "own years", total(c.habit * is_year)
    if c.queries.has_taken.any():
        closeness = own.each(c.queries.has_taken) * own.taken_gaps**-0.2
        yield "own", on.share(closeness**4)
        yield "own closest", on.max(closeness)
        yield "own best", own.total(closeness, highest=True)
        yield "own season", on.share(own.each(c.queries.has_taken) * own.in_season, 0.5)
