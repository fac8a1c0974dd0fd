"""The baselines in plain numpy and scipy, written from their formulas.

Each takes queries of (user, item, time, given tags), and yields a score for every tag, with -inf
for a tag that is no candidate.
"""

from collections import Counter, defaultdict
from itertools import batched

import numpy as np
from scipy import linalg, sparse


def numbered(values):
    return {value: number for number, value in enumerate(values)}


class Folksonomy:
    def __init__(self, posts):
        """`posts` are (user, item or None, time, tags), oldest first."""
        self.posts = posts
        self.overall = Counter(tag for *_, tags in posts for tag in tags)
        self.tags = numbered(sorted(self.overall, key=lambda tag: (-self.overall[tag], tag)))
        self.users = numbered(sorted({user for user, *_ in posts}))
        resources = [item or (number,) for number, (_, item, *_) in enumerate(posts)]
        self.items = numbered(dict.fromkeys(resources))
        self.owners = np.array([self.users[user] for user, *_ in posts])
        self.resources = np.array([self.items[resource] for resource in resources])
        cells = [(n, self.tags[tag]) for n, (*_, tags) in enumerate(posts) for tag in tags]
        self.x = sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)))
        self.of_user, self.of_item = defaultdict(list), defaultdict(list)
        for number, (user, item, *_) in enumerate(posts):
            self.of_user[user].append(number)
            self.of_item[item] += [number] if item else []

    def counts(self, posts):
        return self.x[posts].sum(axis=0)

    def marks(self, tags):
        return np.isin(np.arange(len(self.tags)), [self.tags.get(tag, -1) for tag in tags]) * 1.0

    def mixture(self, name, queries):
        together = (self.x.T @ self.x).toarray()
        jaccard = together / (together.diagonal() + together.diagonal()[:, None] - together)
        for user, item, time, given in queries:
            own = self.of_user[user]
            n_u, n_r = self.counts(own), self.counts(self.of_item[item])
            if name == "mp-item":
                scores, n_u = n_r, 0
            elif name == "mp-user-item":
                scores = (shares(np.exp(n_u) * (n_u > 0)) + shares(np.exp(n_r) * (n_r > 0))) / 2
            elif name == "girptm":
                scores = shares(n_r)
                for tag in np.flatnonzero(n_u):
                    uses = np.flatnonzero(self.x[own][:, tag].toarray())
                    a, z = np.log(len(own) + 1 - uses[[0, -1]])
                    scores[tag] += shares(n_u)[tag] * a * z**-a
            else:
                own = [post for post in own if self.posts[post][2] <= time]
                ages = np.array([time - self.posts[post][2] for post in own])
                n_u = base = shares((ages + 1.0) ** -0.5 @ self.x[own])
                if name == "bll-ac":
                    base = shares((base + jaccard @ shares(n_r + self.marks(given))) * (base > 0))
                scores = (base + shares(n_r)) / 2
            yield np.where(n_u + n_r > 0, scores, -np.inf)

    def user_cf(self, queries, neighbours=20):
        entries = self.x.tocoo()
        used = sparse.csr_array((entries.data, (self.owners[entries.row], entries.col))).sign()
        sizes = used.sum(axis=1)
        newest = np.array([self.of_user[user][-1] for user in self.users])
        for batch in batched(queries, 128, strict=False):
            rows = [self.users.get(user, 0) for user, *_ in batch]
            for (user, item, *_), row, both in zip(
                batch, rows, (used[rows] @ used.T).toarray(), strict=True
            ):
                posts = np.array(self.of_item[item], int)
                weights = np.ones(len(posts))
                if user in self.users:
                    posts = posts[self.owners[posts] != row]
                    posts = posts if len(posts) else newest[both > 0]
                    weights = (both / (sizes + sizes[row] - both))[self.owners[posts]]
                    nearest = np.lexsort((self.owners[posts], -weights))[:neighbours]
                    posts, weights = posts[nearest], weights[nearest]
                chosen = self.x[posts]
                yield np.where(chosen.sum(axis=0) > 0, weights @ chosen, -np.inf)

    def folkrank(self, queries):
        sizes = len(self.tags), len(self.users), len(self.items)
        first_user, first_item, nodes = np.cumsum(sizes)
        post, tag = self.x.nonzero()
        user, item = first_user + self.owners[post], first_item + self.resources[post]
        ends = np.r_[tag, tag, user], np.r_[user, item, item]
        edges = sparse.csr_array((np.ones(len(ends[0])), ends), (nodes, nodes))
        edges += edges.T
        matrix = (edges / edges.sum(axis=0)).tocsr()
        uniform = np.repeat([1 / size for size in sizes], sizes)

        def run(preference):
            weights = uniform.reshape(-1, 1) * np.ones_like(preference)
            for _ in range(10):
                weights = 0.7 * (matrix @ weights) + 0.3 * preference
            return weights[:first_user]

        base = run(uniform[:, None])
        for block in batched(queries, 64, strict=False):
            preference = np.tile(uniform[:, None], len(block))
            preference[first_user:] /= 2
            for column, (user, item, _, given) in zip(preference.T, block, strict=True):
                if user in self.users:
                    column[first_user + self.users[user]] += 0.5
                if item in self.items:
                    column[first_item + self.items[item]] += 0.5
                if given and self.marks(given).any():
                    column[:first_user] = (column[:first_user] + shares(self.marks(given))) / 2
            is_known = (preference > uniform[:, None]).any(axis=0)
            yield from np.where(is_known, run(preference) - base, -np.inf).T

    def ease(self, queries, regularization=10, max_tags=10_000):
        common = self.x[:, :max_tags].astype(np.float32)
        gram = (common.T @ common).toarray()
        gram[np.diag_indices_from(gram)] += regularization
        weights = linalg.inv(gram, overwrite_a=True, assume_a="pos")
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        for _, item, _, given in queries:
            x = self.marks(given)[:max_tags]
            x = x if x.any() else shares(self.counts(self.of_item[item]))[:max_tags]
            scores, cues = np.full(len(self.tags), -np.inf), np.flatnonzero(x)
            scores[:max_tags] = x[cues] @ weights[cues] if len(cues) else -np.inf
            yield scores


def shares(values):
    return values / (values.sum() or 1)
