import json
import shutil
import subprocess
import sys

import pytest
from stores import fill
from upkeep import crawl_settings, small_world, use_a_key

import tagfield
from tagfield.db import runs
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import FIRST_USER

PHOTOS = [("p1", "ann", 1, "sea sand"), ("p2", "bob", 2, "sea sky")]


@pytest.fixture
def status(cli):
    return lambda path: json.loads(cli("status", path, "--json").stdout)


def test_a_missing_store_is_not_created(cli, tmp_path):
    assert "there is no store" in cli("status", tmp_path / "none.db", code=1).stderr
    assert not list(tmp_path.iterdir())


def test_counts(cli, db, status):
    assert "0 users" in cli("status", db.path).stdout
    fill(db, PHOTOS, [("ann", "cy")], [("ann", "g"), ("bob", "g")], [("h", "p1", 5)])
    counts = {"users": 3, "contacts": 1, "photos": 2, "groups": 2, "memberships": 2, "pools": 1}
    assert counts.items() <= status(db.path).items()
    assert "3 users, 1 contact, 2 photos" in cli("status", db.path).stdout


def test_whether_the_build_is_current(cli, db, status):
    def states():
        build = status(db.path)["build"]
        return build["current"], build["missing"], {s["state"] for s in build["stages"].values()}

    fill(db, PHOTOS)
    assert states() == (False, ["tags", "cooccurrence"], set())
    cli("build", db.path, "--only", "tags")
    assert states() == (False, ["cooccurrence"], {"current"})
    cli("build", db.path, "--only", "cooccurrence")
    assert states() == (True, [], {"current"})
    assert "Build: current" in cli("status", db.path).stdout
    fill(db, [("p3", "ann", 3, "sea")])
    assert states() == (False, [], {"stale"})
    shutil.rmtree(db.index_folder)
    assert states() == (False, [], {"no index"})
    assert "Build: out of date" in cli("status", db.path).stdout


def test_an_unfinished_crawl(cli, tmp_path, status, monkeypatch):
    use_a_key(monkeypatch)
    path = tmp_path / "crawl.db"
    with Simulator(small_world(tmp_path / "world.db")) as simulator:
        with tagfield.open(path, create=True) as store:
            store.crawl(**crawl_settings(simulator, max_calls=5))
        crawl = status(path)["crawl"]
    assert crawl["calls_in_last_hour"] == 5 and crawl["seeds"] == [FIRST_USER]
    assert crawl["hops"][0]["users"] == 1 and crawl["left"]["calls"] >= crawl["pending"] > 0
    text = cli("status", path).stdout
    assert all(part in text for part in ("Hop 1:", "Pending:", "Time left:", "Quota used: 5 of"))


def test_runs_of_a_schedule_that_was_killed(cli, db, status):
    runs.begin_schedule(db, [("build", "every 6h", 86_400)])
    runs.end_run(db, runs.begin_run(db, "evaluate"), "failed", 0, "no \x1b[2J photos", None)
    runs.begin_run(db, "build")
    assert [run["outcome"] for run in status(db.path)["schedule"]["runs"]] == ["stopped", "failed"]
    text = cli("status", db.path).stdout
    assert "Schedule: not running" in text and "due since 1970-01-02" in text
    assert "evaluate: failed" in text and "no \ufffd[2J photos" in text


def test_it_loads_nothing_heavy_and_does_not_wait_for_a_writer(db):
    command = [sys.executable, "-X", "importtime", "-m", "tagfield", "status", db.path]
    with db.writing():
        result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    loaded = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {
        "numpy",
        "pandas",
        "pyarrow",
        "requests",
        "apscheduler",
        "filelock",
        "pydantic",
    }
