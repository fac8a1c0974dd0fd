"""Features from a photo's place, item and date."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.learned.features.candidates import RECENT, Candidates, Features
from tagfield.recommender.learned.neighbors import TINY, IncidenceMatrix, Neighbors, meters
from tagfield.recommender.learned.queries import normalized, total, unit, weighted
from tagfield.recommender.learned.retrieval import pair_keys

PER_ITEM = 10  # other users' posts that describe the item of each of the user's recent posts


def place(c: Candidates) -> Features:
    """Other users' photos from near the query's place, and the user's own."""
    if np.isnan(c.queries.latitudes).all():
        return
    found, on, near = c.found, c.on["place"], c.found.sources["place"]
    for name, radius in {"spot": 100, "area": 2000, "region": 40_000}.items():
        weights = near.votes / (1 + (near.distances / radius) ** 2)
        yield name, on.share(weights, 0.5)
        yield f"{name} users", near.total(weights)
    weights = found.weights["place"]
    yield "share", c.shares["place"]
    yield "users", on.sum(near.votes)
    yield "nearest", on.max(1 / (near.distances + 10))
    yield "given", on.share(weights * c.shared(near) ** 2, 0.01)
    yield "season", on.share(near.votes * near.in_season, 0.5)
    yield "user", on.share(weights * c.like_user(on) ** 2)

    on, own = c.on["own"], found.sources["own"]
    nearness, is_placed = 1 / (own.distances + 10), own.distances < np.inf
    yield "own nearest", on.max(nearness)
    yield "own farthest", on.max(np.where(is_placed, own.distances, 0))
    yield "own best", own.total(nearness, highest=True)
    yield "own spot", on.share(nearness)
    yield "own recent", on.share(np.sqrt(nearness) * found.own_fit / (own.positions + 1))
    yield "own area", on.share(found.habit / (1 + (own.distances / 3000) ** 2), 0.01)
    yield "own region", on.share(found.habit / (1 + (own.distances / 60_000) ** 2), 0.01)
    yield "own elsewhere", on.share(found.habit * is_placed * (own.distances > 100_000), 0.02)
    yield "last", c.of_recent(nearness)[:, :1]
    north, east = (c.of_recent(axis, np.nan) for axis in own.places)
    moves = np.log(np.fmin(meters(np.diff(north), np.diff(east)), 1e8) + 30)
    move = np.log(np.fmin(c.of_recent(own.distances, np.inf)[:, :1], 1e8) + 30)
    alike = np.exp(-0.5 * np.abs(moves - move)) * (moves < 18) * (move < 18)
    alike /= np.arange(5, RECENT + 4)
    kept = weighted(alike, c.recent[:, :-1] * c.recent[:, 1:])
    present = weighted(alike, c.recent[:, 1:])
    yield "kept", kept
    yield "dropped", weighted(alike, c.recent[:, 1:] > c.recent[:, :-1])
    yield "retention", total(kept) / (total(present) + 0.05)
    yield "own agreement", total(c.habit * c.shares["place"]) / (total(c.habit) + TINY)


def item(c: Candidates) -> Features:
    """Other users' tags on the item, and how the user has tagged items like it."""
    if (c.queries.items < 0).all():
        return
    found, on, posts = c.found, c.on["item"], c.found.sources["item"]
    has_item, share = c.queries.items[:, None] >= 0, c.shares["item"]
    alike = c.like_user(on)
    yield "known", has_item
    yield "posts", posts.total(posts.votes)
    yield "share", share
    yield "users", on.sum(posts.votes)
    yield "short", on.share(posts.votes / posts.sizes)
    yield "smallest", on.max(1 / posts.sizes)
    yield "size", total(share)
    yield "best", share.max(axis=1, keepdims=True)
    yield "close in time", on.share(posts.ages**-0.5)
    yield "closest in time", on.max(posts.ages**-0.2)
    yield "user", on.share(posts.votes * alike**2)
    yield "user nearest", on.max(alike)
    yield "user best", posts.total(alike, highest=True)
    yield "given", on.share(posts.votes * c.shared(posts) ** 2, 0.5)
    askers = posts.each(np.arange(len(c.tags)))
    yield "contacts", on.sum(np.isin(pair_keys(askers, posts.owners), found.contacts, kind="sort"))
    yield "for user", normalized(share * np.sqrt(c.habit))
    yield "agreement", total(share * np.sqrt(c.habit))

    own, lookup = found.sources["own"], found.index.lookups.items
    items = np.where(has_item, c.of_recent(own.items, -1), -1).astype(np.int64)
    others = found.sample(lookup.photos, lookup.spans(items)[:, :, None], PER_ITEM)
    on_others = others.incidence(c.tags)
    offered = on_others.dense(others.rows % RECENT, others.row_shares(0.5), RECENT)
    met, agreed = _agreement(c, on_others, posts)
    yield "met", on.sum(met)
    yield "agreed", on.max(agreed / (met + 1))
    yield "agreed share", on.share(agreed**2 / (met + 1), 0.1)
    yield "agreed best", posts.total(agreed / (met + 1), highest=True)
    vector = unit(np.sqrt(share) * c.idf)
    scaled = np.sqrt(offered) * c.idf[:, None]
    cosines = (scaled @ vector[..., None])[..., 0] / np.sqrt((scaled**2).sum(axis=2) + 4)
    decay = 1 / np.sqrt(np.arange(3, RECENT + 3, dtype="f4")) * has_item
    yield "own similar", weighted(normalized(decay * cosines**3), c.recent)
    yield "own nearest", (cosines[..., None] * c.recent).max(axis=1)
    yield "own best", cosines.max(axis=1, keepdims=True)
    yield "last similar", cosines[:, :1]
    offers, adopted = weighted(decay, offered), weighted(decay, offered * c.recent)
    yield "offered", offers
    yield "adopted", adopted
    yield "unprompted", weighted(decay, c.recent * (offered == 0))
    yield "adoption", total(adopted) / (total(offers) + 0.3)
    prompted = total(weighted(decay, c.recent * (offered > 0)))
    yield "prompted", prompted / (total(decay * offered.any(axis=2) * c.of_recent(own.sizes)) + 0.3)
    yield "own same", c.on["own"].sum((own.items == own.each(c.queries.items)) & (own.items >= 0))


def _agreement(c: Candidates, on: IncidenceMatrix, posts: Neighbors) -> tuple[Array, Array]:
    """For the owner of each of `posts`: on how many of the user's recent items they have a post
    (`on`), and the sum of the Jaccard similarities of their tags and the user's there."""
    others, width = on.neighbors, c.tags.shape[1]
    is_shared = c.recent.reshape(-1, width)[others.rows[on.photos], on.cells % width]
    shared = np.bincount(on.photos, is_shared, len(others))
    sizes = c.of_recent(c.found.sources["own"].sizes).ravel()[others.rows]
    keys = pair_keys(others.rows // RECENT, others.owners), pair_keys(posts.rows, posts.owners)
    pairs, numbers = np.unique(np.concatenate(keys), return_inverse=True)
    earlier, present = np.split(numbers, [len(others)])
    jaccard = shared / (sizes + others.sizes - shared)
    met, agreed = (np.bincount(earlier, weights, len(pairs)) for weights in (None, jaccard))
    return met[present], agreed[present]


def date(c: Candidates) -> Features:
    """The date taken, or else uploaded."""
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    yield "others", c.shares["day"]
    yield "named", c.among(found.named["date"][0])
    yield "gap", found.sources["day"].total(found.sources["day"].ages ** -0.2, highest=True)
    offsets, lengths, utf8 = c.spelled
    first = utf8[offsets[:-1]].reshape(lengths.shape)
    is_year = (lengths == 4) & ((first == ord("1")) | (first == ord("2"))) & (c.tags >= 0)
    yield "year", is_year
    yield "own years", total(c.habit * is_year)
    if c.queries.has_taken.any():
        closeness = own.each(c.queries.has_taken) * own.taken_gaps**-0.2
        yield "own", on.share(closeness**4)
        yield "own closest", on.max(closeness)
        yield "own best", own.total(closeness, highest=True)
        yield "own season", on.share(own.each(c.queries.has_taken) * own.in_season, 0.5)
