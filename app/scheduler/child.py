"""A tagfield command in a process of its own, so that its crash or its memory ends with it."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

COMMAND = (sys.executable, "-P", "-m", "tagfield")  # -P: nothing is imported from the user's folder
SECONDS_TO_STOP = 30


class Child:
    """Its standard output is ours, and `on_line` gets each line of its standard error."""

    def __init__(
        self, arguments: Sequence[str], variables: dict[str, str], on_line: Callable[[str], None]
    ) -> None:
        self._process = subprocess.Popen(
            [*COMMAND, *arguments],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        self._last_line = self._error = ""
        self._listener = threading.Thread(target=self._listen, args=(on_line,), daemon=True)
        self._listener.start()

    def _listen(self, on_line: Callable[[str], None]) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in filter(None, map(str.rstrip, lines)):
                self._last_line = line
                if line.startswith("Error: "):
                    self._error = line.removeprefix("Error: ")
                on_line(line)

    def has_ended(self, within: float) -> bool:
        try:
            self._process.wait(within)
        except subprocess.TimeoutExpired:
            return False
        self._listener.join(1)  # a grandchild, such as Spark, may keep the pipe open
        return True

    def stop(self) -> None:
        """Ask, then insist. Every command survives either."""
        self._process.terminate()
        while not self.has_ended(SECONDS_TO_STOP):
            self._process.kill()

    @property
    def failure(self) -> str:
        """Why it failed, or "" if it did not."""
        if not (code := self._process.returncode):
            return ""
        if code < 0:
            return f"killed by signal {-code}"
        return self._error or self._last_line or f"exit code {code}"
