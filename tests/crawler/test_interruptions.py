import subprocess
import sys
from pathlib import Path

import pytest

from tagfield.crawler.dispatch import IN_FLIGHT
from tagfield.crawler.work import ListWork
from tagfield.db.crawl.state import forget_crawl_state
from tagfield.db.crawl.status import crawl_status
from tagfield.db.database import Database
from tagfield.db.forgotten import mark_forgotten

SEED = "1@N00"


def before_saving(monkeypatch, act):
    answered = ListWork.answered

    def hooked(work, request, answer):
        act(request.subject)
        answered(work, request, answer)

    monkeypatch.setattr(ListWork, "answered", hooked)


def test_kills_under_faults():
    script = Path(__file__).parents[2] / "benchmarks" / "kills.py"
    options = ["--kills", "3", "--users", "25", "--fault-rate", "0.02"]
    run = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_an_interrupted_refresh_goes_on_with_its_round(village, cli, monkeypatch):
    village.crawl(seed=SEED)
    saved = []

    def interrupt(listing):
        saved.append(listing)
        if len(saved) == 13:
            raise KeyboardInterrupt

    before_saving(monkeypatch, interrupt)
    assert "same command" in cli(*village.cli("--refresh"), code=1).stderr
    assert village.status()["awaiting_refresh"] == 3
    assert village.crawl(refresh=True).calls == 3
    assert village.crawl(refresh=True).calls == 15


def test_a_full_disk(village):
    village.upload(2, range(1000, 4000), "a long line of tags to fill the disk")
    pages = village.db.value("PRAGMA page_count")
    village.db.execute(f"PRAGMA max_page_count = {pages + 12}")
    with pytest.raises(Exception, match="disk is full"):
        village.crawl(seed=SEED)
    calls = len(village.flickr.calls)
    village.db.execute("PRAGMA max_page_count = 1000000")
    calls += village.crawl().calls
    assert village.data() == village.fresh_data(seed=SEED)
    assert calls <= len(village.flickr.calls) + IN_FLIGHT


def test_status_sees_a_running_crawl(village, monkeypatch):
    seen = []
    with Database(village.db.path) as reader:
        before_saving(monkeypatch, lambda listing: seen.append(crawl_status(reader)["running"]))
        village.crawl(seed=SEED)
    assert set(seen) == {True}
    status = village.status()
    assert not status["running"]
    assert [hop["users"] for hop in status["hops"]] == [1, 2, 1, 1]


def test_status_loads_nothing_heavy():
    modules = "tagfield.db.crawl.status, tagfield.crawler.quota, tagfield.crawler.describe"
    code = f"import sys, {modules}; print({{'numpy', 'requests', 'pydantic'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("kind", ["contacts", "photos"])
def test_a_user_forgotten_while_a_reply_is_in_flight_stays_out(village, monkeypatch, kind):
    village.change("UPDATE users SET name = 'Secret Name' WHERE user_id = '2'")
    village.add(contacts=[(4, 2)])
    village.upload(2, range(1000, 1600))

    def forget(listing):
        if (listing.owner, listing.kind) == ("2@N00", kind):
            with Database(village.db.path) as other, other.writing():
                for table in ("photos", "contacts"):
                    other.execute(f"DELETE FROM {table} WHERE user_id = '2@N00'")
                other.execute("DELETE FROM contacts WHERE contact_id = '2@N00'")
                other.execute("DELETE FROM users WHERE user_id = '2@N00'")
                forget_crawl_state(other, "2@N00")
                mark_forgotten(other, "2@N00")

    before_saving(monkeypatch, forget)
    village.crawl(seed=[SEED, "4@N00", "Secret Name"])
    village.crawl(seed=["2@N00", "Secret Name"], refresh=True, full=True, grow=True)
    dump = "\n".join(village.db.connection.iterdump())
    assert "2@N00" not in dump and "Secret" not in dump and "2000100" not in dump
    assert village.column("SELECT photo_id FROM pools") == ["9000200"]
