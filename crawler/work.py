"""The order in which lists are fetched, and the transaction around each reply."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from tagfield.core.reporter import Reporter
from tagfield.crawler.describe import list_name
from tagfield.crawler.dispatch import Request
from tagfield.crawler.frontier import Frontier
from tagfield.crawler.replies import Answer, LoginNeeded, Page
from tagfield.crawler.sources.source import Source
from tagfield.db.crawl import lists
from tagfield.db.crawl.lists import Mode
from tagfield.db.database import Database
from tagfield.db.provenance import mark_simulated

type Listing = lists.Listing[Any]


class ListWork:
    """Work for the dispatcher: pending lists, then those not refreshed since the round began."""

    def __init__(
        self,
        db: Database,
        sources: Sequence[Source[Any]],
        frontier: Frontier,
        refresh: tuple[Mode, float] | None,
        reporter: Reporter,
        on_step: Callable[[Listing], None],
    ) -> None:
        self._db, self._frontier, self._refresh = db, frontier, refresh
        self._reporter, self._on_step = reporter, on_step
        self._sources = {source.kind: source for source in sources}
        self._cursors = {source.kind: source.cursor for source in sources}

    def next(self, flying: list[Listing], waiting: list[Listing]) -> Request | None:
        busy = {listing.id for listing in flying + waiting}
        listing = self._next_listing(flying, set(busy))
        if self._frontier.advance(_wanted_hop(listing)):
            listing = self._next_listing(flying, busy)
        if not listing:
            return None
        self._on_step(listing)
        return self._sources[listing.kind].request(listing)

    def _next_listing(self, flying: list[Listing], busy: set[int]) -> Listing | None:
        first_calls = [other for other in flying if other.progress.mode == "first"]
        # If a user turns out to be gone, their other lists need no call.
        unproven = {
            other.owner
            for other in first_calls
            if self._sources[other.kind].tells_if_user_exists
            and other.progress.page == 1
            and other.hop
        }
        while listing := lists.next_pending(self._db, self._cursors, busy):
            if listing.phase and any(other.phase == 0 for other in first_calls):
                return None  # those calls may yet add contacts and photos, which come first
            if listing.owner not in unproven:
                return listing
            busy.add(listing.id)
        return self._refresh and lists.next_stale(self._db, self._cursors, busy, *self._refresh)

    def answered(self, request: Request, answer: Answer) -> None:
        listing: Listing = request.subject
        source = self._sources[listing.kind]
        with self._db.writing():
            if not lists.is_current(self._db, listing):
                return
            listing.state = "pending"
            match answer:
                case Page():
                    source.take_page(listing, answer)
                    if answer.is_simulated:
                        mark_simulated(self._db)
                case LoginNeeded():
                    source.take_login_needed(listing, request.method)
                case _:
                    source.take_refusal(listing)
            self._save(listing)
        if listing.state == "failed":
            self._note_failure(listing)

    def _save(self, listing: Listing) -> None:
        if self._refresh and listing.state not in ("pending", "failed"):
            # Were the clock set back during a round, the list would stay stale for ever.
            mode, began = self._refresh
            listing.listed = max(listing.listed, began)
            if mode == listing.progress.mode == "whole":
                listing.listed_whole = max(listing.listed_whole, began)
        self._sources[listing.kind].save(listing)

    def set_aside(self, request: Request, cause: str) -> None:
        listing: Listing = request.subject
        with self._db.writing():
            if not lists.is_current(self._db, listing):
                return
            listing.state, listing.cause = "failed", cause
            lists.save(self._db, listing)
        if request.tries:  # the untried lists of a broken method share one note
            self._note_failure(listing)

    def _note_failure(self, listing: Listing) -> None:
        self._reporter.note(
            f"Set aside: {list_name(listing.kind, listing.owner)}: {listing.cause}."
        )


def _wanted_hop(listing: Listing | None) -> float:
    """The hop whose users must all have been admitted before this list is next."""
    if listing and listing.progress.mode != "first":
        return -1
    return listing.hop if listing and not listing.phase else inf
