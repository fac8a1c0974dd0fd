"""For queries.py: time sets of queries through the public API, so that any release can run it.

Usage: query_timer.py STORE METHOD... < {"name of a set": [query, ...]}

A release is given only the keys of a query that it knows.
"""

import json
import sys
import time

import numpy as np

import tagfield

FIRST_QUERIES = 9
OTHER_QUERIES = 50  # enough to push a user out of any cache of recent ones


def milliseconds(work, *arguments, **keywords):
    start = time.perf_counter()
    list(work(*arguments, **keywords))
    return 1000 * (time.perf_counter() - start)


def times(path, method, queries, others):
    """`First` is the median of queries whose user has not asked lately."""
    with tagfield.open(path) as store:
        list(store.recommend_many(queries, method=method))  # brings the pages into memory
        many = milliseconds(store.recommend_many, queries, method=method)
        single = [milliseconds(store.recommend, **query, method=method) for query in queries]
        firsts = []
        for query in queries[:FIRST_QUERIES]:
            for other in [o for o in others if o["user"] != query["user"]][-OTHER_QUERIES:]:
                store.recommend(**other, method=method)
            firsts.append(milliseconds(store.recommend, **query, method=method))
    median, slowest = np.quantile(single, [0.5, 0.99]).tolist()
    first, in_batch = np.median(firsts).item(), many / len(queries)
    return {"First": first, "Median": median, "99%": slowest, "In batch": in_batch}


def understood(query):
    return {key: query[key] for key in tagfield.Query.model_fields if query.get(key) is not None}


if __name__ == "__main__":
    path, *methods = sys.argv[1:]
    sets = {name: [*map(understood, queries)] for name, queries in json.load(sys.stdin).items()}
    others = next(iter(sets.values()))
    rows = [
        {"Queries": name, "Method": method} | times(path, method, queries, others)
        for name, queries in sets.items()
        for method in methods
    ]
    json.dump(rows, sys.stdout)
