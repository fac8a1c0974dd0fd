"""The crawler against the simulator, each in its own process: speed, memory, quota and calls."""

import argparse
import csv
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from math import ceil
from pathlib import Path

from measure import REAL_DATA, command, in_new_process, print_table
lazy import flickrapi
lazy import networkx as nx
lazy import sqlite_utils
lazy from kills import crawl_through_kills

from tagfield.core.fields import FLICKR_EXTRAS, FLICKR_FIELDS
from tagfield.crawler.quota import ledger_name, ledger_path
from tagfield.db.crawl.ledger import calls_since
from tagfield.db.database import Database
lazy from tagfield.simulator.search import AREA_PAGE_SIZE
lazy from tagfield.simulator.server import Simulator
lazy from tagfield.simulator.world import WorldSettings, write_world

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)"
SEED = ["--seed", "0@N00", "--no-groups"]


def write_tree(path, hubs, leaves_a_hub=0, photos_a_hub=0):
    """User 0 follows the hubs, and each hub follows leaves of its own."""
    leaves, photos = hubs * leaves_a_hub, hubs * photos_a_hub
    tags = "'holiday sea sunset canon nature sky ' || (i % 977)"
    with Database(path, create=True) as db, db.writing():
        db.execute(f"{NUMBERS} INSERT INTO users (user_id) SELECT i FROM n", (1 + hubs + leaves,))
        db.execute(
            f"""{NUMBERS} INSERT INTO contacts (user_id, contact_id)
            SELECT iif(i < {hubs}, 0, 1 + i % {hubs}), i + 1 FROM n""",
            (hubs + leaves,),
        )
        db.execute(
            f"""{NUMBERS} INSERT INTO photos (photo_id, user_id, uploaded, title, tags)
            SELECT 5000000000 + i * 48271 % 2147483647, 1 + i / {photos_a_hub}, 1262304000 + i,
                'IMG_' || i, replace({tags}, ' ', char(9)) FROM n WHERE {photos}""",
            (photos,),
        )


@contextmanager
def serving(path, *options):
    line = [sys.executable, "-P", "-m", "tagfield", "simulate", path, *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            url = process.stdout.readline().decode().strip()
            assert url.startswith("http://127.0.0.1:")
            yield url
        finally:
            process.terminate()


def crawl(store, url, *flags, calls_per_hour=1e9):
    """The command's cost, and how many calls it made. A key of its own gives it a new ledger."""
    key = os.environ["FLICKR_API_KEY"] = os.urandom(8).hex()
    cost = command("crawl", store, "--api-url", url, "--calls-per-hour", calls_per_hour, *flags)
    return cost, calls_since(ledger_path(ledger_name(key)), 0)


def count(store, rows):
    with Database(store) as db:
        return db.value(f"SELECT count(*) FROM {rows}")


def plain_loop(store, url, hubs):
    """The usual script: flickrapi in a loop, saving through sqlite-utils."""
    api = flickrapi.FlickrAPI("key", "secret", format="parsed-json", store_token=False)
    api.REST_URL = url
    db = sqlite_utils.Database(store)
    db.enable_wal()
    for hub in range(1, hubs + 1):
        page = pages = 1
        while page <= pages:
            reply = api.people.getPublicPhotos(
                user_id=f"{hub}@N00", page=page, per_page=500, extras=",".join(FLICKR_EXTRAS)
            )["photos"]
            columns = ("id", "owner", *(field.flickr_key for field in FLICKR_FIELDS))
            rows = [{name: photo.get(name) for name in columns} for photo in reply["photo"]]
            db["photos"].upsert_all(rows, pk="id")
            page, pages = page + 1, int(reply["pages"])
    return db["photos"].count


def throughput(folder, options):
    rows = []
    for photos in (options.photos // 10, options.photos):
        world, hubs = folder / f"photos-{photos}.db", photos // 2000
        in_new_process(write_tree, world, hubs, 0, 2000)
        ours, theirs = folder / f"ours-{photos}.db", folder / f"plain-{photos}.db"
        with serving(world) as url:
            costs = {
                "tagfield crawl": crawl(ours, url, *SEED, "--hops", 1, "--max-users", hubs + 1)[0],
                "flickrapi + sqlite-utils": in_new_process(plain_loop, theirs, url, hubs),
            }
        assert count(ours, "photos") == costs["flickrapi + sqlite-utils"].result == hubs * 2000
        rows += [
            {
                "crawler": name,
                "photos": hubs * 2000,
                "seconds": cost.seconds,
                "full pages a second": round(hubs * 4 / cost.seconds),
                "peak MiB": round(cost.peak_gib * 1024),
            }
            for name, cost in costs.items()
        ]
    print_table("Unthrottled, start-up included (simulated; the target is 20 pages a second)", rows)


def frontier(folder, options):
    rows = []
    for users in (options.users // 10, options.users):
        world, store, hubs = folder / f"tree-{users}.db", folder / f"{users}.db", users // 1000
        in_new_process(write_tree, world, hubs, 1000)
        with serving(world) as url:
            before = os.times()
            cost, _ = crawl(store, url, *SEED, "--hops", 2, "--max-calls", 2 * hubs + 100)
            after = os.times()
        rows.append(
            {
                "lists pending": count(store, "crawl_lists WHERE state = 'pending'"),
                "seconds": cost.seconds,
                "CPU seconds": sum(after[2:4]) - sum(before[2:4]),
                "peak MiB": round(cost.peak_gib * 1024),
                "status, seconds": command("status", store).seconds,
            }
        )
    print_table("A large frontier (simulated)", rows)


def quota(folder, options):
    """The simulator runs here, so that its own record of arrivals is what counts."""
    world, store = folder / "slow.db", folder / "paced.db"
    write_tree(world, hubs=options.calls)
    with Simulator(world, latency=3) as flickr:
        crawl(store, flickr.url, *SEED, "--max-calls", options.calls, calls_per_hour=3600)
        times = [call.time for call in flickr.calls]
    rows = [
        {
            "calls": name,
            "count": len(part),
            "share of the quota": f"{(len(part) - 1) / (part[-1] - part[0]):.1%}",
        }
        # Until the seed's contacts arrive, there are only two calls to make.
        for name, part in {"all": times, "after the seed's": times[2:]}.items()
    ]
    print_table("3,600 calls an hour, with replies that take 3 s (simulated)", rows)


def lastfm(folder, options):
    data, world, store = REAL_DATA / "lastfm", folder / "lastfm.db", folder / "crawled.db"
    command("import", world, data / "photos.csv")
    command("import", world, data / "contacts.csv", "--format", "contacts")
    with serving(world) as url:
        _, calls = crawl(store, url, "--seed", "2@N00", "--no-groups")

    def rows(name):
        with (data / name).open(encoding="utf-8") as file:
            return list(csv.reader(file))[1:]

    graph = nx.DiGraph(map(tuple, rows("contacts.csv")))
    hops = nx.single_source_shortest_path_length(graph, "2", cutoff=3)
    inner = [user for user, hop in hops.items() if hop < 3]
    owned = Counter(row[1] for row in rows("photos.csv"))
    fewest = sum(ceil(owned[user] / 500) or 1 for user in hops)
    fewest += sum(ceil(graph.out_degree(user) / 1000) or 1 for user in inner)
    found = {
        "users": len(hops),
        "contacts": len(graph.out_edges(inner)),
        "photos": sum(owned[user] for user in hops),
    }
    crawled = {table: count(store, table) for table in found}
    print_table(
        "Last.fm, served by the simulator, to 3 hops from user 2",
        [
            {"by": "tagfield crawl", **crawled, "calls": calls},
            {"by": "networkx, and the fewest calls possible", **found, "calls": fewest},
        ],
    )


def search(folder, options):
    """A box around a whole synthetic world. The simulator's search is always inexact."""
    world, box = folder / "world.db", ["--search-box", "-130,20,-60,55"]
    with Database(world, create=True) as db:
        sizes = {"users": options.results // 50, "photos": options.results}
        write_world(db, WorldSettings.of(**sizes, groups=0, located=1))
    os.environ["FLICKR_API_KEY"] = "key"

    def places(store):
        with Database(store) as db:
            columns = "photo_id, user_id, uploaded, latitude, longitude, accuracy, taken, views"
            return set(db.execute(f"SELECT {columns} FROM photos WHERE latitude NOTNULL"))

    truth, rows, rng = places(world), [], random.Random(0)
    fewest = ceil(len(truth) / AREA_PAGE_SIZE)
    for fault_rate, kills in ((0, 0), (0.05, 10)):
        store, marks = folder / f"search-{kills}.db", sorted(rng.sample(range(fewest), kills))
        with Simulator(world, fault_rate=fault_rate) as flickr:
            kills = crawl_through_kills(store, flickr, box, marks, signal.SIGKILL, rng)
            faulty = sum(bool(call.fault) for call in flickr.calls)
            calls = len(flickr.calls) - faulty
        rows.append(
            {
                "photos": len(truth),
                "faulty replies": faulty,
                "kills": kills,
                "equals the truth": str(places(store) == truth),
                "gaps": count(store, "search_gaps"),
                "other calls": calls,
                "fewest": fewest,
                "ratio": f"{calls / fewest:.3f}",
            }
        )
    print_table("A search of an area (simulated; the target is 1.1 times the fewest calls)", rows)


PARTS = {part.__name__: part for part in (throughput, frontier, quota, lastfm, search)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--photos", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, default=1_000_000)
    parser.add_argument("--results", type=int, default=50_000)
    parser.add_argument("--calls", type=int, default=120)
    options = parser.parse_args()
    for name in options.only or PARTS:
        if name == "lastfm" and not REAL_DATA.is_dir():
            print("\nThe real data is absent; set TAGFIELD_SHARED to its folder.")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(FLICKR_API_SECRET="secret", XDG_STATE_HOME=scratch)
            PARTS[name](Path(scratch), options)
