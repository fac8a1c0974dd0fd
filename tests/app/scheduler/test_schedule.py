import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from stores import fill
from upkeep import crawl_settings, small_world, use_a_key, wait_for

from tagfield.api.status import status
from tagfield.core.errors import StoreError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db import runs
from tagfield.db.database import Database
from tagfield.scheduler import child
from tagfield.scheduler.plan import read_plan
from tagfield.scheduler.schedule import Schedule
from tagfield.simulator.server import Simulator

# Stands in for every command. Files in the store's folder tell it how to behave.
STAND_IN = """
import pathlib, signal, sys, time
command, store, config, *flags = sys.argv[1:]
job, folder = flags[-1][2:] if flags else command, pathlib.Path(store).parent
if (folder / "deaf").exists():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
with (folder / "log").open("a", buffering=1) as log:
    print("start", job, file=log)
    time.sleep(0.03)
    while (folder / f"hold-{job}").exists():
        time.sleep(0.01)
    print("end", job, file=log)
if (folder / f"fail-{job}").exists():
    sys.exit("Error: it broke\\nand here is a hint")
"""


class Clock:
    """It stands still until a test moves it."""

    def __init__(self):
        self.now, self.readings = 0, 0

    def __call__(self):
        self.readings += 1
        return self.now

    def advance(self, seconds):
        """Return once the schedule has acted on the new time, as it has by its second reading."""
        self.now += seconds
        readings = self.readings
        wait_for(lambda: self.readings >= readings + 2)


class Bench:
    """A schedule in a thread, whose jobs are stand-ins."""

    def __init__(self, db):
        self.db, self.folder = db, db.path.parent
        self.config = self.folder / "config.toml"
        self.clock, self.reporter, self.notes = Clock(), Reporter(), []
        self.reporter.note = self.notes.append
        self.touch("log")

    def touch(self, name):
        (self.folder / name).touch()

    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def history(self):
        return [(run["job"], run["outcome"]) for run in runs.recent_runs(self.db, 100)][::-1]

    @contextmanager
    def running(self, config):
        self.config.write_text(f"[schedule]\n{config}")
        with Database(self.db.path) as db:
            schedule = Schedule(db, read_plan(self.config), self.reporter, self.clock)
            thread = threading.Thread(target=schedule.run)
            thread.start()
            try:
                wait_for(lambda: status(self.db)["schedule"]["running"])
                yield
            finally:
                schedule.stop()
                thread.join()

    def miss(self, **triggers):
        """As if these jobs had fallen due a month ago, with no schedule running since."""
        due = int(time.time()) - 30 * 86_400
        runs.begin_schedule(self.db, [(job, text, due) for job, text in triggers.items()])


@pytest.fixture
def bench(db, monkeypatch):
    monkeypatch.setattr(child, "COMMAND", (sys.executable, "-S", "-c", STAND_IN))
    return Bench(db)


def test_jobs_take_turns_and_a_failure_ends_nothing(bench):
    bench.touch("fail-build")
    with bench.running('evaluate = "0.05s"\nbuild = "0.05s"\nfull-refresh = "0.05s"'):
        wait_for(lambda: bench.history().count(("evaluate", "done")) >= 2)
    log = bench.log()
    assert all(
        end == start.replace("start", "end")
        for start, end in zip(log[::2], log[1::2], strict=False)
    )
    assert bench.history().count(("build", "failed")) >= 2 and "end full" in log
    assert {run["error"] for run in runs.recent_runs(bench.db, 100)} == {"", "it broke"}


def test_downtime_is_caught_up_once_and_in_order(bench):
    config = 'evaluate = "0 0 1 1 *"\nbuild = "1h"\nrefresh = "2h"\nfull-refresh = "1d"'
    bench.miss(evaluate="0 0 1 1 *", build="1h", refresh="an older trigger")
    caught_up = [("refresh", "done"), ("build", "done"), ("evaluate", "done")]
    with bench.running(config):
        wait_for(lambda: bench.history() == caught_up)
    due = runs.scheduled_jobs(bench.db)
    bench.notes.clear()
    with bench.running(config):
        pass
    assert sum("next at" in note for note in bench.notes) == 4 and bench.history() == caught_up
    assert runs.scheduled_jobs(bench.db) == due and due[0].due > time.time()


def test_a_restart_keeps_an_intervals_phase_but_an_edit_does_not(bench):
    soon = int(time.time()) + 100
    runs.begin_schedule(bench.db, [("build", "1d", soon), ("evaluate", "1h", soon)])
    with bench.running('build = "1d"\nevaluate = "1w"'):
        pass
    build, evaluate = runs.scheduled_jobs(bench.db)
    assert build.due == soon and evaluate.due > soon + 6 * 86_400


def test_a_stopped_job_is_killed_if_need_be_and_runs_again(bench, monkeypatch):
    monkeypatch.setattr(child, "SECONDS_TO_STOP", 0.1)
    bench.miss(build="1d")
    bench.touch("hold-build")
    bench.touch("deaf")
    with bench.running('build = "1d"'):
        wait_for(bench.log)
    (bench.folder / "hold-build").unlink()
    with bench.running('build = "1d"'):
        wait_for(lambda: bench.history() == [("build", "stopped"), ("build", "done")])


def test_a_long_refresh_gives_way_and_goes_on(bench):
    bench.miss(refresh="1d", build="1d")
    bench.touch("hold-refresh")
    with bench.running('refresh = "1d"\nbuild = "1d"\nturn = "1m"'):
        wait_for(bench.log)
        bench.clock.advance(59)
        assert bench.log() == ["start refresh"]
        bench.clock.advance(1)
        wait_for(lambda: bench.log()[-2:] == ["end build", "start refresh"])
        (bench.folder / "hold-refresh").unlink()
        wait_for(lambda: bench.history() == [("refresh", "done"), ("build", "done")])
    assert runs.recent_runs(bench.db, 2)[1]["pauses"] == 1


def test_frequent_builds_do_not_starve_a_refresh(bench):
    bench.miss(refresh="1d")
    bench.touch("hold-refresh")
    bench.touch("hold-build")
    with bench.running('refresh = "1d"\nbuild = "0.05s"\nturn = "1m"'):
        wait_for(bench.log)
        bench.clock.advance(60)
        wait_for(lambda: "start build" in bench.log())
        bench.clock.advance(600)
        (bench.folder / "hold-build").unlink()
        wait_for(lambda: bench.log().count("start refresh") == 2)
        bench.clock.advance(599)
        assert bench.history() == [("refresh", "running"), ("build", "done")]
        bench.clock.advance(1)
        wait_for(lambda: bench.log().count("start build") == 2)


def test_a_long_build_is_never_cut_short(bench):
    bench.miss(build="1d", evaluate="1d")
    bench.touch("hold-build")
    with bench.running('build = "1d"\nevaluate = "1d"\nturn = "0.01s"'):
        wait_for(bench.log)
        bench.clock.advance(86_400)
        assert bench.history() == [("build", "running")]


def test_refreshes_wait_for_the_first_crawl_but_builds_do_not(bench):
    bench.touch("hold-crawl")
    jobs = 'refresh = "0.05s"\nbuild = "0.3s"\nturn = "0.01s"\n[crawl]\nseed = "1@N00"'
    with bench.running(jobs):
        while bench.log().count("end build") < 2:
            bench.clock.advance(1)
        assert "start refresh" not in bench.log()
        (bench.folder / "hold-crawl").unlink()
        wait_for(lambda: ("refresh", "done") in bench.history())
    assert bench.history()[0] == ("crawl", "done")


def test_a_first_crawl_that_failed_runs_again_at_the_next_start(bench):
    fill(bench.db, [("1", "ann", 1, "sea")])
    runs.end_run(bench.db, runs.begin_run(bench.db, "crawl"), "failed", 1, "a wrong seed", None)
    with bench.running('build = "1h"\n[crawl]\nseed = "1@N00"'):
        wait_for(lambda: ("crawl", "done") in bench.history(), seconds=10)


def test_a_history_that_cannot_be_written_ends_nothing(bench):
    bench.db.execute("CREATE TRIGGER full BEFORE INSERT ON runs BEGIN SELECT raise(FAIL, ''); END")
    with bench.running('build = "0.05s"'):
        wait_for(lambda: any("missing from the history" in note for note in bench.notes))
        bench.db.execute("DROP TRIGGER full")
        wait_for(lambda: ("build", "done") in bench.history())


def test_a_second_schedule_is_refused(bench):
    with bench.running('build = "1d"'), pytest.raises(StoreError, match="another schedule"):
        Schedule(bench.db, read_plan(bench.config), SILENT).run()


def test_the_history_is_bounded_for_each_job(db, monkeypatch):
    monkeypatch.setattr(runs, "RUNS_KEPT_PER_JOB", 3)
    for job in ["evaluate", *["build"] * 9]:
        runs.begin_run(db, job)
    assert [run["job"] for run in runs.recent_runs(db, 99)] == [*["build"] * 3, "evaluate"]
    assert [run["job"] for run in runs.recent_runs(db, 1)] == ["build", "evaluate"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "schedules no job"),
        ('[schedule]\nbiuld = "1h"', "[schedule] biuld: unknown setting"),
        ('[schedule]\nbuild = "soon"', "A trigger is a crontab line"),
        ('[schedule]\nbuild = "1h"\n[crawl]\nseed = "1@N00"\nhops = -1', "[crawl] hops = -1"),
        ('[schedule]\nbuild = "1h"\n[evaluate]\nprotocol = "best"', "[evaluate] protocol"),
        ('[schedule]\nbuild = "1h"\n[evaluate]\nmethod = "populr"', "no method 'populr'"),
    ],
)
def test_a_wrong_config_is_refused_at_once(cli, tmp_path, config, message):
    (tmp_path / "config.toml").write_text(config)
    result = cli("schedule", tmp_path / "new.db", "--config", tmp_path / "config.toml", code=2)
    assert message in result.stderr and not (tmp_path / "new.db").exists()


def test_the_examples_are_valid(cli, tmp_path):
    for name in ("nightly.toml", "hu-2012.toml"):
        (tmp_path / name).write_text(cli("schedule", "--example", name).stdout)
        plan = read_plan(tmp_path / name)
        assert plan.has_start and {"full-refresh", "build", "evaluate"} <= plan.triggers.keys()
    assert "tagfield schedule" in cli("schedule", "--example", "tagfield.service").stdout


def run_until(path, config, line_start):
    """Run the real command, and send it SIGTERM at that line."""
    path.with_name("config.toml").write_text(config)
    command = [*child.COMMAND, "schedule", path, "--config", path.with_name("config.toml")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if line.startswith(line_start))
        finally:
            process.terminate()
        assert process.wait(40) == 0
    with Database(path) as db:
        assert not status(db)["schedule"]["running"] and not status(db)["crawl"]["running"]
        return runs.recent_runs(db, 100)[::-1]


def crawl_table(simulator, **changes):
    settings = crawl_settings(simulator, **changes)
    return "\n".join(["[crawl]", *(f"{key} = {json.dumps(settings[key])}" for key in settings), ""])


def test_a_missing_key_is_reported_at_the_start(tmp_path, db, monkeypatch):
    monkeypatch.delenv("FLICKR_API_KEY", raising=False)
    (config := tmp_path / "keyless.toml").write_text('[schedule]\nrefresh = "1h"\n')
    reporter, notes = Reporter(), []
    reporter.note = notes.append
    schedule = Schedule(db, read_plan(config), reporter)
    schedule.stop()
    schedule.run()
    assert any("will fail: set FLICKR_API_KEY" in note for note in notes)


def test_a_search_is_a_first_crawl_too(bench):
    with bench.running('build = "1h"\n[crawl]\nsearch-box = "-69,44,-68,45"'):
        wait_for(lambda: ("crawl", "done") in bench.history())


def test_a_new_store_is_crawled_first(tmp_path, monkeypatch):
    use_a_key(monkeypatch)
    with Simulator(small_world(tmp_path / "world.db")) as simulator:
        config = crawl_table(simulator, refresh=True, full=True) + '[schedule]\nrefresh = "1s"'
        crawl, refresh = run_until(tmp_path / "new.db", config, "refresh: done")[:2]
    assert (crawl["job"], crawl["outcome"], refresh["outcome"]) == ("crawl", "done", "done")
    assert crawl["calls"] >= refresh["calls"] > 50


def test_a_real_crawl_pauses_yet_keeps_to_its_calls(tmp_path, db, monkeypatch):
    use_a_key(monkeypatch)
    Bench(db).miss(refresh="1d", evaluate="1d")
    with Simulator(small_world(tmp_path / "world.db")) as simulator:
        config = crawl_table(simulator, max_calls=25, calls_per_hour=36_000)
        config += '[schedule]\nrefresh = "1d"\nevaluate = "1d"\nturn = "2s"\n'
        config += '[evaluate]\nsplit = "no-such-split"'
        crawl, evaluate, refresh = run_until(db.path, config, "refresh: started")
    assert (crawl["outcome"], crawl["pauses"], crawl["calls"]) == ("done", 1, 25)
    assert evaluate["outcome"] == "failed" and "no-such-split" in evaluate["error"]
    assert refresh["outcome"] == "stopped"
