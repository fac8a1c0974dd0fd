"""Ways to divide the hidden tags, so that each part can be scored alone."""

from typing import Any

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.testset import TestSet

BUCKETS = 6
NEAR_COPY = 0.8  # Jaccard with one of the owner's training photos


def breakdowns(test_set: TestSet) -> dict[str, dict[str, Array]]:
    """For each breakdown, each part's label and mask over the hidden tags. No part is empty."""
    corpus, query_of_tag = test_set.training, test_set.hidden.rows
    likeness, used_before = _against_history(
        (corpus.photo_tags.offsets, corpus.photo_tags.values, corpus.times, corpus.user_photos),
        test_set.users,
        np.array([query.time for query in test_set.split.queries]),
        (test_set.given.offsets, test_set.given.values),
        (test_set.hidden.offsets, test_set.hidden.values),
        np.zeros(len(corpus.tags), np.int32),
    )
    of_queries = {
        **{
            name: _buckets(*counted, test_set.users)
            for name, counted in _user_counts(test_set).items()
        },
        "new-users": {"known users": ~test_set.sample.unseen, "new users": test_set.sample.unseen},
        "near-copies": {"near-copies": likeness >= NEAR_COPY, "others": likeness < NEAR_COPY},
    }
    of_tags = {
        name: {label: mask[query_of_tag] for label, mask in parts.items()}
        for name, parts in of_queries.items()
    }
    of_tags["used-before"] = {"used before": used_before, "new to the user": ~used_before}
    return {
        name: {label: mask for label, mask in parts.items() if mask.any()}
        for name, parts in of_tags.items()
    }


def _user_counts(test_set: TestSet) -> dict[str, tuple[Array, Array]]:
    """The test users that each count is known for, and their counts."""
    corpus, users = test_set.training, np.unique(test_set.users)
    listed = users[corpus.contacts_listed[users]]
    grouped = users if len(corpus.memberships.values) else users[:0]
    return {
        "photos": (users, np.diff(corpus.user_photos)[users]),
        "contacts": (listed, corpus.contacts.lengths[listed]),
        "groups": (grouped, corpus.memberships.lengths[grouped]),
    }


def _buckets(users: Array, counts: Array, user_of_query: Array) -> dict[str, Array]:
    """Rae §5.2.1: equally many users in each, by rising count."""
    parts = np.array_split(np.argsort(counts, kind="stable"), BUCKETS)
    return {
        f"{number}: {counts[part[0]]} to {counts[part[-1]]}": np.isin(user_of_query, users[part])
        for number, part in enumerate(parts)
        if len(part)
    }


def user_facts(test_set: TestSet) -> list[dict[str, Any]]:
    """Rae's Table 1."""
    return [
        {
            "count": name,
            "users": len(counts),
            "min": int(counts.min()),
            "max": int(counts.max()),
            "mean": round(float(counts.mean()), 1),
            "st. dev.": round(float(counts.std(ddof=min(1, len(counts) - 1))), 1),
            "median": float(np.median(counts)),
        }
        for name, (_, counts) in _user_counts(test_set).items()
        if len(counts)
    ]


def data_facts(corpus: Corpus) -> list[dict[str, Any]]:
    """Hu's Table 1."""
    counts = {
        "users": len(corpus.users),
        "tagged photos": corpus.photo_count,
        "tags": int(np.count_nonzero(corpus.tag_photos)),
        "contact relationships": len(corpus.contacts.values),
    }
    return [{"statistic": name, "number": count} for name, count in counts.items()]


@kernel
def _against_history(
    history: tuple[Array, Array, Array, Array],
    users: Array,
    times: Array,
    given: tuple[Array, Array],
    hidden: tuple[Array, Array],
    slots: Array,
) -> tuple[Array, Array]:
    """Each query's best Jaccard with its owner's photos, and which hidden tags were used before."""
    offsets, values, photo_times, user_photos = history
    likeness, used = np.zeros(len(users)), np.zeros(len(hidden[1]) + 2, np.bool_)
    for query, user in enumerate(users):
        shown = given[1][given[0][query] : given[0][query + 1]]
        first, stop = hidden[0][query], hidden[0][query + 1]
        for mark in (1, 0):  # mark the photo's tags and compare, then clear the marks
            for tag in shown:
                if tag >= 0:
                    slots[tag] = mark
            for entry in range(first, stop):
                if hidden[1][entry] >= 0:
                    slots[hidden[1][entry]] = mark * (entry + 2)
            for photo in range(user_photos[user], user_photos[user + mark]):
                shared = 0
                for tag in values[offsets[photo] : offsets[photo + 1]]:
                    shared += slots[tag] > 0
                    used[slots[tag]] |= photo_times[photo] <= times[query]
                either = len(shown) + stop - first + offsets[photo + 1] - offsets[photo] - shared
                likeness[query] = max(likeness[query], shared / either)
    return likeness, used[2:]
