import networkx as nx
import pytest

from tagfield.core.errors import SettingsError
from tagfield.crawler import frontier
from tagfield.crawler.describe import describe

SEED = "1@N00"


@pytest.fixture
def town(scene):
    scene.add(contacts=nx.gnm_random_graph(30, 120, 1, directed=True).edges)
    for user in range(30):
        scene.upload(user, [100, 200])
    return scene


@pytest.mark.parametrize(
    ("first", "more"),
    [
        ({"hops": 1}, {"hops": 3}),
        ({"hops": 1, "last_hop_edges": True}, {"hops": 2}),
        ({"hops": 2}, {"seed": [SEED, "7@N00"]}),
        ({"max_users": 7}, {"max_users": 15}),
        ({"max_contacts": 1}, {"max_contacts": 2}),
        ({"hops": 1}, {"groups": True}),
    ],
)
def test_extending_fetches_nothing_again(town, first, more):
    first = {"seed": SEED, "groups": False} | first
    calls = town.crawl(**first).calls
    more_calls = town.crawl(**more).calls
    assert town.data() == town.fresh_data(**first | more)
    assert more_calls == len(town.flickr.calls) - calls > 0


def test_max_users_is_exact_whatever_the_timing(town):
    town.flickr.fault_rate = 0.2
    town.crawl(seed=SEED, max_users=12)
    town.flickr.fault_rate = 0
    assert len(town.column("SELECT id FROM users")) == 12
    assert "capped" in town.column("SELECT contacts_state FROM users")
    assert town.status()["has_outside_contacts"]
    assert town.data() == town.fresh_data(seed=SEED, max_users=12)


@pytest.mark.parametrize("caps", [{}, {"max_users": 17}, {"max_contacts": 2}])
def test_admitting_in_batches_admits_the_same_users(town, monkeypatch, caps):
    monkeypatch.setattr(frontier, "NEGLIGIBLE", -60)  # so it is put off for as long as it can be
    town.crawl(seed=SEED, groups=False, **caps)
    monkeypatch.setattr(frontier, "NEGLIGIBLE", 60)
    monkeypatch.setattr(frontier, "BATCH_SIZE", 0)
    assert town.data() == town.fresh_data(seed=SEED, groups=False, **caps)


def test_the_sample_of_contacts_is_seeded(scene):
    scene.add(contacts=[(1, contact) for contact in range(2, 100)])
    first, again, other = (
        scene.fresh_data(seed=SEED, hops=1, groups=False, max_contacts=3, random_seed=seed)
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(first["contacts"]) == 3


def test_max_calls_stops_with_usable_data_and_goes_on(village):
    summary = village.crawl(seed=SEED, max_calls=4)
    assert (summary.finished, len(village.flickr.calls)) == (False, 4)
    assert summary.photos and summary.contacts
    status = village.status()
    assert status["left"]["calls"] >= status["pending"] > 0
    calls = 4
    while not summary.finished:
        summary = village.crawl(max_calls=2)
        calls += summary.calls
    assert village.data() == village.fresh_data(seed=SEED)
    assert calls == len(village.flickr.calls)


def test_fewer_hops_drop_pending_work_and_keep_the_data(village):
    village.crawl(seed=SEED, groups=False, max_calls=6)
    assert village.crawl(hops=1).calls == 0
    village.crawl(hops=3)
    assert village.data() == village.fresh_data(seed=SEED, groups=False)


def test_a_cap_added_later_ends_the_work_past_it(town):
    town.crawl(seed=SEED, max_calls=18)
    assert len(town.hops()) > 12
    town.crawl(max_users=12)
    assert town.status()["projected_users"] == 12
    assert town.data()["photos"] == town.fresh_data(seed=SEED, max_users=12)["photos"]
    town.crawl(max_users=25)
    assert town.data() == town.fresh_data(seed=SEED, max_users=25)


def test_the_projection_waits_for_a_sample_of_the_first_hop(scene, monkeypatch):
    scene.add(contacts=[(1, contact) for contact in range(2, 32)])
    scene.add(contacts=[(contact, contact + 100) for contact in range(2, 32)])
    scene.crawl(seed=SEED, hops=2, groups=False, max_calls=4)
    assert "Projected: at least 31 users" in scene.notes[0]
    assert "Time left: at least" in "".join(describe(scene.status(), 0))
    scene.crawl(max_calls=44)
    assert scene.status()["projected_users"] == 61 > len(scene.hops())
    assert "Time left: about" in "".join(describe(scene.status(), 0))
    monkeypatch.setattr(frontier.Frontier, "advance", lambda *_: False)  # admission is put off
    scene.crawl(max_calls=10)
    assert scene.status()["projected_users"] == 61 and scene.status()["awaiting_admission"]


def test_the_photo_cap_and_raising_it(scene):
    scene.upload(1, range(1, 1301))
    for cap, pages, state in [
        (500, [1], "capped"),
        (700, [2], "capped"),
        (2000, [2, 3], "complete"),
    ]:
        scene.crawl(seed=SEED, hops=0, groups=False, max_photos=cap)
        assert scene.asked() == [(SEED, page) for page in pages]
        assert scene.times() == list(range(1, 1301))[-cap:]
        assert scene.column("SELECT photos_state FROM users") == [state]
        assert scene.status()["capped"]["photos"] == (state == "capped")


def test_the_pool_cap_and_paging_back_to_a_date(scene):
    scene.upload(9, range(1, 1801))
    pool = [("70", f"9{n:06}", 10_000 - n) for n in range(1, 1801)]
    scene.add(memberships=[("1", "70")], pools=pool)
    for settings, page, count in [({}, 1, 500), ({"pools_since": 9100}, 2, 1000)]:
        scene.crawl(seed=SEED, hops=0, **settings)
        assert scene.asked("pools.getPhotos") == [("70@N00", page)]
        assert scene.times() == list(range(1, count + 1))
        assert scene.column("SELECT pool_state FROM groups") == ["capped"]


def test_dates_are_remembered_and_can_widen(village):
    village.crawl(seed=SEED, since=250)
    village.crawl(refresh=True, full=True)
    assert set(village.times()) == {300}
    village.crawl(since=150)
    assert village.data() == village.fresh_data(seed=SEED, since=150)


@pytest.mark.parametrize("until", [2010, 1262304000000000])
def test_a_number_that_is_no_date_is_refused(village, cli, tmp_path, until):
    (config := tmp_path / "crawl.toml").write_text(f"[crawl]\nuntil = {until}")
    printed = cli(*village.cli("--seed", SEED, "--config", config), code=2).stderr
    assert "write a date as 2010-01-31" in printed and not village.flickr.calls


def test_edges_among_the_last_hop(village):
    village.crawl(seed=SEED, hops=1, groups=False, last_hop_edges=True)
    assert len(village.column("SELECT id FROM users")) == 3
    assert village.column("SELECT user_id || '>' || contact_id FROM contacts")[2:] == [
        "2@N00>3@N00",
        "3@N00>1@N00",
    ]


def test_completing_the_test_users_of_a_split(village):
    village.crawl(seed=SEED, hops=1, groups=False, max_users=3)
    with pytest.raises(SettingsError, match="no split 'mine'"):
        village.crawl(complete_split="mine")
    village.test_photo("2000300", "2@N00")
    village.crawl(complete_split="mine", max_calls=1)
    village.crawl()
    assert village.asked() == [("4@N00", 1)]
    assert village.column("SELECT contacts_state FROM users WHERE user_id = '2@N00'") == [
        "complete"
    ]
    assert len(village.column("SELECT id FROM photos WHERE user_id = '4@N00'")) == 3
