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
from urllib.parse import urlsplit

import numpy as np
from measure import command, print_table

import tagfield

QUERIES, HISTORY = 2000, 20


def sample_queries(path):
    """Random photos with two of their tags, so that busy users and common tags come up most."""
    with tagfield.open(path) as store:
        last = store.db.value("SELECT max(id) FROM photos")
        ids = np.random.default_rng(0).integers(1, last + 1, QUERIES).tolist()
        rows = store.db.execute(
            "SELECT user_id, tags, uploaded, title, item_id, latitude, longitude"
            " FROM json_each(?) CROSS JOIN photos ON photos.id = value WHERE tags != ''",
            (json.dumps(ids),),
        ).fetchall()
    keys = ("time", "title", "item", "latitude", "longitude")
    return [
        {"user": user, "tags": tags.split("\t")[:2], **dict(zip(keys, details, strict=True))}
        for user, tags, *details in rows
    ]


def workloads(queries, method):
    """For each kind of request: its route, its bodies, and the numbers of connections."""
    plain = [{"user": one["user"], "tags": one["tags"], "method": method} for one in queries]
    history = [{"tags": one["tags"]} for one in queries[:HISTORY]]
    full = [one | {"method": method, "history": history} for one in queries]
    yield "user and tags", "/api/recommend", plain, (1, 4, 64)
    yield f"every key, {HISTORY} photos of history", "/api/recommend", full, (1, 64)
    yield "the same, completing", "/api/recommend", [one | {"prefix": "s"} for one in full], (1,)
    yield "page: reasons", "/page/suggestions", [one | {"explain": True} for one in full], (1,)
    yield "page: owner", "/page/photo", plain, (1,)
    yield "page: find a user", "/page/users", [{"user": one["user"][:3]} for one in queries], (1,)
    yield "page: state", "/page/state", [{}], (1,)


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
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        errors += not head.startswith(b"HTTP/1.1 200")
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


def request(url, route, fields):
    body = json.dumps(fields)
    head = f"POST {route}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def measure_server(path, method, seconds):
    rows = []
    with serving(path) as url:
        for name, route, bodies, counts in workloads(sample_queries(path), method):
            requests = cycle([request(url, route, body) for body in bodies])
            for _ in range(2):  # the first request loads the kernels, and the next ones the index
                asyncio.run(load(url, requests, 1, seconds / 10))
            for count in counts:
                rows.append({"request": name} | asyncio.run(load(url, requests, count, seconds)))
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
    parser.add_argument("--method", default="learned")
    parser.add_argument("--seconds", type=float, default=3, help="for each row")
    options = parser.parse_args()
    measure_server(options.store, options.method, options.seconds)
    measure_report(options.store)
