"""Copying, moving, restoring and linking a store is safe, or is refused before any harm."""

import os
import shutil
import sqlite3
import time
from pathlib import Path

import pytest
from stores import fill
from upkeep import python, wait_for

import tagfield
from tagfield.core.errors import StoreError
from tagfield.db import sqlite_versions
from tagfield.db.database import Database
from tagfield.db.locks import job_lock


@pytest.fixture
def store(db):
    fill(db, [("p1", "ann", 1, "sea sand"), ("p2", "bob", 2, "sea sky")])
    db.close()
    return tagfield.open(db.path)


def kill_a_writer(path, checkpoint=False):
    """It commits 200 users, which stay in the log."""
    code = f"""
db = tagfield.open(sys.argv[1]).db
for n in range(200):
    with db.writing():
        db.execute("INSERT INTO users (user_id) VALUES (?)", (f"late{{n}}",))
    if {checkpoint} and n == 100:
        db.checkpoint("PASSIVE")
os.kill(os.getpid(), 9)"""
    assert python(code, path).returncode == -9
    return Path(f"{path}-wal")


def open_files(folder):
    links = (os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir())
    return [link for link in links if link.startswith(str(folder))]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads /proc")
def test_no_file_is_open_between_calls_or_mapped_after_closing(store, tmp_path):
    store.build(only="cooccurrence")
    answers = store.recommend_many([{"tags": ["sea"], "user": "ann"}] * 2, method="hu")
    assert next(answers) and store.status() and len(store.table("photos")) == 2
    assert open_files(tmp_path) == [] and not Path(f"{store.db.path}-wal").exists()
    assert list(answers)
    store.close()
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    with pytest.raises(StoreError, match="closed"):
        store.recommend(method="hu")


def test_a_fingerprint_holds_only_until_the_next_commit(store):
    db = store.db
    for n in range(3):
        wait_for(lambda: db.fingerprint() == db.fingerprint())
        before = db.fingerprint()
        store.status()
        assert db.fingerprint() == before
        with Database(db.path) as other:
            fill(other, [(f"new{n}", "ann", 3, "sun")])
            assert db.fingerprint() != before
            wait_for(lambda: db.fingerprint() == db.fingerprint())
            before = db.fingerprint()
            fill(other, [(f"newer{n}", "ann", 3, "sun")])
            assert db.fingerprint() != before
        assert db.fingerprint() != before


@pytest.mark.parametrize("checkpoint", [False, True])
@pytest.mark.parametrize("kind", ["snapshot", "older copy"])
def test_a_backup_is_not_mixed_with_a_later_log(store, tmp_path, kind, checkpoint):
    path, backup = store.db.path, tmp_path / "backup.db"
    if kind == "snapshot":
        store.snapshot(backup)
    else:
        shutil.copy(path, backup)
        with Database(path) as db:
            fill(db, [("p3", "cy", 3, "sun")])
    log = kill_a_writer(path, checkpoint)
    shutil.copy(backup, path)
    for attempt in (store.status, lambda: tagfield.open(path)):
        with pytest.raises(StoreError, match=f"delete {log}"):
            attempt()
    assert path.read_bytes() == backup.read_bytes()
    log.unlink()
    assert store.status()["users"] == 2


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_log_is_replayed_into_its_own_store_wherever_both_go(store, tmp_path, checkpoint):
    log, moved = kill_a_writer(store.db.path, checkpoint), tmp_path / "moved.db"
    store.db.path.rename(moved)
    with pytest.raises(StoreError, match=f"moved without {log}"):
        tagfield.open(moved)
    log.rename(f"{moved}-wal")
    assert tagfield.open(moved).status()["users"] == 202


def test_a_checkpoint_that_was_cut_short_is_finished_from_the_log(store, tmp_path):
    """A rewrite moves the tables, so the file alone is then a mix of two layouts."""
    path = store.db.path
    code = """
db = tagfield.open(sys.argv[1]).db
db.execute("VACUUM")
os.kill(os.getpid(), 9)"""
    python(code, path)
    before, log = path.read_bytes(), Path(f"{path}-wal").read_bytes()
    store.status()
    after = path.read_bytes()
    for written in range(0, len(after), 3 * 16384):
        path.write_bytes(after[: written + 16384] + before[written + 16384 :])
        Path(f"{path}-wal").write_bytes(log)
        assert store.status()["photos"] == 2


def test_a_log_that_another_program_wrote_is_accepted(store):
    other = sqlite3.connect(store.db.path, isolation_level=None)
    other.execute("INSERT INTO users (user_id) VALUES ('cy')")
    assert store.status()["users"] == 3
    other.close()


def test_a_log_that_is_emptied_while_it_is_searched_is_not_taken_for_another_s(db, monkeypatch):
    def search_cut_short(*_):
        db.checkpoint()
        return False

    fill(db, [("p1", "ann", 1, "sea")])
    db.checkpoint("PASSIVE")
    monkeypatch.setattr("tagfield.db.wal._search_log", search_cut_short)
    assert tagfield.open(db.path).status()["photos"] == 1


def test_a_store_that_is_moved_under_a_writer_keeps_its_commits(db, tmp_path):
    fill(db, [("p1", "ann", 1, "sea")])
    db.path.rename(tmp_path / "moved.db")
    with pytest.raises(StoreError, match="was moved"):
        fill(db, [("p2", "ann", 2, "sky")])
    db.close()
    assert tagfield.open(tmp_path / "moved.db").status()["photos"] == 1


def test_a_hard_link_is_read_but_not_written(store, tmp_path):
    (link := tmp_path / "link.db").hardlink_to(store.db.path)
    for path in (link, store.db.path):
        assert tagfield.open(path).status()["photos"] == 2
        with pytest.raises(StoreError, match="hard link"):
            tagfield.open(path).forget("ann")
    link.unlink()
    assert store.forget("ann")["photos"] == 1


def test_a_symlink_shares_the_log_locks_and_index(store, tmp_path):
    (link := tmp_path / "link.db").symlink_to(store.db.path)
    tagfield.open(link).build(only="cooccurrence")
    assert store.recommend("sea", method="hu-cc") and list(tmp_path.glob("link*")) == [link]


def test_a_read_only_folder_still_answers(store, tmp_path):
    store.build(only="cooccurrence")
    for path in (*tmp_path.rglob("*"), tmp_path):
        path.chmod(0o555 if path.is_dir() else 0o444)
    code = """
store = tagfield.open(sys.argv[1])
print(*(suggestion.tag for suggestion in store.recommend("sand", method="hu-cc")))
store.build()"""
    ended = python(code, store.db.path, obeying_permissions=True)
    assert ended.stdout == "sea\n" and "its folder is read-only" in ended.stderr


def test_a_reader_without_locks_notices_a_writer(store, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(os, "access", lambda *_, **__: False)
        reader = Database(store.db.path)
    time.sleep(0.02)  # a tick of the file system's clock
    with Database(store.db.path) as writer:
        fill(writer, [("p3", "cy", 3, "sun")])
    with pytest.raises(StoreError, match="changed while it was being read"):
        reader.close()


@pytest.mark.parametrize(
    ("version", "is_locked"),
    [
        ((3, 40, 1), True), ((3, 44, 5), True), ((3, 44, 6), False), ((3, 45, 0), True),
        ((3, 50, 7), False), ((3, 51, 2), True), ((3, 51, 3), False),
    ],
)  # fmt: skip
def test_an_old_sqlite_writes_and_checkpoints_under_one_lock(
    store, monkeypatch, version, is_locked
):
    def note_if_unlocked(sql):
        if sql.startswith(("COMMIT", "VACUUM", "PRAGMA wal_checkpoint")):
            try:
                with job_lock(store.db.path, "write"):
                    locked.add(False)
            except StoreError:
                locked.add(True)

    locked = set()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    store.db.connection.set_trace_callback(note_if_unlocked)
    store.forget("ann")
    assert locked == {is_locked}


def test_too_old_an_sqlite_is_named(store, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    sqlite_versions.check_library.cache_clear()
    with pytest.raises(StoreError, match=r"needs SQLite 3\.35"):
        tagfield.open(store.db.path)
