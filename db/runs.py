"""The schedule's run history, and when each of its jobs is due."""

import time
from typing import Any, NamedTuple

from tagfield.db.database import Database

RUNS_KEPT_PER_JOB = 1_000


class ScheduledJob(NamedTuple):
    job: str
    trigger: str
    due: int


def scheduled_jobs(db: Database) -> list[ScheduledJob]:
    rows = db.execute("SELECT job, trigger, due FROM scheduled_jobs ORDER BY due")
    return list(map(ScheduledJob._make, rows))


def begin_schedule(db: Database, jobs: list[ScheduledJob]) -> None:
    """Hold the schedule's lock: the runs that are still open ended with the last one."""
    with db.writing():
        db.execute("UPDATE runs SET outcome = 'stopped' WHERE outcome IN ('running', 'paused')")
        db.execute("DELETE FROM scheduled_jobs")
        db.connection.executemany("INSERT INTO scheduled_jobs VALUES (?, ?, ?)", jobs)


def begin_run(db: Database, job: str) -> int:
    """Go on with the job's paused run, or add a new one."""
    with db.writing():
        if paused := db.value("SELECT id FROM runs WHERE job = ? AND outcome = 'paused'", (job,)):
            db.execute(
                "UPDATE runs SET outcome = 'running', finished = NULL, pauses = pauses + 1"
                " WHERE id = ?",
                (paused,),
            )
            return int(paused)
        db.execute(
            "DELETE FROM runs WHERE id IN"
            " (SELECT id FROM runs WHERE job = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            (job, RUNS_KEPT_PER_JOB - 1),
        )
        db.execute("INSERT INTO runs (job, started) VALUES (?, ?)", (job, int(time.time())))
        return int(db.value("SELECT last_insert_rowid()"))


def end_run(db: Database, run: int, outcome: str, calls: int, error: str, due: int | None) -> None:
    """Without `due`, the job stays due."""
    with db.writing():
        db.execute(
            "UPDATE runs SET finished = ?, outcome = ?, calls = calls + ?, error = ? WHERE id = ?",
            (int(time.time()), outcome, calls, error, run),
        )
        db.execute(
            "UPDATE scheduled_jobs SET due = coalesce(?, due)"
            " WHERE job = (SELECT job FROM runs WHERE id = ?)",
            (due, run),
        )


def unfinished_calls(db: Database, job: str) -> int:
    """The calls of the job's runs that were cut short since it last came to an end."""
    query = """SELECT total(calls) FROM runs WHERE job = :job AND id > (
        SELECT coalesce(max(id), 0) FROM runs WHERE job = :job AND outcome IN ('done', 'failed'))"""
    return int(db.value(query, {"job": job}))


def last_outcome(db: Database, job: str) -> str | None:
    outcome: str | None = db.value(
        "SELECT outcome FROM runs WHERE job = ? ORDER BY id DESC", (job,)
    )
    return outcome


def recent_runs(db: Database, count: int) -> list[dict[str, Any]]:
    """The last `count` runs and the last of every job, newest first."""
    rows = db.execute(
        """SELECT job, started, finished, outcome, pauses, calls, error FROM runs
        WHERE id IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?)
            OR id IN (SELECT max(id) FROM runs GROUP BY job)
        ORDER BY id DESC""",
        (count,),
    )
    columns = [column for column, *_ in rows.description]
    return [dict(zip(columns, row, strict=True)) for row in rows]
