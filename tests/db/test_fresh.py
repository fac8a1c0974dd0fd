"""The photos that are new or changed since a build."""

import pytest
from stores import fill

from tagfield.db import fresh
from tagfield.etl.index.snapshot import read_corpus


@pytest.fixture
def built(db):
    """The ids of Ann's fresh photos, in a store whose index has her photos 1 to 3."""
    fill(db, [(str(n), "ann", n, "sea") for n in (1, 2, 3)])
    watermark = read_corpus(db).watermark

    def times(until=None, limit=10):
        return [p.get("time") for _, p in fresh.fresh_photos(db, "ann", watermark, until, limit)]

    times.watermark = watermark
    return times


def test_fresh_photos_are_the_new_and_the_edited(db, built):
    db.execute("UPDATE photos SET views = 9")
    assert built() == []
    fill(db, [("9", "ann", 9, "New-York x"), ("5", "ann", 5, "y"), ("6", "bob", 6, "z")])
    fill(db, [("u", "ann", None, "undated"), ("7", "ann", 7, "")])
    fill(db, [("8", "ann", 8, "pooled")], source="pool")
    db.execute("UPDATE photos SET latitude = 1.5, longitude = 0 WHERE uploaded IN (2, 9)")
    assert built() == [2, 5, 9, None]
    assert built(until=5) == [2, 5, None]
    assert built(limit=2) == [9, None]
    assert fresh.fresh_photos(db, "ann", built.watermark, None, 2)[0] == (
        4,
        {"time": 9, "tags": ["New-York", "x"], "latitude": 1.5, "longitude": 0},
    )


def test_the_newest_of_many_are_found_wherever_they_were_stored(db, built):
    fill(db, sorted((f"p{n}", "ann", n, "sea") for n in range(12_000)))
    assert built(limit=2) == [11_998, 11_999]


def test_a_photo_with_a_reused_key_is_fresh(db, built):
    db.execute("DELETE FROM photos WHERE id > 1")
    fill(db, [("4", "ann", 4, "fog")])
    assert built() == [4]


def test_edits_are_logged_only_until_a_build_or_a_removal(db, built):
    db.execute("UPDATE photos SET title = 'Fog'")
    fresh.drop_edits_up_to(db, built.watermark)
    assert built() == [1, 2, 3]
    db.execute("DELETE FROM photos WHERE id = 1")
    assert db.value("SELECT count(*) FROM photo_edits") == 2
    fresh.drop_edits_up_to(db, fresh.read_watermark(db))
    assert db.value("SELECT count(*) FROM photo_edits") == 0
