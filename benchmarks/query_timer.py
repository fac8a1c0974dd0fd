"""For queries.py: time sets of queries through the public API, so that any release can run it.

Usage: query_timer.py STORE METHOD... < {"name of a set": [query, ...]}
"""

import json
import sys
import time

import numpy as np

import tagfield


def milliseconds(work, *arguments, **keywords):
    start = time.perf_counter()
    list(work(*arguments, **keywords))
    return 1000 * (time.perf_counter() - start)


def times(path, method, queries, others):
    """`First` is the set's first query, whose user has not asked lately."""
    with tagfield.open(path) as store:
        list(store.recommend_many(queries, method=method))  # brings the pages into memory
        many = milliseconds(store.recommend_many, queries, method=method)
        for query in others:  # push the set's user out of the cache of recent ones
            store.recommend(**query, method=method)
        single = [milliseconds(store.recommend, **query, method=method) for query in queries]
    median, slowest = np.quantile(single, [0.5, 0.99]).tolist()
    return {"First": single[0], "Median": median, "99%": slowest, "In batch": many / len(queries)}


if __name__ == "__main__":
    path, *methods = sys.argv[1:]
    sets = json.load(sys.stdin)
    others = next(iter(sets.values()))[-50:]
    rows = [
        {"Queries": name, "Method": method} | times(path, method, queries, others)
        for name, queries in sets.items()
        for method in methods
    ]
    json.dump(rows, sys.stdout)
