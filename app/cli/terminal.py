"""Notes and progress on standard error: live bars on a terminal, occasional lines in a log."""

import re
import sys
import threading
import time
from typing import Self

import click
lazy from rich import progress
lazy from rich.console import Console

from tagfield.core.reporter import Reporter

SECONDS_BEFORE_BAR = 0.5
SECONDS_BETWEEN_LOG_LINES = 10


def printable(text: str) -> str:
    """Users' text without the control characters that would drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_terminal = sys.stderr.isatty()
        self._last_shown: dict[str, float] = {}
        self._bars: progress.Progress | None = None
        self._bar_ids: dict[str, progress.TaskID] = {}

    def note(self, message: str) -> None:
        if self._bars:
            self._bars.console.out(printable(message), highlight=False)
        else:
            click.echo(printable(message), err=True)

    def progress(
        self, task: str, done: float, total: float | None = None, detail: str = ""
    ) -> None:
        with self._lock:
            if total is not None and done >= total:
                self._end(task)
                return
            now = time.monotonic()
            waited = now - self._last_shown.setdefault(task, now)
            if self._is_terminal and waited > SECONDS_BEFORE_BAR:
                self._draw(task, done, total, printable(detail))
            elif waited > SECONDS_BETWEEN_LOG_LINES:
                self._last_shown[task] = now
                share = f"{done / total:.0%}" if total else f"{done:,.0f}"
                self.note(f"{task}: {detail or share}")

    def _draw(self, task: str, done: float, total: float | None, detail: str) -> None:
        if not self._bars:
            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(bar_width=20),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[detail]}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bars.start()
        if task not in self._bar_ids:
            self._bar_ids[task] = self._bars.add_task(task, total=total, detail=detail)
        self._bars.update(self._bar_ids[task], completed=done, total=total, detail=detail)

    def _end(self, task: str) -> None:
        self._last_shown.pop(task, None)
        if self._bars and task in self._bar_ids:
            self._bars.remove_task(self._bar_ids.pop(task))
            if not self._bar_ids:
                self._bars.stop()
                self._bars = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for task in list(self._bar_ids):
            self._end(task)
