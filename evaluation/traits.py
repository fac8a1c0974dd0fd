"""What the breakdowns know of each query: its user's counts, and how new its tags are to them."""

from itertools import islice

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel
from tagfield.db.results import Json
from tagfield.evaluation.testset import TestSet


def query_traits(test_set: TestSet) -> list[Json]:
    """For each query: the user's `photos`, `contacts` and `groups`, or -1 where unknown; the
    `similarity` (Jaccard) of the closest of their photos; and which hidden tags were `used_before`.
    """
    corpus, users, queries = test_set.training, test_set.users, test_set.split.queries
    is_known = users >= 0
    given = test_set.numbered([query.given for query in queries])
    similarity, used_before = _against_own_photos(
        (corpus.photo_tags.offsets, corpus.photo_tags.values, corpus.times),
        (corpus.user_photos[users] * is_known, corpus.user_photos[users + 1] * is_known),
        np.array([query["time"] for query in test_set.queries]),
        (given.offsets, given.values),
        (test_set.hidden.offsets, test_set.hidden.values),
        np.zeros(test_set.tag_count, np.int32),
    )
    has_groups = is_known & bool(len(corpus.memberships.values))
    counts = {
        "photos": np.diff(corpus.user_photos)[users] * is_known,
        "contacts": np.where(
            is_known & corpus.contacts_listed[users], corpus.contacts.lengths[users], -1
        ),
        "groups": np.where(has_groups, corpus.memberships.lengths[users], -1),
    }
    rows = np.column_stack([*counts.values()]).tolist()
    traits, used = [dict(zip(counts, row, strict=True)) for row in rows], iter(used_before.tolist())
    for trait, query, asked, best in zip(
        traits, queries, test_set.queries, similarity.tolist(), strict=True
    ):
        was_used = list(islice(used, len(query.hidden)))
        if history := {tuple(photo["tags"]) for photo in test_set.history(asked)}:
            tags, in_history = {*query.given, *query.hidden}, set[str]().union(*history)
            best = max(best, *(len(tags.intersection(t)) / len(tags.union(t)) for t in history))
            was_used = [
                was or tag in in_history for was, tag in zip(was_used, query.hidden, strict=True)
            ]
        trait |= {"similarity": best, "used_before": was_used}
    return traits


@kernel
def _against_own_photos(
    photos: tuple[Array, Array, Array],
    own: tuple[Array, Array],
    times: Array,
    given: tuple[Array, Array],
    hidden: tuple[Array, Array],
    slots: Array,
) -> tuple[Array, Array]:
    """Each query's best Jaccard with its `own` range, and which hidden tags were used before."""
    offsets, values, photo_times = photos
    similarity, used = np.zeros(len(times)), np.zeros(len(hidden[1]) + 2, np.bool_)
    for query in range(len(times)):
        shown = given[1][given[0][query] : given[0][query + 1]]
        first, stop = hidden[0][query], hidden[0][query + 1]
        for tag in shown:
            slots[tag] = 1
        for entry in range(first, stop):
            slots[hidden[1][entry]] = entry + 2
        for photo in range(own[0][query], own[1][query]):
            shared = 0
            for tag in values[offsets[photo] : offsets[photo + 1]]:
                shared += slots[tag] > 0
                used[slots[tag]] |= photo_times[photo] <= times[query]
            either = len(shown) + stop - first + offsets[photo + 1] - offsets[photo] - shared
            similarity[query] = max(similarity[query], shared / either)
        for tag in shown:
            slots[tag] = 0
        for entry in range(first, stop):
            slots[hidden[1][entry]] = 0
    return similarity, used[2:]
