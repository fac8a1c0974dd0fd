"""User-based collaborative filtering, as Marinho and Schmidt-Thieme apply it to tags."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import kernel
from tagfield.core.reporter import Reporter
from tagfield.recommender.baselines.folksonomy import item_posts, posts_of
from tagfield.recommender.interface import Recommender
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings


class UserCfSettings(MethodSettings):
    neighbours: int = Field(20, ge=1, le=10_000)


@dataclass(frozen=True)
class UserTags:
    """The binary user-by-tag matrix, by rows and by columns."""

    by_user: Ragged
    by_tag: Ragged


class UserCf(Recommender):
    """Each neighbour adds its similarity, the Jaccard of two users' tag sets, to a post's tags.

    The neighbours are the most similar of the item's other taggers, with their posts on it. If it
    has none, they are the most similar of all users, with their newest posts. For an unknown user,
    every post on the item counts 1.
    """

    settings: UserCfSettings
    state: UserTags
    evidence, inputs = "the posts of similar users", ("user", "item")

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int]:
        corpus, posts = self.data.corpus, posts_of(self.data)
        uses = Ragged(posts.offsets[corpus.user_photos], posts.values)
        by_user = Ragged(*_distinct_in_rows(uses.offsets, uses.values, len(corpus.tags)))
        by_tag = Ragged.of_pairs(by_user.values, by_user.rows, len(corpus.tags))
        self.state = UserTags(by_user, by_tag)
        return {"pairs": len(by_user.values)}

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        corpus, by_user, by_tag = self.data.corpus, self.state.by_user, self.state.by_tag
        on_items = [item_posts(self.data, item) for item in queries.items.tolist()]
        candidates = Ragged.of_lengths(np.array([*map(len, on_items)]), np.concatenate(on_items))
        offsets, posts, similarities = _neighbours_posts(
            queries.users,
            (candidates.offsets, candidates.values),
            (by_user.offsets, by_user.values),
            (by_tag.offsets, by_tag.values),
            corpus.owners,
            corpus.user_photos,
            self.settings.neighbours,
        )
        tags = corpus.photo_tags.take(posts)
        entries = Ragged(tags.offsets[offsets], tags.values)
        return queries.rank(entries, similarities.repeat(tags.lengths), k)


@kernel
def _distinct_in_rows(offsets: Array, values: Array, value_count: int) -> tuple[Array, Array]:
    last_row = np.full(value_count, -1, np.int32)
    ends, distinct = np.zeros(len(offsets), np.int64), np.empty(len(values), np.int32)
    size = 0
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            if last_row[value] != row:
                last_row[value], distinct[size] = row, value
                size += 1
        ends[row + 1] = size
    return ends, distinct[:size]


@kernel
def _neighbours_posts(
    users: Array,
    on_items: tuple[Array, Array],
    by_user: tuple[Array, Array],
    by_tag: tuple[Array, Array],
    owners: Array,
    user_photos: Array,
    wanted: int,
) -> tuple[Array, Array, Array]:
    """For each query, the posts that count and their weights. Ties go to the lower user."""
    offsets = np.zeros(len(users) + 1, np.int64)
    room = len(on_items[1]) + len(users) * wanted
    posts, weights = np.empty(room, np.int64), np.empty(room)
    sizes = by_user[0][1:] - by_user[0][:-1]
    overlaps = np.zeros(len(sizes), np.int32)
    for query, user in enumerate(users):
        first = end = offsets[query]
        on_item = on_items[1][on_items[0][query] : on_items[0][query + 1]]
        if user < 0 or sizes[user] == 0:
            for post in on_item:
                posts[end], weights[end] = post, 1
                end += 1
            offsets[query + 1] = end
            continue
        overlaps[:] = 0
        for tag in by_user[1][by_user[0][user] : by_user[0][user + 1]]:
            for other in by_tag[1][by_tag[0][tag] : by_tag[0][tag + 1]]:
                overlaps[other] += 1
        has_taggers = len(on_item) and not owners[on_item[0]] == owners[on_item[-1]] == user
        for place in range(len(on_item) if has_taggers else len(sizes)):
            other = owners[on_item[place]] if has_taggers else place
            if (other == user) if has_taggers else (overlaps[other] == 0):
                continue
            similarity = overlaps[other] / (sizes[user] + sizes[other] - overlaps[other])
            if end - first == wanted and similarity <= weights[end - 1]:
                continue
            slot = min(end, first + wanted - 1)
            end = slot + 1
            while slot > first and similarity > weights[slot - 1]:
                posts[slot], weights[slot] = posts[slot - 1], weights[slot - 1]
                slot -= 1
            posts[slot] = on_item[place] if has_taggers else user_photos[other + 1] - 1
            weights[slot] = similarity
        offsets[query + 1] = end
    return offsets, posts[: offsets[-1]], weights[: offsets[-1]]
