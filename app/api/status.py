"""Where a store stands. It must answer at once at any size, so it imports nothing heavy."""

import time
from collections.abc import Iterator
from typing import Any

from tagfield.core.wording import counted, duration, utc
from tagfield.crawler.describe import describe
from tagfield.crawler.quota import calls_in_last_hour
from tagfield.db.counts import collected_counts, has_tagged_photos, other_counts
from tagfield.db.crawl.status import crawl_status
from tagfield.db.database import Database
from tagfield.db.liveness import is_alive
from tagfield.db.removals import erasure_is_due, forget_is_unfinished
from tagfield.db.runs import recent_runs, scheduled_jobs
from tagfield.db.stages import MODEL_PREFIX, StageRecord, finished_stages

SCHEDULING = "scheduling"
RUNS_SHOWN = 10
type Status = dict[str, Any]


def status(db: Database) -> Status:
    with db.reading():
        counts, crawl = collected_counts(db), crawl_status(db)
        crawl["calls_in_last_hour"] = calls_in_last_hour(crawl.pop("ledger"))
        return {
            **counts,
            **other_counts(db),
            "crawl": crawl,
            "build": _build(db, counts),
            "schedule": _schedule(db),
            "forget_unfinished": forget_is_unfinished(db),
            "erasure_due": erasure_is_due(db),
        }


def _build(db: Database, counts: dict[str, int]) -> Status:
    records = finished_stages(db)
    stages = {
        name: {"state": _state(db, record), "finished": record.finished, "summary": record.summary}
        for name, record in records.items()
        if not name.startswith(MODEL_PREFIX)
    }
    # The ranker is not required, since a build skips it when there is too little to train on.
    tagged = has_tagged_photos(db)
    has_data = {"tags": tagged, "cooccurrence": tagged, "influence": counts["contacts"]}
    missing = [name for name in has_data if has_data[name] and name not in records]
    is_current = stages and not missing and all(s["state"] == "current" for s in stages.values())
    return {"current": bool(is_current), "missing": missing, "stages": stages}


def _state(db: Database, record: StageRecord) -> str:
    return "current" if record.is_current(db) else "stale" if record.is_usable else "no index"


def _schedule(db: Database) -> Status:
    is_running, runs = is_alive(db, SCHEDULING), recent_runs(db, RUNS_SHOWN)
    for run in runs:
        if run["outcome"] in ("running", "paused") and not is_running:
            run["outcome"] = "stopped"
    jobs = [job._asdict() for job in scheduled_jobs(db)]
    return {"running": is_running, "jobs": jobs, "runs": runs}


def status_lines(status: Status) -> Iterator[str]:
    """`status` in words."""

    def counts(*nouns: str) -> str:
        return ", ".join(counted(status[f"{noun}s"], noun) for noun in nouns)

    yield f"Store: {counts('user', 'contact', 'photo')}"
    if status["groups"]:
        yield f"  {counts('group', 'membership')}, {counted(status['pools'], 'pool photo')}"
    if status["splits"]:
        yield f"  {counts('split', 'evaluation')}"
    if status["forgotten"]:
        yield f"  {counted(status['forgotten'], 'user')} forgotten"
    if status["forget_unfinished"]:
        yield "  A forget has not finished. If it is no longer running, run it again."
    elif status["erasure_due"]:
        yield "  Removed photos are still in the index. The crawl's end, or `build`, erases them."
    crawl = status["crawl"]
    yield from describe(crawl, crawl["calls_in_last_hour"]) or ["Crawl: none"]
    yield from _build_lines(status["build"])
    yield from _schedule_lines(status["schedule"])


def _build_lines(build: Status) -> Iterator[str]:
    if not build["stages"]:
        yield "Build: none; run `tagfield build`"
        return
    yield f"Build: {'current' if build['current'] else 'out of date; run `tagfield build`'}"
    for name, stage in build["stages"].items():
        yield f"  {name}: {stage['state']}, built {utc(stage['finished'])}"
    for name in build["missing"]:
        yield f"  {name}: not built"


def _schedule_lines(schedule: Status) -> Iterator[str]:
    if not schedule["jobs"]:
        return
    yield f"Schedule: {'running' if schedule['running'] else 'not running'}"
    for job in schedule["jobs"]:
        when = "due since" if job["due"] <= time.time() else "next at"
        yield f"  {job['job']}: {job['trigger']}, {when} {utc(job['due'])}"
    if schedule["runs"]:
        yield "Runs, newest first:"
    for run in schedule["runs"]:
        facts = (
            run["outcome"],
            run["finished"] and duration(run["finished"] - run["started"]),
            run["calls"] and counted(run["calls"], "call"),
            run["pauses"] and counted(run["pauses"], "pause"),
            run["error"],
        )
        yield f"  {utc(run['started'])}  {run['job']}: {', '.join(filter(None, facts))}"
