"""Even pacing within a key's hourly quota, across restarts and across crawls on this machine."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_state_path

from tagfield.db.crawl.ledger import Ledger, calls_since

HOUR = 3600
# Calls reach Flickr with varying delay, so ours keep to the quota in a slightly longer hour.
LONG_HOUR = HOUR + 15
# A call that is late by up to this share of the interval does not push the later ones back.
SLACK = 0.15


def ledger_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def ledger_path(name: str) -> Path:
    return user_state_path("tagfield") / "quota" / f"{name}.db"


def calls_in_last_hour(ledger: str | None) -> int:
    """Calls by every crawl on this machine with the key that `crawl_status` names as `ledger`."""
    return calls_since(ledger_path(ledger), time.time() - HOUR) if ledger else 0


class Quota:
    def __init__(
        self, key: str, calls_per_hour: float, clock: Callable[[], float] = time.time
    ) -> None:
        self._ledger = Ledger(ledger_path(ledger_name(key)))
        self._limit = max(1, int(calls_per_hour))
        self.interval = LONG_HOUR / calls_per_hour
        self._clock = clock

    def take(self) -> float:
        """Record a call and return 0, or return the seconds until one may be made."""
        with self._ledger.writing():
            now, last = self._clock(), self._ledger.time_of(1)
            if last > now:  # the clock was set back
                self._ledger.set_back(last - now)
                last = now
            due = max(
                last + self.interval,
                self._ledger.time_of(self._limit) + LONG_HOUR,
                self._ledger.paused_until(),
            )
            if due > now:
                return due - now
            slot = due if now - due < min(SLACK * self.interval, 1) else now
            self._ledger.record(slot, drop_before=slot - LONG_HOUR)
            return 0

    def pause(self, seconds: float) -> None:
        """Hold back every crawl that uses this key."""
        self._ledger.pause(self._clock() + seconds)

    def close(self) -> None:
        self._ledger.close()
