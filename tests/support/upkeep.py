"""Helpers for the tests of `schedule`, `status`, `snapshot` and `forget`."""

import os
import shutil
import subprocess
import sys
import time

import pytest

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


def files_with(folder, traces):
    """Another process reads the files, since opening a store here would drop SQLite's locks."""
    search = """
import pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*", recurse_symlinks=True):
    if path.is_file() and any(bytes.fromhex(x) in path.read_bytes() for x in sys.argv[2:]):
        print(path.name)
"""
    command = [sys.executable, "-S", "-c", search, folder, *(os.fsencode(t).hex() for t in traces)]
    return subprocess.check_output(command, text=True).split()


def python(code, *arguments, obeying_permissions=False, **options):
    """Run `code` in a new process, which has `os`, `sys` and `tagfield` imported."""
    line = [sys.executable, "-P", "-c", f"import os, sys, tagfield\n{code}", *arguments]
    if obeying_permissions and os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root ignores permissions, and setpriv is absent")
        line = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *line]
    return subprocess.run(line, capture_output=True, text=True, **options)
