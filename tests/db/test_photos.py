"""The photo writer and the bulk reader."""

import pyarrow as pa
import pytest

from tagfield.core.fields import PHOTO_FIELDS, TAG_LIMIT
from tagfield.db import bulk
from tagfield.db.photos import OwnerClash, TooManyTags, read_photos, used_fields, write_photos
from tagfield.db.tallies import revisions

PLACED = {"latitude": 0.1 + 0.2, "longitude": -68.2, "accuracy": 16}


def write(db, rule="add", photo_id="1", user_id="ann", **fields):
    row = {"photo_id": photo_id, "user_id": user_id, **fields}
    with db.writing():
        db.execute("INSERT OR IGNORE INTO users (user_id) VALUES (?)", (user_id,))
        return write_photos(db, {name: [value] for name, value in row.items()}, rule)


def stored(db, *names):
    return read_photos(db, [1], names)[1]


def numbered_tags(start, count):
    return "\t".join(f"t{n}" for n in range(start, start + count))


def test_the_schema_has_every_field(db):
    declared = dict(db.execute("SELECT name, type FROM pragma_table_info('photos')"))
    types = {str: "TEXT", int: "INTEGER", float: "REAL"}
    for name in ("id", "photo_id", "user_id", "source"):
        del declared[name]
    assert declared == {name: types[field.type] for name, field in PHOTO_FIELDS.items()}
    shown = db.execute("SELECT * FROM photo_details").description
    assert {column[0] for column in shown} >= PHOTO_FIELDS.keys()


@pytest.mark.parametrize("name", PHOTO_FIELDS)
def test_only_views_can_change_without_making_a_build_stale(db, name):
    write(db)
    before = revisions(db)
    assert write(db, **{name: PHOTO_FIELDS[name].type(7)}) == 1
    assert (revisions(db) == before) == (name == "views")


@pytest.mark.parametrize("likely_new", [False, True])
def test_photos_that_are_likely_new_are_still_merged_and_counted(db, likely_new):
    write(db, tags="a")
    photos = {"photo_id": ["1", "2"], "user_id": ["ann"] * 2, "tags": pa.array(["b", "c"])}
    with db.writing():
        assert write_photos(db, photos, likely_new=likely_new) == 2
    assert db.execute("SELECT tags FROM photos ORDER BY id").fetchall() == [("a\tb",), ("c",)]


def test_adding_keeps_what_is_not_given(db):
    write(db, tags="a\tb", title="Fog", license=4, **PLACED)
    assert write(db, tags="b", title="", license=None, latitude=None) == 0
    assert write(db, tags="c\ta", license=0) == 1
    assert stored(db, "tags", "title", "license", *PLACED) == (
        "a\tb\tc",
        "Fog",
        0,
        *PLACED.values(),
    )
    write(db, "replace tags", tags="d", latitude=1.0, longitude=2.0)
    assert stored(db, "tags", *PLACED) == ("d", 1.0, 2.0, None)


def test_mirroring_erases_what_was_withdrawn(db):
    write(db, uploaded=5, item_id="film", tags="a", **PLACED)
    write(db, "mirror", uploaded=None, tags="", **dict.fromkeys(PLACED))
    assert stored(db, "uploaded", "item_id", "tags", *PLACED) == (5, "film", "", None, None, None)


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("pool", "search", "search"),
        ("search", "crawl", "crawl"),
        ("search", "pool", "search"),
        ("crawl", "search", "crawl"),
        ("import", "crawl", "import"),
    ],
)
def test_which_source_a_photo_keeps(db, first, second, kept):
    write(db, source=first)
    write(db, "mirror", source=second)
    assert stored(db, "source") == (kept,)


def test_a_photo_keeps_its_owner(db):
    write(db, tags="a")
    assert write(db, "mirror", user_id="bob", tags="b") == 0
    with pytest.raises(OwnerClash, match="'ann'"):
        write(db, user_id="bob", tags="b")
    assert stored(db, "user_id", "tags") == ("ann", "a")


def test_the_tag_limit_holds_for_every_stored_photo(db):
    with pytest.raises(TooManyTags, match="10,001"):
        write(db, tags=numbered_tags(0, TAG_LIMIT + 1))
    write(db, tags=numbered_tags(0, 9000))
    with pytest.raises(TooManyTags, match="18,000"):
        write(db, tags=numbered_tags(9000, 9000))
    write(db, tags=numbered_tags(9000, 1000))
    assert stored(db, "tags") == (numbered_tags(0, TAG_LIMIT),)
    write(db, "mirror", tags=numbered_tags(1, 30_000))
    assert stored(db, "tags") == (numbered_tags(1, TAG_LIMIT),)


def test_used_fields(db):
    write(db, photo_id="1", taken=-5)
    write(db, photo_id="2")
    write(db, photo_id="3", license=0, taken=1)
    assert used_fields(db, ["url", "license", "taken"]) == ["license", "taken"]


@pytest.mark.parametrize(("rows", "size"), [(10, 2**27), (100, 2000), (1000, 2**27)])
def test_a_scan_gives_every_value_exactly(db, monkeypatch, rows, size):
    monkeypatch.setattr(bulk, "ROWS_PER_READ", rows)
    monkeypatch.setattr(bulk, "BYTES_PER_READ", size)
    written = [
        (
            str(n),
            n - 9 if n % 3 else None,
            n / 7 if n % 4 else None,
            ["", None, "þÿ\n" * 40 * n][n % 3],
        )
        for n in range(30)
    ]
    types = {"photo_id": pa.string(), "taken": pa.int64(), "latitude": pa.float64()}
    types["description"] = pa.string()
    for row in written:
        write(db, **dict(zip(types, row, strict=True)))
    batches = bulk.scan_columns(db, "photos", "id", types)
    assert [row for b in batches for row in zip(*map(bulk.as_list, b), strict=True)] == written
