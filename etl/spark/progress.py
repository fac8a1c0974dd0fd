"""Showing how far Spark's jobs are, while the driver waits for them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import dropwhile

lazy from py4j.protocol import Py4JError
lazy from pyspark.sql import SparkSession

from tagfield.core.reporter import Reporter

SECONDS_BETWEEN_LOOKS = 1.0


@contextmanager
def reported(session: SparkSession, task: str, reporter: Reporter) -> Iterator[None]:
    """Report the share of Spark's tasks that are done as the progress of `task`."""
    tracker, ended = session.sparkContext.statusTracker(), threading.Event()

    def look() -> None:
        for job in filter(None, map(tracker.getJobInfo, tracker.getActiveJobsIds()[:1])):
            listed = filter(None, map(tracker.getStageInfo, sorted(job.stageIds)))
            # A job also lists the stages whose results are kept, and never starts them.
            stages = list(dropwhile(lambda s: not s.numActiveTasks + s.numCompletedTasks, listed))
            done, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
            if done < total:
                reporter.progress(task, done, total)

    def watch() -> None:
        with suppress(Py4JError, ConnectionError):  # the job itself tells of Java's death
            while not ended.wait(SECONDS_BETWEEN_LOOKS):
                look()

    watcher = threading.Thread(target=watch, daemon=True)
    reporter.progress(task, 0)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        reporter.progress(task, 1, 1)
