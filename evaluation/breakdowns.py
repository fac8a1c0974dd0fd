"""Ways to divide the hidden tags, so that each part can be scored alone."""

from typing import Any

import numpy as np

from tagfield.core.arrays import Array
from tagfield.db.results import Json

BUCKETS = 6
COUNTS = ("photos", "contacts", "groups")
NEAR_COPY = 0.8  # Jaccard with one of the owner's photos that the query's methods can see


def breakdowns(
    traits: list[Json], users: Array, query_of_tag: Array
) -> dict[str, dict[str, Array]]:
    """For each breakdown, each part's label and mask over the hidden tags. No part is empty."""
    is_new_user = np.array([not query["photos"] for query in traits])
    is_near_copy = np.array([query["similarity"] >= NEAR_COPY for query in traits])
    used_before = np.array([used for query in traits for used in query["used_before"]], np.bool_)
    of_queries = {
        **{name: _buckets(np.array([query[name] for query in traits]), users) for name in COUNTS},
        "new-users": {"known users": ~is_new_user, "new users": is_new_user},
        "near-copies": {"near-copies": is_near_copy, "others": ~is_near_copy},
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


def _of_users(counts: Array, users: Array) -> Array:
    """From each query's count, which is -1 if unknown, each user's known one, ascending."""
    counts = counts[np.unique(users, return_index=True)[1]]
    return np.sort(counts[counts >= 0])


def _buckets(counts: Array, users: Array) -> dict[str, Array]:
    """Rae §5.2.1: equally many users in each, by rising count, but equal counts stay together."""
    buckets: dict[str, Array] = {}
    rest = _of_users(counts, users)
    while len(rest):
        low, high = rest[0], rest[(len(rest) - 1) // (BUCKETS - len(buckets))]
        buckets[f"{len(buckets)}: {low} to {high}"] = (low <= counts) & (counts <= high)
        rest = rest[rest > high]
    return buckets


def user_facts(traits: list[Json], users: Array) -> list[dict[str, Any]]:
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
        for name in COUNTS
        if len(counts := _of_users(np.array([query[name] for query in traits]), users))
    ]
