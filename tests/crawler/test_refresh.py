import time
from types import SimpleNamespace

import pytest
from stores import fill

from tagfield.crawler.describe import describe
from tagfield.db.tallies import revisions

SEED = "1@N00"
ALONE = {"seed": SEED, "hops": 0, "groups": False}
FULL = {"refresh": True, "full": True}


@pytest.mark.parametrize("depth", [{"refresh": True}, FULL])
def test_an_unchanged_round_changes_nothing_and_is_as_long_as_status_says(village, depth):
    village.upload(1, range(1000, 1600))
    village.crawl(seed=SEED)
    before = village.data(), revisions(village.db)
    length = village.status()["full_refresh_round" if "full" in depth else "refresh_round"]
    assert village.crawl(**depth).calls == length["calls"] == 15 + ("full" in depth)
    assert (village.data(), revisions(village.db)) == before


def test_a_refresh_catches_up(village):
    village.crawl(seed=SEED)
    village.upload(2, range(1000, 1700))
    village.add(contacts=[(2, 1)], memberships=[("3", "71")], pools=[("71", "9000100", 600)])
    village.change("UPDATE photos SET tags = 'later' WHERE photo_id = '3000300'")
    village.change("DELETE FROM photos WHERE photo_id = '1000200'")
    village.change("DELETE FROM contacts WHERE user_id = '3'")
    village.add(contacts=[(3, 2)])
    village.change("DELETE FROM memberships WHERE (user_id, group_id) = ('2', '70')")
    village.change("DELETE FROM pools WHERE photo_id = '9000200'")
    assert village.crawl(refresh=True).removed == 4
    assert village.data() == village.fresh_data(seed=SEED)


def test_only_a_full_refresh_reaches_old_photos(scene):
    scene.upload(1, range(1, 1201))
    scene.crawl(**ALONE)
    scene.change("UPDATE photos SET tags = 'edited' WHERE uploaded = 5")
    scene.change("DELETE FROM photos WHERE uploaded IN (6, 1100)")
    assert scene.crawl(refresh=True).calls == 2
    assert set(range(1, 1201)) - set(scene.times()) == {1100}
    assert scene.crawl(**FULL).calls == 6
    assert scene.data() == scene.fresh_data(**ALONE)


def test_ties_at_the_edge_of_a_page_are_not_removed(scene):
    scene.add(photos=[(str(n), "1", 100, "sea") for n in range(700)])
    scene.upload(1, [200])
    scene.crawl(**ALONE)
    summary = scene.crawl(refresh=True)
    assert (summary.calls, summary.photos) == (1, 701)


@pytest.mark.parametrize("depth", [{"refresh": True}, FULL])
def test_a_capped_list_keeps_its_old_photos_and_leaves_no_gap(scene, depth):
    scene.upload(1, range(1, 301))
    scene.crawl(**ALONE, max_photos=100)
    scene.upload(1, range(301, 901))
    assert scene.crawl(**depth).calls == 2
    assert scene.times() == list(range(201, 901))
    assert scene.column("SELECT photos_state FROM users") == ["capped"]


def test_a_full_refresh_of_a_capped_pool_takes_one_call(scene):
    scene.upload(9, range(1, 701))
    scene.add(memberships=[("1", "70")], pools=[("70", f"9{n:06}", n) for n in range(1, 701)])
    scene.crawl(seed=SEED, hops=0)
    assert scene.crawl(**FULL).photos == 500
    assert scene.asked("pools.getPhotos") == [("70@N00", 1)]


def test_deleted_users_lose_their_rows_and_can_come_back(village):
    village.crawl(seed=SEED)
    before = village.data()
    village.change("UPDATE users SET gone = 1 WHERE user_id = '2'")
    summary = village.crawl(**FULL)
    assert summary.held == 0 and summary.removed >= 7  # 3 photos, 2 contacts, 2 memberships
    for table in ("photos", "contacts", "memberships"):
        assert not village.column(f"SELECT 1 FROM {table} WHERE user_id = '2@N00'")
    assert village.column("SELECT photo_id FROM pools") == ["9000200"]
    assert village.column("SELECT user_id FROM contacts WHERE contact_id = '2@N00'") == [SEED]
    village.change("UPDATE users SET gone = 0")
    village.crawl(**FULL)
    assert village.data() == before


@pytest.mark.parametrize(
    "faults",
    [
        ["missing-item"],
        ["empty"],
        ["not-found"],
        ["empty", "missing-item"],
        ["missing-item", "empty"],
    ],
)
def test_one_listing_removes_nothing(village, faults):
    village.crawl(seed=SEED)
    before = village.data()
    for method, owner in {(call.method, call.owner) for call in village.flickr.calls}:
        for fault in faults:
            village.flickr.inject(fault, times=1, method=method, owner=owner)
    assert village.crawl(**FULL).removed == 0
    assert village.data() == before


def test_a_listing_that_falls_short_of_its_total_vouches_only_for_what_it_showed(scene):
    scene.upload(1, range(1, 11))
    scene.add(contacts=[(1, 2), (1, 3)])
    scene.crawl(seed=SEED, hops=1, groups=False)
    scene.flickr.inject("half-page")
    assert scene.crawl(**FULL).removed == 0


def test_a_list_that_is_suddenly_empty_is_held(village):
    village.crawl(seed=SEED)
    before = village.data()
    village.flickr.inject("empty", owner="2@N00")
    assert village.crawl(**FULL).held == 3
    assert village.data() == before
    assert "the photo list of 2@N00" in "".join(describe(village.status(), 0))
    assert any(note.startswith("Held") for note in village.notes)
    village.flickr.heal()
    assert village.crawl().held == 0
    assert village.data() == before
    village.flickr.inject("empty", owner="2@N00")
    assert village.crawl(**FULL, accept_empty=True).removed == 7


@pytest.mark.parametrize("again", [{}, {"refresh": True}, FULL])
def test_photos_that_all_became_private_go_on_the_next_run(village, again):
    village.crawl(seed=SEED, groups=False)
    village.change("DELETE FROM photos WHERE user_id = '2'")
    assert village.crawl(refresh=True).photos == 15
    summary = village.crawl(**again)
    assert (summary.photos, summary.removed, summary.held) == (12, 3, 0)


def test_a_photo_that_is_withdrawn_leaves_its_split(village):
    village.crawl(**ALONE)
    village.test_photo("1000300", SEED)
    village.change("DELETE FROM photos WHERE photo_id = '1000300'")
    village.crawl(**FULL)
    assert "1000300" not in "".join(village.db.connection.iterdump())


@pytest.mark.parametrize("depth", [{"refresh": True}, FULL])
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_refresh_does_not_depend_on_the_clock(village, monkeypatch, depth, is_interrupted):
    real_time = time.time
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: real_time() + 10 * 86400)
        village.crawl(seed=SEED)
        if is_interrupted:
            ahead.setattr("tagfield.crawler.run._end_round", lambda db, mode: None)
            village.crawl(**depth, max_calls=3)
    village.upload(2, [400])
    assert village.crawl(**depth).calls == 15
    assert 400 in village.times()


def test_a_round_ends_although_the_clock_is_set_back_during_it(village, monkeypatch):
    village.crawl(seed=SEED)
    monkeypatch.setattr("tagfield.db.crawl.lists.time", SimpleNamespace(time=lambda: 1000.0))
    assert village.crawl(**FULL, max_calls=50).calls == 15


def test_imported_rows_are_never_removed(village):
    imported = [("7", SEED, 250, "mine"), ("1000300", SEED, 300, "sea")]
    fill(village.db, imported, [(SEED, "friend")], [(SEED, "club")], [("70@N00", "7", 450)])
    village.crawl(seed=SEED)
    village.change("DELETE FROM photos WHERE photo_id = '1000300'")
    village.crawl(**FULL)
    village.change("UPDATE users SET gone = 1 WHERE user_id = '1'")
    village.crawl(**FULL)
    for table, count in {"photos": 2, "contacts": 1, "memberships": 1, "pools": 1}.items():
        assert len(village.column(f"SELECT 1 FROM {table} WHERE source = 'import'")) == count
    assert "friend" not in village.hops()


def test_the_users_stay_fixed_unless_asked_to_grow(village):
    village.crawl(seed=SEED, groups=False)
    village.add(contacts=[(1, 9)])
    village.crawl(**FULL)
    village.crawl(seed=SEED)
    assert len(village.column("SELECT id FROM users")) == 5
    village.add(contacts=[(1, 5)])
    village.crawl(refresh=True, grow=True)
    assert village.data() == village.fresh_data(seed=SEED, groups=False)


def test_short_refreshes_take_the_stalest_first(village):
    village.crawl(seed=SEED)
    asked = []
    for _ in range(3):
        village.crawl(refresh=True, max_calls=5)
        asked += [(call.method, call.owner) for call in village.flickr.calls]
    assert len(set(asked)) == len(asked) == 15
