"""Helpers for the tests of `schedule`, `status`, `snapshot` and `forget`."""

import time

from tagfield.db.database import Database
from tagfield.simulator.world import FIRST_USER, WorldSettings, write_world


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def small_world(path):
    with Database(path, create=True) as db:
        write_world(db, WorldSettings.of(users=20, contacts=60, photos=600, groups=4))
    return path


def use_a_key(monkeypatch):
    monkeypatch.setenv("FLICKR_API_KEY", "a-key")
    monkeypatch.setenv("FLICKR_API_SECRET", "a-secret")


def crawl_settings(simulator, **changes):
    return {"seed": FIRST_USER, "api_url": simulator.url, "calls_per_hour": 10**7} | changes
