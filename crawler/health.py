"""Whether Flickr as a whole is up, down or throttling, and how long to hold back."""

import time
from collections import Counter
from math import inf

from tagfield.config.reporter import Reporter
from tagfield.config.wording import duration
from tagfield.crawler.replies import Failure

FAILURES_IN_AN_OUTAGE = 8
# When this many requests in a row fail in one method, it is down, whatever the others do.
REQUESTS_IN_AN_OUTAGE = 20
FIRST_WAIT = 1
LONGEST_PROBE_WAIT = 60
LONGEST_PAUSE = 900


class Health:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.sent = -inf  # when the last call left, on the monotonic clock
        self.answered = -inf
        self._failures = 0
        self._failing_requests: Counter[str] = Counter()  # by method, since its last answer
        self._failed = -inf
        self._down_since: float | None = None
        self._throttled_since: float | None = None
        self._throttled = -inf

    @property
    def is_down(self) -> bool:
        return self._down_since is not None

    @property
    def method_down(self) -> str | None:
        failing = self._failing_requests
        return next((m for m in failing if failing[m] >= REQUESTS_IN_AN_OUTAGE), None)

    def wait(self) -> float:
        """Seconds before the next call. They go singly until one shows that they are welcome."""
        now = time.monotonic()
        if self._down_since is not None:
            pause = min(max(FIRST_WAIT, (self._failed - self._down_since) / 8), LONGEST_PROBE_WAIT)
            return max(0, self._failed + pause - now)
        if self.answered == -inf or self._throttled_since is not None:
            return max(0, self.sent + FIRST_WAIT - now)
        return 0

    def note_answer(self, method: str, sent: float) -> None:
        self.answered, self._failures = time.monotonic(), 0
        del self._failing_requests[method]
        if sent > self._throttled:
            self._throttled_since = None
        if self.method_down:
            return
        if self._down_since is not None and self.answered - self._down_since > 10 * FIRST_WAIT:
            self._reporter.note(
                f"Flickr is back after {duration(self.answered - self._down_since)}."
            )
        self._down_since = None

    def note_failure(
        self, method: str, failure: Failure, *, is_probe: bool, is_retry: bool
    ) -> float:
        """Return the seconds for which every call with this key must pause."""
        now = self._failed = time.monotonic()
        self._failures += 1
        if failure.is_throttling:
            return self._pause(failure, now)
        if not (is_probe or is_retry):
            self._failing_requests[method] += 1
        is_outage = is_probe or self.method_down or self._failures >= FAILURES_IN_AN_OUTAGE
        if is_outage and not self.is_down:
            self._down_since = now
            silent = self.method_down or "Flickr"
            self._reporter.note(f"{silent} is not answering: {failure.cause}. Waiting for it.")
        return 0

    def _pause(self, failure: Failure, now: float) -> float:
        """Without a Retry-After, pause as long again as the throttling has lasted."""
        if self._throttled_since is None:
            self._throttled_since = now
        backoff = min(max(2 * FIRST_WAIT, now - self._throttled_since), LONGEST_PAUSE)
        seconds = backoff if failure.retry_after is None else max(failure.retry_after, FIRST_WAIT)
        if self.sent > self._throttled:  # calls that were already in flight share one note
            self._reporter.note(f"Flickr says to slow down: pausing for {duration(seconds)}.")
        self._throttled = now
        return seconds
