"""The methods written plainly from their formulas, and small random stores to compare them on."""

import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from types import SimpleNamespace

from stores import fill

import tagfield


@dataclass
class Data:
    photos: list  # (id, user, time, set of tags)
    contacts: list = field(default_factory=list)
    memberships: list = field(default_factory=list)
    pools: list = field(default_factory=list)
    pool_only: list = field(default_factory=list)

    def write(self, db):
        def rows(photos):
            return [(*photo[:3], " ".join(sorted(photo[3]))) for photo in photos]

        fill(db, rows(self.photos), self.contacts, self.memberships, self.pools)
        fill(db, rows(self.pool_only), source="pool")

    def in_order(self):
        return sorted(self.photos, key=lambda photo: (photo[2], len(photo[0]), photo[0]))


def random_data(seed, users=12, photos=150, tags=40, most_tags=8):
    """Few tags and times, so that ties are common, and bulk uploads."""
    draw = random.Random(seed)
    people = [f"u{number}" for number in range(users)]
    words = [f"{draw.choice('abéя')}{number}" for number in range(tags)]
    weights = [1 / (rank + 2) for rank in range(tags)]
    ids = draw.sample(range(photos * 20), photos * 2)
    made = []
    while len(made) < photos:
        owner, time = draw.choice(people[1:]), draw.randrange(photos // 3)
        chosen = set(draw.choices(words, weights, k=draw.randint(0, most_tags)))
        for _ in range(draw.choice([1, 1, 1, 2, 4])):
            made.append((str(ids.pop()), owner, time, chosen))
    groups, listed = ["g1", "g2", "g3"], photos * 9 // 10
    return Data(
        made[:listed],
        [tuple(draw.sample(people, 2)) for _ in range(2 * users)],
        [(draw.choice(people), draw.choice(groups)) for _ in range(users)],
        list(
            {
                (group, photo[0]): (group, photo[0], photo[2] + draw.randrange(5))
                for photo in made
                for group in groups
                if draw.random() < 0.2
            }.values()
        ),
        made[listed:],
    )


def built(path, data, **settings):
    store = tagfield.open(path, create=True)
    data.write(store.db)
    store.build(**settings)
    return store


def random_queries(data, seed, count):
    draw = random.Random(seed)
    tags = sorted({"unseen"}.union(*(photo[3] for photo in data.photos + data.pool_only)))
    for _ in range(count):
        photo = draw.choice(data.photos)
        source = draw.choice([tags, sorted(photo[3]), sorted(photo[3])])
        given = draw.sample(source, min(len(source), draw.choice([0, 1, 2, 2, 3, 6])))
        user = draw.choice([photo[1]] * 6 + ["u0", "stranger"])
        yield {"user": user, "tags": given, "time": photo[2] + draw.randrange(9)}


class Plain:
    def __init__(self, data, methods, influential=(), depth=100):
        self.data, self.methods, self.influential, self.depth = data, methods, influential, depth
        self.overall = Counter(tag for photo in data.photos for tag in photo[3])

    def best(self, scores, excluded, limit):
        def key(tag):
            return -round(float(scores[tag]), 12), -self.overall[tag], tag

        return [(tag, scores[tag]) for tag in sorted(set(scores) - set(excluded), key=key)[:limit]]

    def context(self, method, user):
        data = self.data
        if method.context == "collective":
            return data.in_order()
        if method.context == "groups":
            groups = {group for member, group in data.memberships if member == user}
            pooled = {photo for group, photo, _ in data.pools if group in groups}
            return [photo for photo in data.photos + data.pool_only if photo[0] in pooled]
        owners = {user}
        if method.context != "personal":
            owners = {other for follower, other in data.contacts if follower == user}
        if method.context == "community":
            owners |= {other for follower, other in data.contacts if follower in owners}
            owners &= {photo[1] for photo in data.photos if photo[3]} - {user}
            owners = [other for other in self.influential if other in owners][
                : method.community_size
            ]
        return [photo for photo in data.in_order() if photo[1] in owners]

    def rank(self, name, user, given, time, limit):
        method = SimpleNamespace(**self.methods[name].described())
        if hasattr(method, "fusion"):
            depth = method.depth or self.depth
            lists = [self.rank(part, user, given, time, depth) for part in method.parts]
            return self.best(fused(method, lists), given, limit)
        photos = [photo for photo in self.context(method, user) if photo[3]]
        return self.best(self.scores(method, photos, given, time), given, limit)

    def scores(self, method, photos, given, time):
        o = Counter(tag for photo in photos for tag in photo[3])
        c = {
            q: Counter(tag for photo in photos if q in photo[3] for tag in photo[3]) for q in given
        }
        earlier = [photo for photo in photos if photo[2] < time]
        if method.scorer == "popular":
            return o
        if method.scorer == "recent":
            return {t: 1 / (len(earlier) - n) for n, photo in enumerate(earlier) for t in photo[3]}
        if method.scorer.endswith(":BaseLevel"):
            return {
                tag: math.log(sum((time - p[2] + 1) ** -0.5 for p in earlier if tag in p[3]))
                for tag in set().union(*(photo[3] for photo in earlier))
            }
        if not given:
            return {tag: Fraction(count, o.total()) for tag, count in o.items()}
        if method.scorer == "rae":
            return {
                s: math.log(Fraction(o[s], o.total()) * math.prod(hits))
                + (len(given) - len(hits)) * math.log(1e-12)
                for s in set().union(*c.values())
                for hits in [[Fraction(c[q][s], o[q]) for q in given if c[q][s]]]
            }
        scores = defaultdict(int)
        for q in given:
            jaccard = method.measure == "jaccard"
            measures = {s: Fraction(n, o[q] + (o[s] - n) * jaccard) for s, n in c[q].items()}
            for s, measure in self.best(measures, [q], method.m):
                scores[s] += 1 if method.scorer == "vote" else measure
        return scores


def fused(method, lists):
    if method.fusion == "simple":
        order = (
            lists[0][: method.k]
            + [item for rest in lists[1:] for item in rest]
            + lists[0][method.k :]
        )
        return {tag: -place for place, tag in enumerate(dict.fromkeys(tag for tag, _ in order))}
    scores, longest = defaultdict(int), max(map(len, lists))
    for ranked, weight in zip(lists, method.weights or [1] * len(lists), strict=True):
        for place, (tag, score) in enumerate(ranked):
            scores[tag] += Fraction(weight) * (
                longest - place if method.fusion == "borda" else score
            )
    return scores
