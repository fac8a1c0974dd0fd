import json

import pytest
from stores import fill

from tagfield.core.errors import SettingsError
from tagfield.crawler.describe import describe

BOX = "-69,44,-68,45"
FULL = {"refresh": True, "full": True}
DAY = 86400


@pytest.fixture
def coast(scene):
    """Photo N is by user N % 5, and was uploaded at noon on day N of 1970."""
    tags = ["sea", "sea fog", "rock"]
    scene.add(
        photos=[(str(n), str(n % 5), n * DAY + DAY // 2, tags[n % 3]) for n in range(1, 31)],
        contacts=[(1, 7), (2, 1), (7, 8)],
        pools=[("70", str(n), 5) for n in (1, 2, 3)],
    )
    scene.change("UPDATE photos SET latitude = 44.5, longitude = -68.5, accuracy = 9 WHERE id < 5")
    scene.change("UPDATE photos SET latitude = -17, longitude = 179.5 WHERE id = 10")
    scene.change("UPDATE photos SET latitude = -17, longitude = -179.5 WHERE id = 11")
    scene.change("UPDATE photos SET description = 'At low tide' WHERE id IN (4, 20)")
    return scene


def crowd(scene, times, columns="latitude = 44.5, longitude = -68.5"):
    scene.add(photos=[(str(n), str(n % 7), time, "sea") for n, time in enumerate(times, 1)])
    scene.change(f"UPDATE photos SET {columns}")


def ids(scene):
    return scene.column("SELECT CAST(photo_id AS INTEGER) FROM photos")


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ({"search_tag": "Fog"}, range(1, 31, 3)),
        ({"search_tag": ["fog", "rock"]}, [n for n in range(31) if n % 3]),
        ({"search_tag": "sea, fog", "all_tags": True}, range(1, 31, 3)),
        ({"search_tag": ["sea", "-fog"]}, range(3, 31, 3)),
        ({"search_text": "low tide"}, [4, 20]),
        ({"search_box": BOX}, [1, 2, 3, 4]),
        ({"search_box": (179, -18, -179, -16)}, [10, 11]),
        ({"search_group": "70@n00"}, [1, 2, 3]),
        ({"search_box": BOX, "search_tag": "fog", "search_text": "tide"}, [4]),
        ({"search_tag": "rock", "since": "1970-01-06", "until": "1970-01-12"}, [5, 8, 11]),
        ({"search_tag": "nothing"}, []),
    ],
)
def test_queries(coast, settings, found):
    summary = coast.crawl(**settings)
    assert ids(coast) == list(found)
    assert summary.finished and not summary.cut_short
    assert len(coast.asked("photos.search")) == summary.calls <= 2
    assert coast.crawl().calls == coast.crawl(**settings).calls == 0


@pytest.mark.parametrize(
    "flags",
    [
        *(["--search-box", box] for box in ("1,2,3", "a,b,c,d", "1,2,3,nan", "1,5,3,4", "")),
        *(["--search-box", box] for box in ("-68,44,-69,45", "44,-169,45,-168", "1,2,181,4")),
        ["--search-tag", "!"],
        ["--search-text", " "],
        ["--search-group", "birds"],
        ["--search-text", "sea", "--all-tags"],
        ["--search-tag", "sea", "--max-photos", "5"],
        ["--seed", "1@N00", "--owners-as-seeds"],
    ],
)
def test_a_malformed_search_is_refused_before_any_call(coast, cli, flags):
    cli(*coast.cli(*flags), code=2)
    assert not coast.flickr.calls


def test_past_the_cap_through_faults_and_stops(scene):
    crowd(scene, [DAY + n * 7 for n in range(5000)])
    scene.flickr.fault_rate = 0.2
    summary = scene.crawl(search_box=BOX, max_calls=16)
    assert "Search --search-box -69.0,44.0,-68.0,45.0: " in "".join(describe(scene.status(), 0))
    assert scene.status()["stage"] == "search" and scene.status()["left"]["calls"] > 1
    scene.change("DELETE FROM photos WHERE id <= 100")  # so later photos slide onto pages read
    while not summary.finished:
        summary = scene.crawl(max_calls=5)
    assert ids(scene) == list(range(1, 5001))
    assert scene.status()["searches"][0]["results"] == 5000 and not summary.cut_short
    assert scene.details[0].startswith("search, 0 photos")


def test_a_span_that_cannot_be_completed_is_shown_until_it_is(scene, cli):
    crowd(scene, [5000] + [DAY] * 3600 + [2 * DAY])
    assert scene.crawl(search_tag="sea").cut_short == 1
    assert {1, 3602} <= set(ids(scene))
    (search,) = json.loads(cli("status", scene.db.path, "--json").stdout)["crawl"]["searches"]
    assert [(gap["since"], gap["until"]) for gap in search["gaps"]] == [(DAY, DAY)]
    assert "may lack photos uploaded from 1970-01-02" in cli("status", scene.db.path).stdout
    assert scene.crawl(refresh=True).cut_short == 1
    scene.change("UPDATE photos SET license = id % 3")
    assert scene.crawl(**FULL).cut_short == 0
    assert len(ids(scene)) == 3602


def test_a_refresh_adds_and_never_removes(coast):
    coast.crawl(search_tag="rock")
    coast.crawl(search_box=BOX)
    before = ids(coast)
    coast.change("DELETE FROM photos WHERE id = 5")
    coast.change("UPDATE photos SET tags = 'rock' WHERE id = 6")
    coast.add(photos=[("99", "1", 99 * DAY, "rock")])
    assert coast.crawl(refresh=True).calls == 2
    assert ids(coast) == [*before, 99]
    assert coast.crawl(**FULL).removed == 0
    assert ids(coast) == sorted([*before, 6, 99])


def test_a_refresh_finds_an_old_photo_that_joined_the_pool(coast):
    coast.add(pools=[("70", "30", 5)])
    coast.crawl(search_group="70@N00")
    coast.add(pools=[("70", "9", 6)])
    coast.crawl(refresh=True)
    assert ids(coast) == [1, 2, 3, 9, 30]


def test_the_cap_and_raising_it(scene):
    crowd(scene, [DAY * n for n in range(1, 1201)])
    assert scene.crawl(search_box=BOX, max_results=600).calls == 3
    scene.crawl(**FULL)
    scene.crawl(refresh=True)
    assert ids(scene) == list(range(1, 601))
    assert scene.status()["searches"][0]["coverage"] == "capped"
    assert scene.crawl(max_results=5000).calls <= 4
    assert ids(scene) == list(range(1, 1201))


def test_wider_dates_search_again(coast):
    coast.crawl(search_tag="rock", since=20 * DAY)
    coast.crawl(since=1)
    assert ids(coast) == list(range(2, 31, 3))


def test_a_new_search_leaves_an_unfinished_one(coast):
    coast.flickr.inject("http-500", times=1)
    coast.crawl(search_tag="sea", max_calls=1)
    assert coast.crawl(search_box=BOX).photos == 4
    assert any("--search-tag sea unfinished" in note for note in coast.notes)
    assert coast.crawl(search_tag="sea").photos == 21


def test_an_outage_is_waited_out_with_search_calls_alone(coast):
    coast.flickr.inject("code-105", times=12)
    assert coast.crawl(search_box=BOX).photos == 4
    assert {call.method for call in coast.flickr.calls} == {"photos.search"}


def test_a_pool_that_is_not_shown(coast, cli):
    printed = cli(*coast.cli("--search-group", "404@N00"), code=1).stderr
    assert "--search-group 404@N00: Flickr shows no pool" in printed


def test_owners_as_seeds(coast):
    coast.crawl(search_box=BOX, owners_as_seeds=True, hops=1, contacts_only=True)
    assert coast.hops() == {f"{n}@N00": 0 for n in (1, 2, 3, 4)} | {"7@N00": 1}
    assert ids(coast) == [1, 2, 3, 4]
    assert len(coast.column("SELECT 1 FROM contacts")) == 2

    coast.change("DELETE FROM photos WHERE id = 2")
    coast.crawl(contacts_only=False, groups=False)
    coast.crawl(**FULL)
    assert ids(coast) == [n for n in range(1, 31) if n % 5 and n != 2]
    assert coast.column("SELECT photo_id FROM search_results") == ["1", "3", "4"]


def test_owners_join_later_and_within_the_cap(coast):
    coast.crawl(search_tag="sea")
    assert not coast.hops()
    with pytest.raises(SettingsError, match="--max-results"):
        coast.crawl(max_users=3)
    coast.crawl(owners_as_seeds=True, max_users=3, groups=False)
    assert list(coast.hops().values()) == [0, 0, 0]
    assert not coast.asked("photos.search")


def test_forgotten_owners_stay_out_and_imports_stay_imports(coast, cli):
    fill(coast.db, [("3", "3@N00", 1, "mine")])
    coast.crawl(search_box=BOX, owners_as_seeds=True, hops=0, groups=False, max_calls=1)
    cli("forget", coast.db.path, "1@N00")
    coast.crawl(**FULL)
    assert "1@N00" not in "".join(coast.db.connection.iterdump())
    assert "1" not in coast.column("SELECT photo_id FROM search_results")
    assert coast.column("SELECT source FROM photos WHERE photo_id = '3'") == ["import"]
