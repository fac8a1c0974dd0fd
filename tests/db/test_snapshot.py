import sqlite3
import threading

import pytest
from stores import fill
from upkeep import wait_for

from tagfield.db import snapshot
from tagfield.db.database import Database
from tagfield.db.rewriting import run_interruptibly
from tagfield.db.tallies import row_counts


@pytest.fixture
def out(tmp_path):
    (tmp_path / "copies").mkdir()
    return tmp_path / "copies" / "it's a copy?.db"


def test_a_copy_made_during_writes_is_one_whole_file(cli, db, out):
    written, done = [], threading.Event()

    def write():
        with Database(db.path) as other:
            while not done.is_set():
                user = f"u{len(written)}"
                fill(other, [(f"{user}-{n}", user, n, "sea sky") for n in range(50)])
                written.append(user)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_for(lambda: len(written) > 20)
        cli("snapshot", db.path, out)
    finally:
        done.set()
        writer.join()
    with Database(out) as copy:
        assert copy.value("PRAGMA integrity_check") == "ok"
        users = copy.value("SELECT count(*) FROM users")
        assert row_counts(copy)["photos"] == 50 * users > 1_000
        assert list(out.parent.iterdir()) == [out]


def test_a_copy_builds_and_is_as_private_as_its_store(cli, db, out):
    fill(db, [("p1", "ann", 1, "sea sand"), ("p2", "bob", 2, "sea sand")])
    db.path.chmod(0o600)
    cli("build", db.path, "--only", "cooccurrence")
    cli("snapshot", db.path, out)
    assert out.stat().st_mode & 0o777 == 0o600
    cli("build", out, "--only", "cooccurrence")
    assert "sand" in cli("recommend", out, "sea", "--method", "hu-cc").stdout


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_nothing_is_overwritten(cli, db, out, suffix):
    taken = out.with_name(out.name + suffix)
    taken.write_text("mine")
    assert "never overwrites" in cli("snapshot", db.path, out, code=1).stderr
    assert taken.read_text() == "mine" and list(out.parent.iterdir()) == [taken]


def test_nor_a_file_that_appears_meanwhile(cli, db, out, monkeypatch):
    monkeypatch.setattr(snapshot, "restrict", lambda *_: out.write_text("mine"))
    cli("snapshot", db.path, out, code=1)
    assert out.read_text() == "mine" and list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("failure", [sqlite3.OperationalError("disk is full"), KeyboardInterrupt()])
def test_a_failure_leaves_no_file(cli, db, out, monkeypatch, failure):
    def fail(*arguments):
        run_interruptibly(*arguments)
        raise failure

    monkeypatch.setattr(snapshot, "run_interruptibly", fail)
    cli("snapshot", db.path, out, code=1)
    assert not list(out.parent.iterdir())


def test_what_a_kill_left_is_cleared_away(cli, db, out):
    out.with_name(f".{out.name}.{db.path.name}.partial").write_text("half a copy")
    cli("snapshot", db.path, out)
    assert list(out.parent.iterdir()) == [out]


def test_a_missing_folder_is_named(cli, db, out):
    assert "there is no folder" in cli("snapshot", db.path, out / "copy.db", code=1).stderr
