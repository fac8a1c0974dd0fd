"""Requests a second through `tagfield serve`, and the time and size of `tagfield report`.

    python benchmarks/serve.py STORE

STORE must be built. The client shares the machine with the server, and talks only to loopback.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
from measure import command, print_table

import tagfield

QUERIES = 20_000


def sample_queries(path):
    """The owner and two tags of random photos, so that busy users and common tags come up most."""
    with tagfield.open(path) as store:
        corpus = store.recommender.data().corpus
    random = np.random.default_rng(0)
    return [
        {
            "user": corpus.users[corpus.owners[photo]],
            "tag": corpus.tags.texts(random.permutation(corpus.photo_tags[photo])[:2].tolist()),
        }
        for photo in random.integers(corpus.photo_count, size=QUERIES)
    ]


@contextmanager
def serving(path):
    line = [sys.executable, "-P", "-m", "tagfield", "serve", str(path), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (url := server.stdout.readline().strip()):
                raise SystemExit("the server did not start")
            yield urlsplit(url)
        finally:
            server.terminate()


async def client(url, requests, until):
    """One kept-alive connection. Returns each request's seconds, and how many failed."""
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    waits, errors = [], 0
    while (start := time.perf_counter()) < until:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        errors += not (head.startswith(b"HTTP/1.1 200") and "tags" in json.loads(body))
        waits.append(time.perf_counter() - start)
    writer.close()
    return waits, errors


async def load(url, requests, connections, seconds):
    start = time.perf_counter()
    clients = (client(url, requests, start + seconds) for _ in range(connections))
    waits, errors = zip(*await asyncio.gather(*clients), strict=True)
    waits = 1000 * np.concatenate(waits)
    return {
        "connections": connections,
        "requests a second": round(len(waits) / (time.perf_counter() - start)),
        "median ms": np.median(waits),
        "99th percentile ms": np.quantile(waits, 0.99),
        "errors": sum(errors),
    }


def measure_server(path, method, seconds):
    queries = sample_queries(path)
    with serving(path) as url:
        requests = cycle(
            [
                f"GET /api/recommend?{url.query}&method={method}&{urlencode(query, doseq=True)}"
                f" HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode()
                for query in queries
            ]
        )
        for _ in range(2):  # the first request loads the kernels, and the next ones the index
            asyncio.run(load(url, requests, 4, 1))
        rows = [asyncio.run(load(url, requests, count, seconds)) for count in (1, 4, 16, 64)]
    print_table(f"`serve`, method `{method}`, {path.name}", rows)


def measure_report(path):
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        cost = command("report", path, "-o", page)
        row = {
            "seconds": cost.seconds,
            "peak GiB": cost.peak_gib,
            "MB": page.stat().st_size / 1e6,
            "figures": page.read_text(encoding="utf-8").count("<figure"),
        }
    print_table(f"`report`, {path.name}", [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("store", type=Path)
    parser.add_argument("--method", default="hu")
    parser.add_argument("--seconds", type=float, default=5, help="for each number of connections")
    options = parser.parse_args()
    measure_server(options.store, options.method, options.seconds)
    measure_report(options.store)
