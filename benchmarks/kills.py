"""Kill crawls at seeded moments under injected faults, and compare them with unbroken ones.

Each trial crawls a synthetic world, then fully refreshes from a changed copy of it. The exit code
is 1 if any store differs, or if more calls were repeated than can be in flight.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from measure import print_table

from tagfield.crawler.dispatch import IN_FLIGHT
from tagfield.db.crawl.state import crawl_state
from tagfield.db.database import Database
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import WorldSettings, write_world

KILLS_PER_CRAWL = 5
LATENCY = 0.03  # so that a kill finds as many calls in flight as there can be
CHANGES = (
    "UPDATE photos SET tags = 'edited' WHERE id % 13 = 0",
    "DELETE FROM photos WHERE id % 97 = 0",
    "DELETE FROM contacts WHERE substr(contact_id, 8, 1) = '3'",
    "UPDATE users SET gone = 1 WHERE id % 11 = 0",
)
TABLES = (
    "user_id, name, hop, gone, contacts_state, photos_state, groups_state FROM users",
    "photo_id, user_id, uploaded, source, tags, title FROM photos",
    *(f"* FROM {table}" for table in ("contacts", "groups", "memberships", "pools")),
)


def make_worlds(folder, users):
    sizes = {"users": users, "contacts": users * 5, "photos": users * 200, "groups": users // 8}
    before, after = folder / "before.db", folder / "after.db"
    with Database(before, create=True) as db:
        write_world(db, WorldSettings.of(**sizes))
    shutil.copy(before, after)
    with Database(after) as db, db.writing():
        for change in CHANGES:
            db.execute(change)
    return before, after


def contents(store):
    with Database(store) as db:
        assert db.value("PRAGMA integrity_check") == "ok"
        return [set(db.execute(f"SELECT {rows}")) for rows in TABLES]


def is_listing(call):
    """Not a probe."""
    return call.arguments.get("per_page") != "1"


def answered(flickr):
    return sum(1 for call in flickr.calls.copy() if is_listing(call) and not call.fault)


def steady_calls(store, flickr, flags):
    """The answered calls, counted by page, less those that vary from run to run without any kill.

    A gone user's lists race the reply that says so, and faults bring probes. A refresh reads a
    pool twice if it shows a deletion before the owner's list does.
    """
    with Database(store) as db:
        owners = {user for (user,) in db.execute("SELECT user_id FROM users WHERE NOT gone")}
        if "--refresh" not in flags:
            owners |= {group for (group,) in db.execute("SELECT group_id FROM groups")}
    calls = (call for call in flickr.calls if call.owner in owners and not call.fault)
    return Counter((call.method, call.owner, call.page) for call in calls)


def has_ended_its_round(store):
    with Database(store) as db:
        return crawl_state(db).get("refresh") == {}


def start(store, flickr, flags):
    command = [sys.executable, "-P", "-m", "tagfield", "crawl", store, *flags]
    command += ["--api-url", flickr.url, "--calls-per-hour", "1e9"]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def crawl_through_kills(store, flickr, flags, marks, how, rng):
    """Kill once the simulator has answered each mark's calls; at 0, while the crawl starts up."""
    kills = 0
    for mark in marks:
        process = start(store, flickr, flags)
        while answered(flickr) < mark and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, LATENCY if mark else 0.8))
        kills += process.poll() is None
        process.send_signal(how)
        process.wait()
        if "--refresh" in flags and has_ended_its_round(store):
            return kills  # one more run would begin a new round
    if start(store, flickr, flags).wait():
        raise SystemExit(f"the last run on {store.name} failed")
    return kills


def main(options, folder):
    os.environ.update(FLICKR_API_KEY="key", FLICKR_API_SECRET="secret", XDG_STATE_HOME=str(folder))
    before, after = make_worlds(folder, options.users)
    unbroken = folder / "unbroken.db"
    jobs = {"crawl": before, "full refresh": after}
    flags, expected, needed = {"full refresh": ["--refresh", "--full"]}, {}, {}
    for job, world in jobs.items():
        with Simulator(world) as flickr:
            flags.setdefault(job, ["--seed", flickr.suggested_seed()])
            crawl_through_kills(unbroken, flickr, flags[job], [], None, None)
            expected[job] = contents(unbroken)
            needed[job] = steady_calls(unbroken, flickr, flags[job])

    rng, how = random.Random(options.random_seed), signal.Signals[f"SIG{options.signal}"]
    columns = ("runs", "kills", "same data", "calls repeated")
    rows = {job: {"job": job} | dict.fromkeys(columns, 0) for job in jobs}
    left, is_sound = options.kills, True
    while left > 0:
        store, share = folder / f"killed-{left}.db", min(KILLS_PER_CRAWL, -(-left // 2))
        for job, world in jobs.items():
            last = needed[job].total()
            marks = sorted(
                max(0, rng.randrange(-last // 10, last)) for _ in range(min(share, left))
            )
            faults = {"fault_rate": options.fault_rate, "random_seed": rng.randrange(2**32)}
            with Simulator(world, latency=LATENCY, **faults) as flickr:
                kills = crawl_through_kills(store, flickr, flags[job], marks, how, rng)
                repeated = (steady_calls(store, flickr, flags[job]) - needed[job]).total()
            is_same = contents(store) == expected[job]
            is_sound &= is_same and repeated <= IN_FLIGHT * kills
            left -= kills
            for column, count in zip(columns, (1, kills, is_same, repeated), strict=True):
                rows[job][column] += count
    title = f"{how.name} with {options.fault_rate:.0%} of calls failing (simulated)"
    print_table(title, list(rows.values()))
    return 0 if is_sound else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--signal", choices=["KILL", "INT", "TERM"], default="KILL")
    parser.add_argument("--users", type=int, default=80)
    parser.add_argument("--fault-rate", type=float, default=0.05)
    parser.add_argument("--random-seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args(), Path(scratch)))
