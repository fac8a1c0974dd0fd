"""A seeded, synthetic Flickr with the traits of real tagging data, written into a store."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from tagfield.core.arrays import Array
from tagfield.core.errors import StoreError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db import world as tables
from tagfield.db.database import Database
from tagfield.db.photos import write_photos
from tagfield.db.tallies import row_counts
from tagfield.simulator.world_draws import pack, unpack
from tagfield.simulator.world_people import (
    Graph,
    Groups,
    People,
    make_graph,
    make_groups,
    make_people,
)
from tagfield.simulator.world_photos import DAY, END, Photos, make_photos
from tagfield.simulator.world_settings import WorldSettings
from tagfield.simulator.world_words import made_up_words, spell

__all__ = ["FIRST_USER", "WorldSettings", "contact_edges", "write_world"]

FIRST_USER = "10000000@N00"  # everyone is within three hops of this user
PHOTOS_PER_CHUNK = 250_000
MAX_POOL_SIZE = 500
TASK = "Making a world"


def contact_edges(settings: WorldSettings) -> tuple[Array, Array]:
    """Followers and followed, as numbers from 0 in the order of the world's users."""
    graph = make_graph(settings)
    return graph.followers.astype(np.int32), graph.followed.astype(np.int32)


def write_world(db: Database, settings: WorldSettings, reporter: Reporter = SILENT) -> None:
    """Fill an empty store."""
    if any(row_counts(db).values()):
        raise StoreError(f"{db.path} already holds data; give the world a new store")
    reporter.progress(TASK, 0, settings.photos)
    tables.prepare_for_bulk(db)
    people = make_people(settings)
    groups = make_groups(settings, people)
    user_ids = _flickr_ids(settings.users, 10_000_000)
    group_ids = _flickr_ids(settings.groups, 100_000_000)
    with db.writing():
        _write_users(db, settings, people, user_ids)
        _write_groups(db, groups, user_ids, group_ids)

    rng = np.random.default_rng([settings.random_seed, 3])
    pool_sizes = rng.lognormal(4.6, 1.1, settings.groups).clip(max=settings.photos / 30)
    offers = _offers(people, groups, pool_sizes, rng)
    chunk = np.cumsum(people.photos) // PHOTOS_PER_CHUNK
    entries, done = [], 0
    for users in np.split(np.arange(settings.users), np.flatnonzero(np.diff(chunk)) + 1):
        photos = make_photos(settings, people, users, rng)
        ids = _photo_ids(done + rng.permutation(len(photos.owner)))
        with db.writing():
            keys = {"photo_id": _text(ids), "user_id": user_ids.take(photos.owner)}
            write_photos(db, keys | photos.fields, "add")
        offered = offers[slice(*np.searchsorted(groups.members[offers], [users[0], users[-1] + 1]))]
        entries.append(_pool_entries(photos, ids, groups, offered, rng))
        done += len(ids)
        reporter.progress(TASK, done, settings.photos + 1)
    with db.writing():
        _write_pools(db, group_ids, *np.concatenate(entries, axis=1))
    reporter.progress(TASK, 1, 1)


def _text(numbers: Array) -> Any:
    return pa.array(numbers).cast("string")


def _flickr_ids(count: int, first: int) -> Any:
    numbers = np.arange(count)
    return pc.binary_join_element_wise(_text(first + 17 * numbers), _text(numbers % 9), "@N0")


def _photo_ids(numbers: Array) -> Array:
    """Scattered over the whole range, but in few enough streams for SQLite's cache."""
    streams = 997
    return np.asarray(1_000_000_000 + numbers % streams * 8_000_000 + numbers // streams)


def _hops(graph: Graph) -> Array:
    hop = np.full(len(graph.topic), -1)
    hop[0] = 0
    for step in range(3):
        reached = graph.followed[hop[graph.followers] == step]
        hop[reached[hop[reached] < 0]] = step + 1
    return hop


def _write_users(db: Database, settings: WorldSettings, people: People, ids: Any) -> None:
    users, graph = np.arange(settings.users), people.graph
    names = pc.utf8_capitalize(made_up_words(users * 7_919))
    listed = (users < settings.listed) & ~people.gone
    tables.add_users(db, ids, names, _hops(graph), people.gone, listed)
    tables.add_contacts(db, ids.take(graph.followers), ids.take(graph.followed))


def _write_groups(db: Database, groups: Groups, user_ids: Any, group_ids: Any) -> None:
    numbers = np.arange(len(groups.topic))
    names = pc.binary_join_element_wise(
        pc.utf8_capitalize(spell(groups.topic)), _text(numbers + 1), " club "
    )
    tables.add_groups(db, group_ids, names, np.bincount(groups.joined, minlength=len(numbers)))
    tables.add_memberships(db, user_ids.take(groups.members), group_ids.take(groups.joined))


def _offers(people: People, groups: Groups, pool_sizes: Array, rng: Generator) -> Array:
    """The number of a membership, once for each photo that the member adds to that pool."""
    activity = np.sqrt(people.photos[groups.members])
    totals = np.bincount(groups.joined, activity, len(pool_sizes)).clip(1)
    return np.repeat(
        np.arange(len(activity)), rng.poisson(activity * (pool_sizes / totals)[groups.joined])
    )


def _pool_entries(
    photos: Photos, ids: Array, groups: Groups, offers: Array, rng: Generator
) -> Array:
    """Rows of group, photo id and date added. Members look a few times for a photo on topic."""
    member, group = groups.members[offers], groups.joined[offers]
    first, end = np.searchsorted(photos.owner, [member, member + 1])
    photo = rng.integers(first, end)
    for _ in range(6):
        fits = photos.topic[photo] == groups.topic[group]
        photo = np.where(fits, photo, rng.integers(first, end))
    group, photo = unpack(np.unique(pack(group, photo)))
    delay = (DAY * rng.lognormal(0, 2.5, len(photo))).astype(np.int64)
    return np.stack([group, ids[photo], (photos.uploaded[photo] + delay).clip(max=END)])


def _write_pools(db: Database, group_ids: Any, group: Array, photo_id: Array, added: Array) -> None:
    """Each pool keeps its newest photos, as a crawl would."""
    newest_first = np.lexsort((-added, group))
    in_order = group[newest_first]
    kept = newest_first[np.arange(len(group)) - np.searchsorted(in_order, in_order) < MAX_POOL_SIZE]
    tables.add_pools(db, group_ids.take(group[kept]), _text(photo_id[kept]), added[kept])
