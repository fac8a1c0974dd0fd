"""Keeping a few calls in flight within the quota, through faults, throttling and outages.

Threads only make calls. Everything else, the store included, belongs to the calling thread.
"""

import threading
import time
from dataclasses import dataclass
from math import inf
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import Reporter
from tagfield.core.wording import duration
from tagfield.crawler.client import Client
from tagfield.crawler.credentials import Credentials
from tagfield.crawler.health import Health
from tagfield.crawler.quota import Quota
from tagfield.crawler.replies import POOL, Answer, Failure

IN_FLIGHT = 8
MAX_WAITING = 200
RETRY_DELAYS = (1, 2, 4, 8, 10, 10)
# Later tries wait until another call has been answered, so an outage sets nothing aside.
BLIND_TRIES = 2
# A request that fails slowly is set aside after this many seconds in failed calls.
PATIENCE = 55
# No timeout catches a reply that trickles in for ever.
DEADLINE = 120
PROBED = "66956608@N06"  # Flickr's own account


@dataclass(eq=False)
class Request:
    method: str
    arguments: dict[str, Any]
    subject: Any = None  # what it is for; None for a probe
    tries: int = 0
    sent: float = 0
    failed: float = 0
    due: float = 0
    seconds_lost: float = 0


def _probe(method: str) -> Request:
    """Any answer, "not found" included, shows that lists are served. A look-up would not."""
    return Request(method, {"group_id" if method == POOL else "user_id": PROBED, "per_page": 1})


class Work(Protocol):
    def next(self, flying: list[Any], waiting: list[Any]) -> Request | None:
        """A new request, given the subjects of those in flight and those awaiting a retry."""

    def answered(self, request: Request, answer: Answer) -> None: ...

    def set_aside(self, request: Request, cause: str) -> None: ...


class Dispatcher:
    def __init__(
        self, settings: CrawlSettings, credentials: Credentials, reporter: Reporter
    ) -> None:
        self.calls = 0
        self._budget = settings.max_calls or inf
        self._url, self._credentials, self._reporter = settings.api_url, credentials, reporter
        self._quota = Quota(credentials.key, settings.calls_per_hour)
        self._is_held_back = False
        self._health = Health(reporter)
        self._idle: list[Client] = []
        self._flying: dict[Request, Client] = {}
        self._waiting: list[Request] = []
        self._results: SimpleQueue[tuple[Request, Client, Answer | Failure | Exception]]
        self._results = SimpleQueue()

    def run(self, work: Work) -> bool:
        """Return True when the work is finished, and False when the budget of calls is spent."""
        wait = 0.0
        while True:
            self._receive(work, wait)
            has_room = len(self._flying) < IN_FLIGHT
            request = self._choose(work) if has_room else None
            is_finished = not (request or self._waiting)
            if not self._flying and (is_finished or self.calls >= self._budget):
                return is_finished
            if request and (cause := self._health.given_up.get(request.method)):
                self._stop_waiting(request)
                work.set_aside(request, cause)
                wait = 0
            elif request and self.calls < self._budget:
                wait = self._health.wait() or self._take_quota()
                if not wait:
                    self._send(request)
            else:
                now = time.monotonic()
                wait = min((r.due - now for r in self._waiting if r.due > now), default=inf)

    def _choose(self, work: Work) -> Request | None:
        now = time.monotonic()
        due = [request for request in self._waiting if request.due <= now]
        if not self._health.is_down:
            for request in due:
                if request.tries < BLIND_TRIES or self._health.answered > request.failed:
                    return request
            if len(self._waiting) < MAX_WAITING:
                flying = [request.subject for request in self._flying if request.subject]
                if fresh := work.next(flying, [request.subject for request in self._waiting]):
                    return fresh
        if (due or self._health.is_down) and not self._flying:
            return _probe(self._health.probe_method())
        return None

    def _take_quota(self) -> float:
        """Return 0 once a call is counted, or else the seconds to wait."""
        wait = self._quota.take()
        if wait > 60 + self._quota.interval and not self._is_held_back:
            self._reporter.note(f"This key must rest: the next call is in {duration(wait)}.")
        self._is_held_back = wait > 0
        return wait

    def _stop_waiting(self, request: Request) -> None:
        if request.tries:
            self._waiting.remove(request)

    def _send(self, request: Request) -> None:
        client = self._idle.pop() if self._idle else Client(self._url, self._credentials)
        self._stop_waiting(request)
        self._flying[request] = client
        request.tries += 1
        self._health.note_call(request.method, is_probe=not request.subject)
        request.sent = self._health.sent
        self.calls += 1

        def call() -> None:
            try:
                self._results.put((request, client, client.call(request.method, request.arguments)))
            except Exception as error:
                self._results.put((request, client, error))

        # A daemon, so that Ctrl-C never waits for a reply.
        threading.Thread(target=call, daemon=True).start()

    def _receive(self, work: Work, wait: float) -> None:
        """Settle every result that is in, waiting a little for the first."""
        while True:
            try:
                request, client, result = self._results.get(timeout=min(wait, 1))
            except Empty:
                break
            wait = 0
            if self._flying.get(request) is client:
                self._idle.append(self._flying.pop(request))
                self._settle(work, request, result)
        for request in [r for r in self._flying if time.monotonic() - r.sent > DEADLINE]:
            del self._flying[request]
            self._settle(work, request, Failure("no reply in time"))

    def _settle(self, work: Work, request: Request, result: Answer | Failure | Exception) -> None:
        if isinstance(result, Exception):
            raise result
        if isinstance(result, Failure) and result.may_pass:
            self._failed(work, request, result)
            return
        self._health.note_answer(request.method, request.sent, is_probe=not request.subject)
        if not request.subject:
            return
        if isinstance(result, Failure):
            work.set_aside(request, result.cause)
        else:
            work.answered(request, result)

    def _failed(self, work: Work, request: Request, failure: Failure) -> None:
        if pause := self._health.note_failure(
            request.method, failure, is_probe=not request.subject, is_retry=request.tries > 1
        ):
            self._quota.pause(pause)
        if not request.subject:
            return
        request.failed = time.monotonic()
        request.seconds_lost += request.failed - request.sent
        is_slow = request.tries > BLIND_TRIES and request.seconds_lost > PATIENCE
        if is_slow or request.tries > len(RETRY_DELAYS):
            work.set_aside(request, failure.cause)
        else:
            request.due = request.failed + RETRY_DELAYS[request.tries - 1]
            self._waiting.append(request)

    def close(self) -> None:
        for client in self._idle:
            client.close()
        self._quota.close()
