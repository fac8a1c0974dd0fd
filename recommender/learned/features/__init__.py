"""What the ranker knows about each candidate tag, by family.

A feature is never negative, and is (queries, candidates), or (queries, 1) if it describes the
query. A family's features are 0 for a query that lacks its data, so a batch may leave it out.
"""

from collections.abc import Callable

from tagfield.core.arrays import Array
from tagfield.recommender.learned.features import fields, others, own, related, words
from tagfield.recommender.learned.features.candidates import Candidates, Features
from tagfield.recommender.learned.queries import total


def mixture(c: Candidates) -> Features:
    yield "score", c.mixture
    yield "top", c.mixture[:, :1]
    yield "total", total(c.mixture)
    yield "given", c.queries.given.lengths[:, None]
    yield "users", c.users
    yield "repeats", (c.runs + 1) / (c.users + 1)


FAMILIES: dict[str, Callable[[Candidates], Features]] = {
    family.__name__: family
    for family in (
        mixture,
        *(own.personal, own.recency, own.sequence, own.style),
        *(others.collective, others.second_order, others.contacts),
        *(fields.place, fields.item, fields.adoption, fields.date),
        *(related.topic, related.taste),
        *(words.letters, words.text),
    )
}


def feature_values(candidates: Candidates) -> dict[str, Array]:
    """By "family.name"."""
    return {
        f"{family}.{name}": values
        for family, listed in FAMILIES.items()
        for name, values in listed(candidates)
    }
