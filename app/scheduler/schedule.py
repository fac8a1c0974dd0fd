"""Running a store's jobs on their triggers, one at a time.

APScheduler's thread only puts jobs in a queue. The caller's thread runs each as a child process.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from tagfield.api.status import SCHEDULING
from tagfield.config.schedule import CRAWLS, JOBS
from tagfield.core.reporter import Reporter
from tagfield.core.wording import duration, utc
from tagfield.crawler.credentials import CrawlError, credentials_from_environment
from tagfield.crawler.quota import ledger_name, ledger_path
from tagfield.db import runs
from tagfield.db.crawl.ledger import calls_ever
from tagfield.db.crawl.state import crawl_state
from tagfield.db.database import Database
from tagfield.db.liveness import liveness_lock
from tagfield.db.tallies import row_counts
from tagfield.scheduler.child import Child
from tagfield.scheduler.plan import Plan

POLL_SECONDS = 0.1
# A pause loses the calls in flight, so two long crawls swap less often.
TURNS_BETWEEN_CRAWLS = 10
# The job, not the [crawl] table, says whether a crawl is a refresh.
PLAIN_CRAWL = {"TAGFIELD_REFRESH": "0", "TAGFIELD_FULL": "0"}


class Schedule:
    def __init__(
        self,
        db: Database,
        plan: Plan,
        reporter: Reporter,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`clock` gives the seconds by which jobs are timed."""
        self._db, self._plan, self._reporter, self._clock = db, plan, reporter, clock
        self._stopping = False
        self._crawl_waited = 0.0  # seconds for which other jobs have kept a crawl waiting
        # An ordered set. A job stays in it while it runs, so its trigger then adds nothing.
        self._queue: dict[str, None] = {}
        self._scheduler = BackgroundScheduler(
            executors={"default": DebugExecutor()},  # calls at once, and so keeps the order
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=UTC,
        )

    def stop(self) -> None:
        """End `run`. It is safe in a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        with self._db.only_one("schedule"), liveness_lock(self._db, SCHEDULING):
            self._add_jobs()
            self._warn_without_key()
            self._scheduler.start()
            try:
                while not self._stopping:
                    if waiting := self._waiting():
                        self._run_next(waiting[0])
                    else:
                        time.sleep(POLL_SECONDS)
            finally:
                self._scheduler.shutdown()
        self._reporter.note("The schedule has stopped.")

    def _add_jobs(self) -> None:
        """A job whose time passed while no schedule ran is queued, once."""
        now = datetime.now(UTC)
        before = {entry.job: entry for entry in runs.scheduled_jobs(self._db)}
        if self._needs_first_crawl():
            self._queue["crawl"] = None
        entries = []
        for job, trigger in self._plan.triggers.items():
            text = self._plan.settings.triggers[job]
            due = upcoming = trigger.get_next_fire_time(None, now)
            if job in before:
                due = datetime.fromtimestamp(before[job].due, UTC)
                if due <= now:
                    self._queue[job] = None
                else:  # an interval keeps its phase, unless the trigger was edited
                    due = upcoming = min(due, upcoming) if before[job].trigger == text else upcoming
            self._scheduler.add_job(
                self._queue.setdefault, trigger, [job], id=_job_id(job), next_run_time=upcoming
            )
            entries.append(runs.ScheduledJob(job, text, int(due.timestamp())))
            when = "catching up now" if due <= now else f"next at {utc(due.timestamp())}"
            self._reporter.note(f"{job}: {text}, {when}")
        # Waits do not count the time a laptop sleeps, so look at the wall clock every minute.
        self._scheduler.add_job(lambda: None, "interval", minutes=1)
        runs.begin_schedule(self._db, entries)

    def _warn_without_key(self) -> None:
        """Say so now, not at the first refresh. Builds and evaluations can still run."""
        if self._plan.triggers.keys() & CRAWLS:
            try:
                credentials_from_environment()
            except CrawlError as error:
                self._reporter.note(f"Every crawl and refresh will fail: {error}")

    def _needs_first_crawl(self) -> bool:
        if not self._plan.has_start:
            return False
        is_wanted = self._plan.triggers.keys() & CRAWLS or not row_counts(self._db)["users"]
        is_unfinished = runs.last_outcome(self._db, "crawl") not in (None, "done")
        return is_unfinished or bool(is_wanted and "scope" not in crawl_state(self._db))

    def _waiting(self) -> list[str]:
        """A refresh would begin with what the crawl has left, so it waits for the crawl."""
        queue = list(self._queue)
        return [job for job in queue if job == "crawl" or job not in CRAWLS or "crawl" not in queue]

    def _run_next(self, job: str) -> None:
        outcome, started = "failed", self._clock()
        try:
            outcome = self._run_and_record(job)
        except (sqlite3.Error, OSError) as error:  # a full disk may have room again next time
            self._reporter.note(f"{job}: failed, and is missing from the history: {error}")
        del self._queue[job]
        if job not in CRAWLS and CRAWLS.intersection(self._waiting()):
            self._crawl_waited += self._clock() - started
        else:
            self._crawl_waited = 0
        if outcome == "paused":
            self._queue[job] = None

    def _run_and_record(self, job: str) -> str:
        run = runs.begin_run(self._db, job)
        self._reporter.note(f"{job}: started at {utc(time.time())}")
        started, calls_before = self._clock(), _calls_so_far(job)
        outcome, error = self._run_child(job)
        calls = max(0, _calls_so_far(job) - calls_before)
        entry = self._scheduler.get_job(_job_id(job))
        is_over = entry and outcome in ("done", "failed")
        due = int(entry.next_run_time.timestamp()) if is_over else None
        runs.end_run(self._db, run, outcome, calls, error, due)
        self._reporter.note(f"{job}: {outcome} after {duration(self._clock() - started)}")
        return outcome

    def _run_child(self, job: str) -> tuple[str, str]:
        """The outcome, and the cause of a failure."""
        command, *flags = JOBS[job]
        if job in CRAWLS and self._plan.max_calls:
            if (left := self._plan.max_calls - runs.unfinished_calls(self._db, job)) <= 0:
                return "done", ""
            flags.append(f"--max-calls={left}")
        child = Child(
            [command, str(self._db.path), f"--config={self._plan.config}", *flags],
            PLAIN_CRAWL,
            lambda line: self._reporter.note(f"{job}: {line}"),
        )
        started, pausing = self._clock(), False
        try:
            while not (child.has_ended(POLL_SECONDS) or self._stopping):
                if pausing := self._must_pause(job, self._clock() - started):
                    break
        finally:
            child.stop()
        if not child.failure:
            return "done", ""
        if self._stopping or pausing:
            return "stopped" if self._stopping else "paused", ""
        return "failed", child.failure

    def _must_pause(self, job: str, seconds: float) -> bool:
        """Only a crawl can go on where it stopped. It keeps at least half of the time."""
        turn = self._plan.settings.turn
        for_crawls, for_others = TURNS_BETWEEN_CRAWLS * turn, max(turn, self._crawl_waited)
        return job in CRAWLS and any(
            seconds >= (for_crawls if other in CRAWLS else for_others)
            for other in self._waiting()
            if other != job
        )


def _job_id(job: str) -> str:
    """APScheduler fires jobs of the same moment in the order of their ids."""
    return str(list(JOBS).index(job))


def _calls_so_far(job: str) -> int:
    key = os.environ.get("FLICKR_API_KEY", "").strip()
    return calls_ever(ledger_path(ledger_name(key))) if job in CRAWLS else 0
