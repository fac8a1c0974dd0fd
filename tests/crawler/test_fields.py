import pytest
from format_1 import format_1_store

from tagfield.core.fields import FLICKR_FIELDS, TAG_LIMIT
from tagfield.crawler.values import photo_fields
from tagfield.db.database import Database
from tagfield.db.provenance import is_simulated, mark_simulated
from tagfield.db.tallies import revisions
from tagfield.simulator.server import Simulator

SEED = "1@N00"
FULL = {"refresh": True, "full": True}
FIELDS = {
    "taken": -86400,
    "latitude": 44.351234,
    "longitude": -68.2,
    "accuracy": 12,
    "license": 0,
    "views": 7,
    "description": 'fog & <rain>\non the "bay"',
    "url": "https://example.org/1.jpg",
    "media": "video",
}
ROUTES = {
    "crawl": {"seed": SEED, "hops": 0, "groups": False},
    "pool": {"seed": "2@N00", "hops": 0},
    "search": {"search_tag": "sea"},
}


@pytest.fixture
def whole(scene):
    scene.upload(1, [100, 101])
    scene.add(memberships=[("2", "70")], pools=[("70", "1000100", 5), ("70", "1000101", 6)])
    with scene.source.writing():
        assignments = ", ".join(f"{name} = :{name}" for name in FIELDS)
        scene.source.execute(f"UPDATE photos SET {assignments}", FIELDS)
    return scene


@pytest.mark.parametrize("source", ROUTES)
def test_every_field_arrives_by_every_route(whole, source):
    whole.crawl(**ROUTES[source])
    rows = whole.db.execute(f"SELECT source, {', '.join(FIELDS)} FROM photos").fetchall()
    assert rows == [(source, *FIELDS.values())] * 2

    before = revisions(whole.db)
    whole.change("UPDATE photos SET views = 8")
    whole.crawl(**FULL)
    assert whole.column("SELECT views FROM photos") == [8, 8]
    assert revisions(whole.db) == before

    whole.flickr.inject("private-places")
    whole.crawl(**FULL)
    places = whole.db.execute("SELECT latitude, longitude, accuracy FROM photos")
    assert set(places) == {(None, None, None)}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"latitude": 0, "longitude": "0", "accuracy": 16}, {}),
        ({"latitude": "0", "longitude": "9.5", "accuracy": 0}, {"latitude": 0, "longitude": 9.5}),
        ({"latitude": 1, "longitude": 2, "accuracy": 3, "geo_is_public": "0"}, {}),
        ({"latitude": "nan", "longitude": 2}, {}),
        ({"latitude": 91, "longitude": 2}, {}),
        ({"latitude": None, "longitude": ""}, {}),
        ({"datetaken": "1970-01-02 00:00:01", "datetakenunknown": "0"}, {"taken": 86401}),
        ({"datetaken": "2010-01-01 00:00:00", "datetakenunknown": "1"}, {}),
        ({"datetaken": "0000-00-00 00:00:00"}, {}),
        ({"license": "0", "views": "0"}, {"license": 0, "views": 0}),
        ({"license": 99, "views": -1}, {"license": 99}),
        ({"description": {"_content": ""}}, {}),
        (
            {"description": {"_content": '<a href="x">1 < 2</a><br />&amp;lt;b&gt; &#8230;'}},
            {"description": "1 < 2\n&lt;b> …"},
        ),
        ({"title": "a &amp; <b>"}, {"title": "a &amp; <b>"}),
    ],
)
def test_odd_fields(entry, expected):
    assert photo_fields(entry) == {f.name: f.missing for f in FLICKR_FIELDS} | expected


def test_the_limit_on_tags_holds(scene):
    scene.upload(1, [100], " ".join(f"t{n}" for n in range(3 * TAG_LIMIT)))
    scene.crawl(**ROUTES["crawl"])
    assert scene.db.value("SELECT tags FROM photos").count("\t") + 1 == TAG_LIMIT


def test_a_crawl_of_made_up_data_says_so(whole):
    whole.crawl(**ROUTES["crawl"])
    assert not is_simulated(whole.db)
    with whole.source.writing():
        mark_simulated(whole.source)
    whole.crawl(refresh=True)
    assert is_simulated(whole.db)


def test_a_format_1_crawl_resumes_and_a_full_refresh_fills_its_fields(scene, tmp_path):
    world, half = (format_1_store(name, tmp_path) for name in ("world", "half-crawled"))
    with Database(world) as db, db.writing():
        db.execute("UPDATE photos SET latitude = 1.5, longitude = 2.5")
    with Simulator(world) as scene.flickr, Database(half) as db:
        summary = scene.crawl(db)
        assert summary.calls < 36 and summary.cut_short == 0
        with Database(format_1_store("evaluated", tmp_path)) as unbroken:
            assert scene.data(db) == scene.data(unbroken)
        assert db.value("SELECT count(latitude) FROM photos") < summary.photos == 820
        scene.crawl(db, **FULL)
        assert db.value("SELECT count(latitude) FROM photos") == 820
