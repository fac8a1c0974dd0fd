"""Who lives in the world, whom they follow and which groups they join.

Users are numbered from 0: first the heavy taggers, then the other listed users, then those
of the last hop.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tagfield.core.arrays import Array
from tagfield.simulator.world_draws import WeightedSampler, distinct, pack, unpack, zipf_ranks
from tagfield.simulator.world_settings import WorldSettings
from tagfield.simulator.world_words import TOPICS

MUTUAL_SHARE = 0.072
DELETED_SHARE = 0.005
# Quantiles of a listed user's contacts. Each of Rae's six buckets gets a sixth of the users.
DEGREES = {1 / 6: 1, 2 / 6: 3, 3 / 6: 11, 4 / 6: 51, 5 / 6: 251, 0.97: 2_000, 1: 8_000}
# The fewest photos of a heavy tagger, and of the steady ones, who upload all through the years.
HEAVY_PHOTOS, STEADY_PHOTOS, STEADY_SHARE = 42, 320, 0.38
ACTIVE_PHOTOS = 100


@dataclass(frozen=True)
class Graph:
    topic: Array  # each user's main interest
    parent: Array  # a follower one step nearer to user 0, with whom some words are shared
    followers: Array
    followed: Array


@dataclass(frozen=True)
class People:
    graph: Graph
    gone: Array
    heavy: Array
    steady: Array
    photos: Array
    words_a_topic: int  # grows with the world, by Heaps' law


def make_graph(settings: WorldSettings) -> Graph:
    """A snowball: listed users lie within two hops of user 0, and the others within three."""
    rng = np.random.default_rng([settings.random_seed, 0])
    topic = zipf_ranks(rng.random(settings.users), TOPICS, flatness=12)
    degree = _degrees(settings)
    # Only users with room for more take edges that they did not draw, which keeps the buckets.
    room = np.where(degree >= np.median(degree), degree, 0)
    parent = _parents(room, topic, rng)
    edges = pack(parent[1:], np.arange(1, settings.users))
    edges = np.concatenate([edges, _mutual_edges(room, topic, MUTUAL_SHARE * degree.sum(), rng)])
    popularity = rng.lognormal(0, 1.7, settings.users).clip(max=settings.users / 50)
    # A loop holds each user's own place while the others are drawn.
    loops = pack(np.arange(len(degree)), np.arange(len(degree)))
    edges = distinct(np.concatenate([edges, loops]))
    followers, followed = unpack(
        WeightedSampler(popularity, topic, rng).top_up(edges, degree + 1, topic)
    )
    return Graph(topic, parent, followers[followers != followed], followed[followers != followed])


def _degrees(settings: WorldSettings) -> Array:
    # Steps of the golden ratio spread any first few users evenly over the quantiles.
    quantile = 1 - np.arange(settings.listed) * 0.6180339887 % 1
    logs = np.interp(quantile, list(DEGREES), np.log(list(DEGREES.values())), left=-np.inf)
    most = min(settings.max_contacts, settings.users // 2)
    low, high = 0.0, 8.0
    for _ in range(30):  # bisect for the power that gives the wanted total
        power = (low + high) / 2
        degree = np.exp(power * logs).clip(max=most).astype(np.int64)
        degree[0] = most
        low, high = (power, high) if degree.sum() < settings.contacts else (low, power)
    return np.asarray(degree)


def _parents(room: Array, topic: Array, rng: Generator) -> Array:
    listed = len(room)
    first_hop = min(listed, 1 + room[0] // 2)
    parent = np.zeros(len(topic), np.int64)
    for start, end in ((first_hop, listed), (listed, len(topic))):
        parent[start:end] = WeightedSampler(room[:start], topic[:start], rng).draw(topic[start:end])
    return parent


def _mutual_edges(room: Array, topic: Array, wanted: float, rng: Generator) -> Array:
    friends = WeightedSampler(room, topic[: len(room)], rng)
    edges = np.zeros(0, np.int64)
    for _ in range(8):
        one = friends.draw(np.zeros(max(0, int(wanted - len(edges)) // 2), np.int64), homophily=0)
        other = friends.draw(topic[one])
        edges = distinct(np.concatenate([edges, pack(one, other), pack(other, one)]))
    return edges


def make_people(settings: WorldSettings) -> People:
    rng = np.random.default_rng([settings.random_seed, 1])
    graph, users = make_graph(settings), np.arange(settings.users)
    heavy, steady = users < settings.heavy_taggers, users < settings.heavy_taggers * STEADY_SHARE
    follows_nobody = np.bincount(graph.followers, minlength=settings.users) == 0
    gone = np.zeros(settings.users, bool)
    gone[np.flatnonzero(follows_nobody & ~heavy)[: round(DELETED_SHARE * settings.users)]] = True

    least = np.select([steady, heavy], [STEADY_PHOTOS, HEAVY_PHOTOS])
    least[0] = max(least[0], min(settings.max_photos, settings.photos // 25))
    least = least * settings.photos // max(settings.photos, least.sum())
    activity = rng.lognormal(0, 1.4, settings.users).clip(max=300)
    activity *= np.where(users < settings.listed, 3, 1) * (rng.random(settings.users) > 0.08)
    photos = _share_out(settings, least, activity * ~gone, rng)
    return People(graph, gone, heavy, steady, photos, round(8 * settings.photos**0.5))


def _share_out(settings: WorldSettings, photos: Array, activity: Array, rng: Generator) -> Array:
    """Hand out the remaining photos. The cap on one user gives way if the total needs it to."""
    while (spare := settings.photos - photos.sum()) > 0:
        weights = activity * (photos < settings.max_photos)
        if not weights.any():
            photos[0] += spare
            break
        extra = rng.multinomial(spare, weights / weights.sum())
        photos = np.maximum(photos, (photos + extra).clip(max=settings.max_photos))
    return photos


@dataclass(frozen=True)
class Groups:
    topic: Array
    members: Array  # with `joined`, one membership each, in order of user
    joined: Array


def make_groups(settings: WorldSettings, people: People) -> Groups:
    """Active users have a median of 25 groups and a mean of 90, as in Rae's Table 1."""
    rng = np.random.default_rng([settings.random_seed, 2])
    topic = np.arange(settings.groups) % TOPICS
    median = np.where(people.photos >= ACTIVE_PHOTOS, 25.5, 0.8)
    most = min(settings.max_groups, settings.groups // 2)
    wanted = (median * rng.lognormal(0, 1.65, settings.users)).clip(max=most).astype(np.int64)
    wanted[0] = most
    appeal = WeightedSampler(rng.lognormal(0, 1.2, settings.groups), topic, rng)
    pairs = appeal.top_up(np.zeros(0, np.int64), wanted * ~people.gone, people.graph.topic)
    return Groups(topic, *unpack(pairs))
