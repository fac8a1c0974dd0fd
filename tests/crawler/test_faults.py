import logging
import threading
import time
from contextlib import closing
from itertools import pairwise

import pytest

from tagfield.crawler import client, dispatch, health
from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.describe import describe
from tagfield.crawler.quota import ledger_name, ledger_path
from tagfield.crawler.replies import GARBLED, PUBLIC_PHOTOS, Page
from tagfield.crawler.sources.paging import PageCursor
from tagfield.db.crawl.rows import Item
from tagfield.simulator.faults import PASSING, PASSING_IN_PAGES

SEED = "1@N00"
ALONE = {"seed": SEED, "hops": 0, "groups": False}


def test_each_passing_fault_is_retried(village, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 0.3)
    village.crawl(**ALONE)
    for number, fault in enumerate(
        [*PASSING, "stall", "throttled", *PASSING_IN_PAGES, "http-403", "oversized"], start=1
    ):
        village.upload(1, [1000 + number])
        village.flickr.inject(fault, times=1)
        assert village.crawl(refresh=True).photos == 3 + number
        assert village.flickr.calls[0].fault == fault


def test_a_reply_that_never_ends_is_given_up(village, monkeypatch):
    monkeypatch.setattr(dispatch, "DEADLINE", 0.2)
    village.flickr.inject("stall", times=1)
    assert village.crawl(**ALONE).photos == 3


def test_retries_back_off(village):
    village.flickr.inject("http-502", times=4, owner=SEED)
    village.crawl(**ALONE)
    times = [call.time for call in village.flickr.calls if call.owner == SEED]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert all(gap >= least for gap, least in zip(gaps, [0.01, 0.02, 0.04, 0.08], strict=True))


@pytest.mark.parametrize("method", ["contacts.getPublicList", "people.getPublicGroups"])
def test_a_request_that_keeps_failing_is_set_aside_until_the_next_run(village, cli, method):
    village.flickr.inject("http-504", method=method, owner="2@N00")
    assert "set aside 1 failing request" in cli(*village.cli("--seed", SEED), code=1).stderr
    status = village.status()
    assert (status["failed"], status["pending"]) == (1, 0)
    assert describe(status, 0)[-1].endswith("list of 2@N00: HTTP 504")
    cli(*village.cli(), code=1)  # now it is the only request
    village.flickr.heal()
    cli(*village.cli())
    assert village.data() == village.fresh_data(seed=SEED)


def test_hops_are_put_right_when_a_list_that_was_set_aside_arrives(scene):
    scene.add(contacts=[(1, 2), (1, 3), (2, 5), (3, 4), (4, 5), (5, 6)])
    scene.flickr.inject("login-needed", method="contacts.getPublicList", owner="2@N00")
    scene.crawl(seed=SEED)
    assert scene.hops()["5@N00"] == 3
    assert scene.asked("getPublicList").count(("2@N00", 1)) == 1  # a fixed failure gets no retry
    scene.flickr.heal()
    scene.crawl()
    assert scene.data() == scene.fresh_data(seed=SEED)


@pytest.mark.parametrize("method", [None, "people.getPublicPhotos"])
def test_an_outage_is_waited_out_and_spares_the_frontier(scene, method):
    scene.add(contacts=[(1, contact) for contact in range(2, 80)])
    scene.crawl(seed=SEED, hops=1, groups=False, max_calls=10)
    scene.flickr.inject("code-201", method=method)
    threading.Timer(1, scene.flickr.heal).start()  # thrice what sets a lone request aside
    summary = scene.crawl()
    assert (summary.finished, summary.set_aside) == (True, 0)
    failed = [call for call in scene.flickr.calls if call.fault]
    assert len({call.owner for call in failed}) < 20
    assert len(failed) < 60
    assert any("not answering" in note for note in scene.notes)


def test_an_outage_of_one_method_is_waited_out_too(scene):
    scene.add(contacts=[(1, contact) for contact in range(2, 80)])
    scene.crawl(seed=SEED, hops=1, groups=False)
    scene.flickr.inject("code-105", method="people.getPublicGroups")
    threading.Timer(1.5, scene.flickr.heal).start()
    summary = scene.crawl(groups=True)
    assert summary.finished and summary.set_aside < health.METHOD_OUTAGE_REQUESTS
    assert len({call.owner for call in scene.flickr.calls if call.fault}) < 40


@pytest.mark.parametrize(
    ("method", "users"),
    [("people.getPublicGroups", 60), ("people.getPublicPhotos", 60), ("people.getPublicPhotos", 3)],
)
def test_a_method_that_is_broken_for_good_is_left_for_the_next_run(
    scene, cli, monkeypatch, method, users
):
    monkeypatch.setattr(health, "MIN_PATIENCE", 0.1)
    scene.add(contacts=[(1, contact) for contact in range(2, users + 1)])
    scene.flickr.inject("http-500", method=method)
    printed = cli(*scene.cli("--seed", SEED, "--hops=1"), code=1).stderr
    assert f"{method} has failed for" in printed and f"set aside {users} failing" in printed
    assert scene.status()["pending"] == 0 and len(set(scene.asked(method))) < 40
    scene.flickr.heal()
    scene.crawl()
    assert scene.data() == scene.fresh_data(seed=SEED, hops=1)


def test_no_method_is_given_up_while_all_fail(village, monkeypatch):
    monkeypatch.setattr(health, "MIN_PATIENCE", 0.05)
    village.flickr.inject("http-502")
    threading.Timer(0.5, village.flickr.heal).start()
    assert village.crawl(seed=SEED).set_aside == 0


def test_many_bad_lists_in_a_row_are_no_outage(scene):
    scene.add(contacts=[(1, contact) for contact in range(2, 26)])
    for contact in range(2, 26):
        scene.flickr.inject("http-504", owner=f"{contact}@N00")
    assert scene.crawl(seed=SEED, hops=1, groups=False).set_aside == 24


@pytest.mark.parametrize("fault", ["throttled-seconds", "throttled-date"])
def test_a_429_pauses_everything(village, fault):
    village.flickr.inject(fault, times=1, owner="2@N00")
    village.crawl(seed=SEED, groups=False, calls_per_hour=72_000)
    calls = list(village.flickr.calls)
    throttled = next(call.time for call in calls if call.fault)
    assert not [call for call in calls if 0.3 < call.time - throttled < 0.95]
    assert calls[-1].time - throttled > 0.95


@pytest.mark.parametrize("fault", ["invalid-key", "expired-key", "bad-signature", "ssl-required"])
def test_a_bad_key_stops_at_once(village, fault):
    village.flickr.inject(fault)
    with pytest.raises(CrawlError, match="check"):
        village.crawl(seed=SEED)
    assert len(village.flickr.calls) <= 2
    assert village.status()["failed"] == 0


@pytest.mark.parametrize("fault", ["http-403", "http-401", "bad-signature"])
@pytest.mark.parametrize("good_calls", [0, 3])
def test_a_lasting_denial_ends_the_run(village, cli, fault, good_calls):
    village.flickr.inject("untidy", times=good_calls)
    village.flickr.inject(fault)
    printed = cli(*village.cli("--seed", SEED), code=1).stderr
    assert "check FLICKR_API_KEY" in printed
    assert village.status()["failed"] == 0


@pytest.mark.parametrize("fault", ["http-403", "http-401", "bad-signature"])
def test_a_passing_denial_is_retried(village, fault):
    village.flickr.inject(fault, times=2, owner="4@N00")
    assert village.crawl(seed=SEED, groups=False).photos == 15


def test_an_oversized_reply_is_not_read(village):
    village.flickr.inject("oversized", times=1)
    with closing(client.Client(village.flickr.url, village.credentials)) as flickr:
        assert flickr.call(PUBLIC_PHOTOS, {"user_id": SEED}).cause == GARBLED
        assert len(flickr.call(PUBLIC_PHOTOS, {"user_id": SEED}).items) == 3


def test_a_wrong_endpoint_is_named(village):
    with pytest.raises(CrawlError, match="HTTP 404; give --api-url"):
        village.crawl(seed=SEED, api_url=village.flickr.url + "wrong")


def test_the_key_is_nowhere(village, cli, caplog, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [None, *logging.root.manager.loggerDict]:
        if name is None or "oauth" in name or "flickr" in name:
            caplog.set_level(logging.DEBUG, name)
    village.flickr.inject("http-500", times=1)
    village.flickr.inject("reset", times=1)
    village.flickr.inject("bad-signature", owner="4@N00")
    output = cli(*village.cli("--seed", SEED), code=1).output
    key, secret = village.credentials.key, village.credentials.secret
    files = [*tmp_path.glob("store.db*"), *ledger_path(ledger_name(key)).parent.iterdir()]
    village.db.close()
    written = b"".join(path.read_bytes() for path in files if path.exists()).decode("latin-1")
    assert "POST /services/rest/" in caplog.text
    for text in (output, caplog.text, written, str(files), repr(village.credentials)):
        assert key not in text and secret not in text
    assert village.flickr.calls[0].key == key
    assert not (tmp_path / ".flickr").exists()


@pytest.mark.parametrize(
    ("fault", "photos", "calls", "state"),
    [
        ("repeats", 500, 4, "capped"),
        ("wrong-page", 500, 4, "capped"),
        ("too-many-pages", 600, 3, "complete"),
        ("blank-page", 0, 5, "capped"),
        ("untidy", 600, 2, "complete"),
        ("private-photos", 600, 2, "complete"),
    ],
)
def test_paging_ends(scene, fault, photos, calls, state):
    scene.upload(1, range(1, 601))
    scene.flickr.inject(fault)
    summary = scene.crawl(**ALONE)
    assert (summary.photos, summary.calls, summary.finished) == (photos, calls, True)
    assert scene.column("SELECT photos_state FROM users") == [state]
    assert set(scene.column("SELECT tags || title FROM photos")) <= {"sea"}


@pytest.mark.parametrize(("total", "is_last"), [(3, False), (2, True), (None, True)])
def test_too_low_a_count_of_pages_hides_nothing(total, is_last):
    page = Page([Item("1"), Item("2")], number=1, pages=1, total=total)
    assert PageCursor().judge(page, 2, new=2, repeats=0).is_last == is_last


def test_a_list_that_grows_for_ever_ends(village):
    village.flickr.inject("endless")
    assert village.crawl(**ALONE).calls < 20
    assert village.status()["cut_short"]["photos"] == 1


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM photos WHERE uploaded > 1190",
        "DELETE FROM photos WHERE uploaded > 500",
        "INSERT INTO photos (photo_id, user_id, uploaded)"
        " SELECT '5' || photo_id, user_id, 5000 FROM photos LIMIT 600",
    ],
)
def test_a_list_that_shifts_between_pages_loses_nothing(scene, change):
    scene.upload(1, range(1, 1201))
    scene.crawl(**ALONE, max_calls=1)
    scene.change(change)
    scene.crawl()
    wanted = scene.source.execute("SELECT uploaded FROM photos WHERE uploaded < 5000")
    assert {time for (time,) in wanted} <= set(scene.times())


def test_slow_replies_overlap_and_calls_stay_evenly_paced(scene):
    scene.add(contacts=[(1, contact) for contact in range(2, 22)])
    scene.crawl(seed=SEED, hops=1, groups=False, max_calls=2)
    scene.flickr.latency = 0.15
    began = time.monotonic()
    scene.crawl(calls_per_hour=72_000)
    times = [call.time for call in scene.flickr.calls]
    assert times[-1] - began > 0.05 * (len(times) - 1)
    assert any(later - earlier < 0.15 for earlier, later in pairwise(times))
