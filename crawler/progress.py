"""The progress line, and the projection of a crawl's size."""

import time
from collections.abc import Callable
from math import inf
from typing import Any

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import Reporter
from tagfield.core.wording import counted, duration
from tagfield.crawler.describe import at_the_quota
from tagfield.db.crawl.estimates import SAMPLE, Projection, Tallies, project
from tagfield.db.crawl.lists import Listing, Mode, count_stale, stage
from tagfield.db.database import Database

TASK = "Crawling"
SECONDS_BETWEEN_UPDATES = 0.5


class ProgressMeter:
    def __init__(
        self,
        db: Database,
        settings: CrawlSettings,
        reporter: Reporter,
        refresh: tuple[Mode, float] | None,
        calls: Callable[[], int],
    ) -> None:
        self._db, self._settings, self._reporter = db, settings, reporter
        self._refresh, self._calls = refresh, calls
        self._began, self._shown = time.monotonic(), -inf
        self._projected_hop, self._was_partial = 0, False

    def update(self, listing: Listing[Any]) -> None:
        """Called with the list that is next in line."""
        now, is_first = time.monotonic(), listing.progress.mode == "first"
        awaits_projection = is_first and not self._projected_hop and listing.hop > 0
        if now - self._shown < SECONDS_BETWEEN_UPDATES and not awaits_projection:
            return
        self._shown = now
        tallies, calls = Tallies(self._db), self._calls()
        projection = project(tallies, self._settings.scope())
        hop = min(tallies.known_hops(), self._settings.hops)
        is_news = hop > self._projected_hop or (self._was_partial and not projection.is_partial)
        if is_first and is_news and listing.hop >= 0:
            self._projected_hop, self._was_partial = hop, projection.is_partial
            self._note_projection(hop, tallies, projection)

        left = projection.calls + (count_stale(self._db, *self._refresh) if self._refresh else 0)
        left = max(1, min(left, (self._settings.max_calls or 2**62) - calls))
        pace = 3600 / self._settings.calls_per_hour
        if calls >= 20:
            pace = max(pace, (now - self._began) / calls)
        users = tallies.count(kind="photos")
        facts = (
            stage(listing.kind, listing.hop, listing.progress.mode),
            counted(users, "user") if users else "",
            counted(tallies.stored["photos"], "photo"),
            counted(calls, "call"),
            f"about {duration(left * pace)} left",
        )
        detail = ", ".join(filter(None, facts))
        self._reporter.progress(TASK, calls, calls + left, detail)

    def _note_projection(self, hop: int, tallies: Tallies, projection: Projection) -> None:
        users, calls, is_partial = projection
        settings = self._settings
        days = calls / settings.calls_per_hour / 24
        has_groups = settings.groups and not settings.contacts_only
        lacks_pools = has_groups and not tallies.count("done", kind="groups")
        self._reporter.note(
            f"Hop {hop} has {counted(tallies.users(hop), 'user')}. "
            f"Projected: {'at least ' if is_partial else ''}"
            f"{counted(users, 'user')} and {counted(calls, 'more call')}"
            f"{', plus pools' if lacks_pools else ''}"
            f"{at_the_quota(calls, settings.calls_per_hour)}."
        )
        if is_partial:
            self._reporter.note(
                "Each further hop can be a hundred times larger. "
                f"They will be projected from the next {SAMPLE} contact lists."
            )
        elif days > 30:
            self._reporter.note("To make it smaller, stop and add --max-users, or fewer --hops.")

    def close(self) -> None:
        self._reporter.progress(TASK, 1, 1)
