"""What a user withdrew is in no byte of any file beside the store, or in the temporary folder."""

import shutil
import struct
import tempfile

import pytest
from stores import fill
from upkeep import crawl_settings, files_with, small_world, use_a_key

import tagfield
from tagfield.db.database import Database
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import FIRST_USER

USER, PHOTO, LATITUDE = "77777777@N07", "7654321987", 12.345678
OF_THE_PHOTO = (PHOTO, "onlyonthisphoto", "A private title", "A private description")
OF_THE_USER = (USER, "Zoë Leaving", "hersonly", *OF_THE_PHOTO)
PLACE = struct.pack(">d", LATITUDE), struct.pack("<f", LATITUDE)  # in SQLite, and in an array


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A built and evaluated crawl. The photo is in a search, a pool and a split."""
    folder = tmp_path_factory.mktemp("prepared")
    with Database(small_world(folder / "world.db")) as world:
        photos = [(f"88{n}", USER, 1_200_000_000 + n, "hersonly sea sky sun") for n in range(30)]
        photos.append((PHOTO, USER, 1_300_000_000, "onlyonthisphoto sea sky sun"))
        group = world.value("SELECT group_id FROM groups")
        fill(world, photos, [], [(USER, group)], [(group, PHOTO, 1_300_000_000)])
        world.execute("UPDATE users SET name = ? WHERE user_id = ?", (OF_THE_USER[1], USER))
        world.execute(
            "UPDATE photos SET title = ?, description = ?, latitude = ?, longitude = 1,"
            " accuracy = 16 WHERE photo_id = ?",
            (*OF_THE_PHOTO[2:], LATITUDE, PHOTO),
        )
    (folder / "ours").mkdir()
    with pytest.MonkeyPatch.context() as patch, Simulator(folder / "world.db") as flickr:
        use_a_key(patch)
        patch.setenv("XDG_STATE_HOME", str(folder / "ours"))
        with tagfield.open(folder / "ours" / "store.db", create=True) as store:
            store.crawl(**crawl_settings(flickr, hops=1, search_tag="sea"))
            with Database(folder / "world.db") as world:
                fill(world, [], [(FIRST_USER, USER)])
            store.crawl(**crawl_settings(flickr, refresh=True, grow=True))
            store.build()
            store.evaluate(protocol="latest", method=["hu", "rste"])
            store.recommend(user=USER, method="rste")
            for table in ("search_results", "pools", "split_queries"):
                assert store.db.value(f"SELECT 1 FROM {table} WHERE photo_id = ?", (PHOTO,))
            assert store.db.value("SELECT contact_id FROM contact_changes") == USER
    return folder


@pytest.fixture
def store(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    use_a_key(monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "ours"))
    store = tagfield.open(tmp_path / "ours" / "store.db")
    store.snapshot(tmp_path / "killed.db")
    (draft := tmp_path / "ours" / ".export-0killed0").mkdir()
    for leftover in (draft / "photos.csv", tmp_path / "ours" / ".killed.db.store.db.partial"):
        shutil.copy(tmp_path / "killed.db", leftover)
    return store


@pytest.fixture
def refresh_after(store, tmp_path):
    def change_and_refresh(*statements):
        with Database(tmp_path / "world.db") as world:
            for statement in statements:
                world.execute(f"{statement} WHERE photo_id = ?", (PHOTO,))
        with Simulator(tmp_path / "world.db") as flickr:
            store.crawl(**crawl_settings(flickr, refresh=True, full=True))

    return change_and_refresh


def check_erasure(store, traces, withdraw):
    folder = store.db.path.parent
    assert len(files_with(folder, traces)) > 3 and store.recommend(user=FIRST_USER)
    withdraw()
    assert store.status()["build"]["current"]
    for method in ("learned", "hu", "rste"):
        assert store.recommend(user=FIRST_USER, method=method)
    assert files_with(folder, traces) == []
    queries = "SELECT number FROM split_queries WHERE split = 'latest-1'"
    assert set(store.db.execute("SELECT number FROM query_scores")) == set(
        store.db.execute(queries)
    )


def test_a_forgotten_user(store):
    check_erasure(store, OF_THE_USER + PLACE, lambda: store.forget(USER))


def test_a_photo_that_is_no_longer_public(store, refresh_after):
    check_erasure(
        store,
        OF_THE_PHOTO + PLACE,
        lambda: refresh_after("DELETE FROM pools", "DELETE FROM photos"),
    )


def test_a_place_that_is_no_longer_public(store, refresh_after):
    hide = "UPDATE photos SET latitude = NULL, longitude = NULL, accuracy = NULL"
    check_erasure(store, PLACE, lambda: refresh_after(hide))
