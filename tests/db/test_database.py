import sqlite3
import threading
from hashlib import sha256
from importlib.resources import files

import pyarrow as pa
import pytest
from stores import fill

from tagfield.core.errors import StoreError
from tagfield.db.bulk import insert_columns, read_columns
from tagfield.db.database import FORMAT_VERSION, Database
from tagfield.db.tallies import revisions, row_counts


def foreign_database(path):
    connection = sqlite3.connect(path)
    connection.execute("CREATE TABLE mine (x)")
    connection.close()


def newer_store(path):
    with Database(path, create=True) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("photo_id,tags\n" * 50), "not a tagfield store"),
        (lambda path: path.write_text("\n"), "not a tagfield store"),
        (foreign_database, "not a tagfield store"),
        (newer_store, "upgrade tagfield"),
    ],
)
def test_other_files_are_refused_untouched(tmp_path, make, message):
    path = tmp_path / "other"
    make(path)
    before, beside = path.read_bytes(), set(tmp_path.iterdir())
    with pytest.raises(StoreError, match=message):
        Database(path, create=True)
    assert path.read_bytes() == before
    assert set(tmp_path.iterdir()) == beside


def test_reading_never_creates_a_store(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        Database(tmp_path / "missing.db")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_changes_nothing(db):
    with pytest.raises(ZeroDivisionError), db.writing():
        db.execute("INSERT INTO users (user_id) VALUES ('ann')")
        raise ZeroDivisionError
    assert row_counts(db)["users"] == 0


def test_a_writer_waits_its_turn(db):
    with Database(db.path) as other:
        with db.writing():
            waiting = threading.Thread(target=fill, args=(other, [("1", "bo", 1, "sea")]))
            waiting.start()
            db.execute("INSERT INTO users (user_id) VALUES ('ann')")
        waiting.join()
    assert row_counts(db)["users"] == 2


def test_revisions_follow_real_changes_only(db):
    fill(db, [("1", "ann", 1, "sea")])
    before = revisions(db)
    db.execute("UPDATE photos SET tags = 'sea'")
    assert revisions(db) == before
    db.execute("UPDATE photos SET tags = 'sky'")
    assert [table for table, now in revisions(db).items() if now > before[table]] == ["photos"]


def test_a_second_job_is_refused(db):
    with db.only_one("build"), pytest.raises(StoreError, match="another build"):
        Database(db.path).only_one("build").__enter__()


def test_bulk_columns_round_trip(db):
    names = [f"ü{n}" for n in range(1234)]
    hops = [n if n % 3 else None for n in range(1234)]
    insert_columns(
        db, "INSERT INTO users (user_id, hop) VALUES {rows}", [*map(pa.array, (names, hops))]
    )
    columns = {"user_id": pa.string(), "ifnull(hop, -1)": pa.int64()}
    read = [column.to_pylist() for column in read_columns(db, "users NOT INDEXED", columns)]
    assert read == [names, [-1 if hop is None else hop for hop in hops]]


RELEASED_FORMATS = {1: "2f76bec6d494fdf3", 2: "c516cc53b1452e3f"}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_format_is_never_edited(version):
    """Stores of that format would lack the edit. Add a migration instead."""
    scripts = sorted((files("tagfield.db") / "schema" / f"v{version}").glob("*.sql"))
    text = "".join(script.read_text(encoding="utf-8") for script in scripts)
    assert sha256(text.encode()).hexdigest()[:16] == RELEASED_FORMATS[version]
