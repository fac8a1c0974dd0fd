"""What a range of users upload.

A user's photos fall into sessions, each on one subject at one spot. A session has core tags;
each tag set in it keeps most of the core and adds tags of its own; and a run of photos shares one
set.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from tagfield.core.arrays import Array, Ragged
from tagfield.simulator.world_draws import pack, stable_uniform, unpack, zipf_ranks
from tagfield.simulator.world_people import People
from tagfield.simulator.world_places import coordinates, draw_spots, place_words
from tagfield.simulator.world_settings import WorldSettings
from tagfield.simulator.world_words import (
    COLUMNS,
    FIRST_PLACE,
    FIRST_SEASON,
    GENERAL,
    REAL_RANKS,
    TOPICS,
    YEARS,
    spell,
)

DAY, YEAR = 86_400, 31_557_600
START, END = 1_072_915_200, 1_325_375_999  # 2004 to 2011
SUBJECTS_PER_TOPIC = 400
FIRST_RARE_WORD = 2**20
# Where a tag comes from: the session's subject, its topic, the owner's vocabulary, that of a
# contact, words that everyone uses, the year or season, the place, or nowhere (names, slips).
SUBJECT, TOPIC, OWN, CONTACT, COMMON, DATE, PLACE, RARE = range(8)
CORE_SOURCES = (0.24, 0.106, 0.31, 0.07, 0.05, 0.035, 0.11, 0.079)
EXTRA_SOURCES = (0.31, 0.356, 0.15, 0.04, 0.04, 0.0, 0.03, 0.074)
# The share of a year's uploads in each month, and of photos under each of Flickr's licences.
MONTHS = np.array([6.4, 5.3, 7.6, 8.6, 9.1, 9.3, 11, 10, 8.9, 9.2, 7.5, 7.1]) / 100
LICENCES = (0.72, 0.06, 0.04, 0.07, 0.06, 0.03, 0.02)


@dataclass(frozen=True)
class Photos:
    """In order of owner, then of time."""

    owner: Array
    uploaded: Array
    topic: Array
    fields: dict[str, Any]  # Arrow columns, as the store keeps them


@dataclass(frozen=True)
class Sessions:
    owner: Array
    time: Array
    taken: Array
    spot: Array
    topic: Array
    subject: Array
    tag_count: Array  # the mean for its photos; 0 if they are left untagged


def make_photos(settings: WorldSettings, people: People, users: Array, rng: Generator) -> Photos:
    counts = people.photos[users]
    owner = np.repeat(np.arange(len(users)), counts)
    place = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
    opens_session = (place == 0) | (rng.random(len(owner)) < 0.17)
    variety = np.where(people.heavy[users], 0.47, rng.beta(1.6, 2.4, len(users)))
    opens_set = opens_session | (rng.random(len(owner)) < variety[owner])
    session, tag_set = np.cumsum(opens_session) - 1, np.cumsum(opens_set) - 1

    progress = (place + rng.random(len(owner))) / counts[owner]
    sessions = _sessions(people, users, owner[opens_session], progress[opens_session], rng)
    lists = _tag_sets(people, sessions, session[opens_set], settings.real_words, rng)
    # Now and then an owner goes back to a set from any time before.
    first_set = tag_set[np.arange(len(owner)) - place][opens_set]
    sets = np.arange(len(first_set))
    tag_set = np.where(rng.random(len(sets)) < 0.07, rng.integers(first_set, sets + 1), sets)[
        tag_set
    ]

    in_session = np.arange(len(owner)) - np.flatnonzero(opens_session)[session]
    uploaded = (sessions.time[session] + 7 * in_session).clip(max=END)
    fields = {
        "uploaded": pa.array(uploaded),
        "tags": pc.binary_join(lists, "\t").take(tag_set),
        "title": _titles(lists, tag_set, rng),
    }
    if settings.located:
        unplaced = (rng.random(len(sessions.owner)) > settings.located)[session]
        fields |= coordinates(sessions.spot, session, unplaced, rng)
        taken = np.minimum(sessions.taken[session] + 150 * in_session, uploaded)
        fields |= {
            "taken": pa.array(taken, mask=(rng.random(len(sessions.owner)) < 0.15)[session]),
            "license": pa.array(rng.choice(len(LICENCES), len(users), p=LICENCES)[owner]),
            "views": pa.array(rng.lognormal(4, 1.5, len(owner)).astype(np.int64)),
            "description": _descriptions(lists, tag_set, rng),
            "media": pa.array(["photo", "video"]).take((rng.random(len(owner)) < 0.01) * 1),
        }
    return Photos(users[owner], uploaded, sessions.topic[session], fields)


def _sessions(
    people: People, users: Array, owner: Array, progress: Array, rng: Generator
) -> Sessions:
    """`owner` counts within `users`, and `progress` runs from 0 to 1 over the owner's photos."""
    heavy, steady, count = people.heavy[users], people.steady[users], len(owner)
    joined = np.where(steady, 0.3, rng.random(len(users)) * 0.95)
    left = np.where(steady, 1, (joined + rng.exponential(0.35, len(users))).clip(max=1))
    time = START + (END - START) * (joined[owner] + progress * (left - joined)[owner])
    year, part = np.divmod((time - START) / YEAR, 1)
    time = START + YEAR * (year + np.interp(part, [0, *MONTHS.cumsum()], np.linspace(0, 1, 13)))
    taken = time - DAY * rng.lognormal(1, 1.5, count).clip(max=300)

    # Beside the main interest there is a second, which changes over the years.
    passing = stable_uniform(pack(users[owner], (time // (2 * YEAR)).astype(np.int64))) * TOPICS
    interests = people.graph.topic[users][owner], passing, rng.integers(TOPICS, size=count)
    topic = np.choose(rng.choice(3, count, p=(0.55, 0.25, 0.2)), interests).astype(np.int64)
    # The subjects in fashion move on every few months.
    fashion = (time // (120 * DAY)).astype(np.int64)
    subject = fashion - zipf_ranks(rng.random(count), SUBJECTS_PER_TOPIC, 3) + SUBJECTS_PER_TOPIC

    mean_tags = np.where(heavy, 14, rng.lognormal(1.8, 0.6, len(users)))
    untagged_share = np.where(heavy, 0.03, rng.beta(0.5, 1.7, len(users)))
    tag_count = mean_tags[owner] * rng.lognormal(0, 0.3, count)
    tag_count *= rng.random(count) > untagged_share[owner]
    times = time.astype(np.int64), taken.astype(np.int64)
    return Sessions(users[owner], *times, draw_spots(users[owner], rng), topic, subject, tag_count)


def _tag_sets(
    people: People, sessions: Sessions, session: Array, real_words: bool, rng: Generator
) -> Any:
    """An Arrow list of tags for each set, given the session of each."""
    core_share = rng.beta(2.2, 1.5, len(sessions.owner))
    core_sizes = rng.poisson(sessions.tag_count * core_share) + (sessions.tag_count > 0)
    core_session = np.repeat(np.arange(len(core_sizes)), core_sizes)
    core = Ragged.of_lengths(core_sizes, _words(people, sessions, core_session, CORE_SOURCES, rng))

    copies = Ragged.of_lengths(core_sizes[session], np.zeros(0))
    core_set = copies.rows
    place = np.arange(len(core_set)) - copies.offsets[core_set]
    kept = (place == 0) | (rng.random(len(place)) < 0.9)
    core_words = core.values[core.offsets[session][core_set] + place]

    extra_sizes = rng.poisson((sessions.tag_count * (1 - core_share))[session])
    extra_set = np.repeat(np.arange(len(session)), extra_sizes)
    extra_words = _words(people, sessions, session[extra_set], EXTRA_SOURCES, rng)

    pairs = np.concatenate([pack(core_set, core_words)[kept], pack(extra_set, extra_words)])
    _, firsts = np.unique(pairs, return_index=True)
    tag_set, words = unpack(pairs[np.sort(firsts)])
    encoded = pa.array(words[np.argsort(tag_set, kind="stable")]).dictionary_encode()
    texts = spell(encoded.dictionary.to_numpy(), real_words).take(encoded.indices)
    offsets = Ragged.of_lengths(np.bincount(tag_set, minlength=len(session)), words).offsets
    return pa.ListArray.from_arrays(offsets.astype(np.int32), texts)


def _words(
    people: People, sessions: Sessions, session: Array, shares: tuple[float, ...], rng: Generator
) -> Array:
    """One word for each entry of `session`."""
    source = rng.choice(len(shares), len(session), p=shares)
    words = np.empty(len(session), np.int64)
    for kind in range(len(shares)):
        places = np.flatnonzero(source == kind)
        words[places] = _words_from(
            kind, people, sessions, session[places], rng.random(len(places))
        )
    return words


def _words_from(
    source: int, people: People, sessions: Sessions, session: Array, uniform: Array
) -> Array:
    topic = sessions.topic[session]
    if source == SUBJECT:
        subject = sessions.subject[session] * TOPICS + topic
        return _topic_words(
            people, topic, stable_uniform(pack(subject, zipf_ranks(uniform, 40, 2)))
        )
    if source == TOPIC:
        return _topic_words(people, topic, uniform)
    if source in (OWN, CONTACT):
        user = sessions.owner[session]
        return _vocabulary(people, user if source == OWN else people.graph.parent[user], uniform)
    if source == COMMON:
        return np.asarray(zipf_ranks(uniform, REAL_RANKS, 4) * COLUMNS + GENERAL)
    if source == DATE:
        year = (sessions.time[session] - START) // YEAR * COLUMNS + YEARS
        season = (sessions.taken[session] - START + YEAR // 12) % YEAR * 4 // YEAR
        return np.asarray(np.where(uniform < 0.6, year, FIRST_SEASON + season))
    if source == PLACE:
        return FIRST_PLACE + place_words(sessions.spot[session], uniform)
    return _rare_words(uniform)


def _vocabulary(people: People, user: Array, uniform: Array) -> Array:
    """Each user favours a few words of their topic, and a few that nobody else thought of."""
    key = ~pack(user, zipf_ranks(uniform, 60, 1.5))
    choice, is_private = stable_uniform(key), stable_uniform(key ^ 1 << 30) < 0.2
    return np.where(
        is_private, _rare_words(choice), _topic_words(people, people.graph.topic[user], choice)
    )


def _topic_words(people: People, topic: Array, uniform: Array) -> Array:
    return np.asarray(zipf_ranks(uniform, people.words_a_topic, 1.2) * COLUMNS + topic)


def _rare_words(uniform: Array) -> Array:
    return np.asarray((1 + 500 * uniform) * FIRST_RARE_WORD, np.int64)


def _one_tag(lists: Any, tag_set: Array, wanted: Array, rng: Generator) -> Any:
    """A random tag of each wanted photo that has any, and null for the others."""
    offsets = lists.offsets.to_numpy()
    sizes = np.diff(offsets)[tag_set]
    place = offsets[tag_set] + (rng.random(len(tag_set)) * sizes).astype(np.int64)
    return lists.values.take(pa.array(place, mask=(sizes == 0) | ~wanted))


def _descriptions(lists: Any, tag_set: Array, rng: Generator) -> Any:
    word = _one_tag(lists, tag_set, rng.random(len(tag_set)) < 0.15, rng)
    return pc.binary_join_element_wise("Another try at ", word, ', my "favourite" & more.', "")


def _titles(lists: Any, tag_set: Array, rng: Generator) -> Any:
    """A camera's file name, nothing, or a phrase with one of the photo's tags."""
    style, count = rng.random(len(tag_set)), len(tag_set)
    word = _one_tag(lists, tag_set, style <= 0.3, rng)
    endings = pa.array(["", " again", " at last", " in the morning", ", day two", " & more"])
    ending = endings.take(rng.integers(len(endings), size=count))
    phrase = pc.binary_join_element_wise(pc.utf8_capitalize(word), ending, "")
    number = pa.array(rng.integers(1_000, 10_000, count), mask=style > 0.9).cast("string")
    return pc.coalesce(phrase, pc.binary_join_element_wise("IMG_", number, ""), "")
