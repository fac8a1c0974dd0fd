"""Whether Flickr is up, down, throttling or broken in one method, and how long to hold back."""

import time
from collections import Counter
from math import inf

from tagfield.core.reporter import Reporter
from tagfield.core.wording import duration
from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.replies import (
    BAD_SIGNATURE,
    CHECK_KEY,
    CONTACTS,
    GROUPS,
    POOL,
    PUBLIC_PHOTOS,
    SEARCH,
    Failure,
)

OUTAGE_FAILURES = 8
# When this many requests in a row fail in one method, it is down, whatever the others do.
METHOD_OUTAGE_REQUESTS = 20
FIRST_WAIT = 1
MAX_PROBE_WAIT = 60
MAX_PAUSE = 900
# A method that fails alone is waited for as long as it has worked in this run, within these limits.
MIN_PATIENCE, MAX_PATIENCE = 120, 6 * 3600
# How many times FIRST_WAIT every call may be denied, before the key has worked in a run and after.
DENIAL_WAITS = 10, 30
MIN_DENIALS = 4
PROBE_METHODS = (PUBLIC_PHOTOS, CONTACTS, GROUPS, POOL)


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
        self.given_up: dict[str, str] = {}  # the methods that this run calls no more, and why
        self._first_answers: dict[str, float] = {}
        self._last_probed: str | None = None
        self._others_answer_since: float | None = None
        self._called: set[str] = set()
        self._denials: list[float] = []  # when each came, since the last answer

    @property
    def is_down(self) -> bool:
        return self._down_since is not None

    @property
    def _method_down(self) -> str | None:
        failing = self._failing_requests
        return next((m for m in failing if failing[m] >= METHOD_OUTAGE_REQUESTS), None)

    @property
    def _probe_methods(self) -> list[str]:
        """Those that this run uses come first, and a search alone calls no other."""
        if self._called == {SEARCH}:
            return [SEARCH]
        usable = (method for method in PROBE_METHODS if method not in self.given_up)
        return sorted(usable, key=lambda method: method not in self._called)

    @property
    def _suspect(self) -> str:
        """The method whose answer would end an outage."""
        return self._method_down or self._probe_methods[0]

    def probe_method(self) -> str:
        """In an outage, every second probe asks another method, to tell whether Flickr is up."""
        if self.is_down and self._last_probed == self._suspect:
            others = (method for method in self._probe_methods if method != self._suspect)
            return next(others, self._suspect)
        return self._suspect

    def wait(self) -> float:
        """Seconds before the next call. They go singly until one shows that they are welcome."""
        now = time.monotonic()
        if self._down_since is not None:
            pause = min(max(FIRST_WAIT, (self._failed - self._down_since) / 8), MAX_PROBE_WAIT)
            return max(0, self._failed + pause - now)
        if self.answered == -inf or self._throttled_since is not None:
            return max(0, self.sent + FIRST_WAIT - now)
        return 0

    def note_call(self, method: str, *, is_probe: bool) -> None:
        self.sent = time.monotonic()
        if not is_probe:
            self._called.add(method)

    def note_answer(self, method: str, sent: float, *, is_probe: bool) -> None:
        now = time.monotonic()
        self._denials.clear()
        if is_probe and method != self._suspect and self.is_down:
            self._last_probed = method
            self._others_answer_since = self._others_answer_since or now
            return
        self.answered, self._failures = now, 0
        self._first_answers.setdefault(method, now)
        del self._failing_requests[method]
        if sent > self._throttled:
            self._throttled_since = None
        if self._method_down:
            return
        if self._down_since is not None and now - self._down_since > 10 * FIRST_WAIT:
            self._reporter.note(f"Flickr is back after {duration(now - self._down_since)}.")
        self._down_since = self._others_answer_since = None

    def note_failure(
        self, method: str, failure: Failure, *, is_probe: bool, is_retry: bool
    ) -> float:
        """Return the seconds for which every call with this key must pause."""
        now = self._failed = time.monotonic()
        self._failures += 1
        if failure.is_denial:
            self._note_denial(failure.cause, now)
        if failure.is_throttling:
            return self._pause(failure, now)
        if not (is_probe or is_retry):
            self._failing_requests[method] += 1
        is_outage = is_probe or self._method_down or self._failures >= OUTAGE_FAILURES
        if is_outage and not self.is_down:
            self._down_since = now
            silent = self._method_down or "Flickr"
            self._reporter.note(f"{silent} is not answering: {failure.cause}. Waiting for it.")
        if is_probe:
            self._note_failed_probe(method, failure.cause, now)
        return 0

    def _note_denial(self, cause: str, now: float) -> None:
        """A proxy can deny a call in passing. Denials that last end the run."""
        self._denials.append(now)
        has_worked = self.answered > -inf
        waited = now - self._denials[0]
        lasts = (
            len(self._denials) >= MIN_DENIALS and waited >= DENIAL_WAITS[has_worked] * FIRST_WAIT
        )
        if cause == BAD_SIGNATURE and (lasts or not has_worked):
            raise CrawlError(
                f"Flickr refused the signature (HTTP 401); {CHECK_KEY}, and this machine's clock"
            )
        if cause in ("HTTP 404", "HTTP 405") and not has_worked:
            raise CrawlError(f"the server answers {cause}; give --api-url the whole REST endpoint")
        if lasts:
            raise CrawlError(
                f"Flickr has denied every call for {duration(waited)} ({cause}), so the key or "
                f"this machine's address may be blocked; {CHECK_KEY}, and any proxy"
            )

    def _note_failed_probe(self, method: str, cause: str, now: float) -> None:
        self._last_probed = method
        if method != self._suspect or self._others_answer_since is None:
            self._others_answer_since = None
            return
        waited = now - self._others_answer_since
        worked = self.answered - self._first_answers.get(method, inf)
        if waited >= min(max(MIN_PATIENCE, worked), MAX_PATIENCE):
            self.given_up[method] = f"{method} keeps failing: {cause}"
            self._reporter.note(
                f"{method} has failed for {duration(waited)} while other methods answer. "
                "Setting its lists aside until the next run."
            )
            del self._failing_requests[method]
            self._down_since = self._others_answer_since = None
            self._failures = 0

    def _pause(self, failure: Failure, now: float) -> float:
        """Without a Retry-After, pause as long again as the throttling has lasted."""
        if self._throttled_since is None:
            self._throttled_since = now
        backoff = min(max(2 * FIRST_WAIT, now - self._throttled_since), MAX_PAUSE)
        seconds = backoff if failure.retry_after is None else max(failure.retry_after, FIRST_WAIT)
        if self.sent > self._throttled:  # calls that were already in flight share one note
            self._reporter.note(f"Flickr says to slow down: pausing for {duration(seconds)}.")
        self._throttled = now
        return seconds
