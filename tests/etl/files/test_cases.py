"""Small invented files in the shapes that people have. Most hold the same four photos."""

from pathlib import Path

import pytest
from exchange import rows

from tagfield.api.store import Store

CASES = Path(__file__).parent / "cases"

RAW = {"tags": ["Old Town\tfog", "café", "baker's\tsalt, pepper", ""]}
CLEAN = {"tags": ["oldtown\tfog", "café", "bakers\tsaltpepper", ""]}
OWNED = {"photo_id": ["101", "102", "103", "104"], "user_id": ["ada", "ada", "bo", "bo"]}
MINE = {"user_id": ["me"] * 4}
TIMES = [1404912011, 1404998411, 1405084811, 1405171211]
UPLOADED, TAKEN = {"uploaded": TIMES}, {"taken": TIMES, "uploaded": [None] * 4}
PLACES = {"latitude": [12.5, -33.75, 0, None], "longitude": [-45.25, 151.125, 20.5, None]}
TITLES = {"title": ["Lanes", "Corner table", "Shop window", "Empty quay"]}
ADDRESSES = {"item_id": [f"https://example.org/{n}" for n in range(4)]}
ME = {"owner": "me"}

PHOTOS = {
    "date-zones.csv": ({}, OWNED | CLEAN | UPLOADED),
    "date-exif.csv": ({}, OWNED | CLEAN | UPLOADED),
    **{
        f"list-{notation}.csv": ({}, OWNED | RAW)
        for notation in ("python", "json", "dicts", "dicts-wrapped", "numpy", "r", "postgres")
    },
    "tags-angle.csv": ({}, OWNED | CLEAN),
    "tags-hash.csv": ({}, OWNED | CLEAN),
    "tags-separator.csv": ({"tag_separator": "##"}, OWNED | RAW),
    "tags-underscore.tsv": ({"tag_separator": "_"}, OWNED | CLEAN),
    "tags-na.csv": ({}, OWNED | CLEAN),
    "tag-columns.csv": ({"column": ["tags=t1", "tags=t2"]}, OWNED | RAW),
    "no-header.tsv": (
        {"no_header": True, "column": {"photo_id": 1, "user_id": 2, "tags": 3}},
        OWNED | CLEAN,
    ),
    "bookmarks.json": (ME, MINE | CLEAN | UPLOADED | TITLES | ADDRESSES),
    "bookmarks.html": (ME, MINE | CLEAN | UPLOADED | TITLES | ADDRESSES),
    "keywords.csv": (ME, MINE | CLEAN | TAKEN),
    "subject.json": (ME, MINE | RAW | TAKEN),
    "empty-owner.csv": ({}, OWNED | CLEAN),
    "owner-name.csv": ({}, OWNED | CLEAN),
    "movie-tags.csv": (
        {},
        {
            "user_id": ["1", "1", "2"],
            "item_id": ["50", "60", "50"],
            "tags": ["slow burn\tnoir", "noir", "heist\ttwist ending"],
            "uploaded": [1400000000, 1400000100, 1400000200],
        },
    ),
    "api-reply.json": ({}, OWNED | CLEAN | UPLOADED | TITLES),
    "get-info.jsonl": ({}, OWNED | RAW | UPLOADED | PLACES | TITLES),
    "array.json": ({}, OWNED | RAW),
    "points.geojson": ({}, OWNED | CLEAN | PLACES),
    "workbook.xlsx": ({}, OWNED | CLEAN | UPLOADED),
    "float-ids.csv": ({}, {"photo_id": ["101", "102", "104"], "user_id": ["123", "123", "456"]}),
    "float-one-owner.csv": ({}, {"photo_id": ["101", "102", "103"], "user_id": ["123"] * 3}),
    **{f"place-{form}.csv": ({}, OWNED | CLEAN | PLACES) for form in ("lon", "lng", "commas")},
    "taken.csv": ({}, OWNED | CLEAN | UPLOADED | {"taken": [1404172800, -2208988800, None, None]}),
}
LINKS = ["1>2", "1>3", "2>1", "3>4"]
CONTACTS = {
    "no-header-contacts.csv": ({"no_header": True}, LINKS),
    "edges.txt": ({"no_header": True}, LINKS),
    "graph.mtx": ({}, ["1>2", "1>3", "2>1", "3>1", "3>4", "4>3"]),
}
WITHOUT_AN_OWNER = {"empty-owner.csv": 2, "float-ids.csv": 1}


def test_every_file_is_a_case():
    assert {path.name for path in CASES.iterdir()} == PHOTOS.keys() | CONTACTS.keys()


@pytest.mark.parametrize("name", PHOTOS)
def test_photos(db, name):
    settings, expected = PHOTOS[name]
    counts = Store(db).import_files(CASES / name, **settings).tables["photos"]
    stored = rows(db, f"SELECT {', '.join(expected)} FROM photos ORDER BY uploaded, photo_id")
    assert stored == list(zip(*expected.values(), strict=True))
    assert counts.skipped.total() == counts.skipped["without an owner"]
    assert counts.skipped.total() == WITHOUT_AN_OWNER.get(name, 0)
    again = Store(db).import_files(CASES / name, **settings).tables["photos"]
    assert again.unchanged == len(stored)


@pytest.mark.parametrize("name", CONTACTS)
def test_contacts(db, name):
    settings, expected = CONTACTS[name]
    Store(db).import_files(CASES / name, format="contacts", **settings)
    stored = rows(db, "SELECT user_id || '>' || contact_id FROM contacts ORDER BY 1")
    assert [link for (link,) in stored] == expected
