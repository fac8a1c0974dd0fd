"""The order in which lists are fetched, and the transaction around each reply."""

from collections.abc import Callable

from tagfield.crawler.describe import LISTS
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import DATED_PHOTOS, Answer, LoginNeeded, Page
from tagfield.crawler.sources.frontier import Frontier
from tagfield.crawler.sources.lister import Lister
from tagfield.crawler.sources.paging import request_for
from tagfield.db.crawl import lists as crawl_lists
from tagfield.db.crawl import rows as crawl_rows
from tagfield.db.crawl.lists import Listing, Mode, PageCursor


class ListWork:
    """Work for the dispatcher: pending lists, then those not refreshed since the round began."""

    def __init__(
        self,
        lister: Lister,
        frontier: Frontier,
        refresh: tuple[Mode, float] | None,
        on_step: Callable[[Listing], None],
    ) -> None:
        self._lister, self._frontier, self._db = lister, frontier, lister.db
        self._refresh, self._on_step = refresh, on_step
        self._dates_refused = False

    def next(self, flying: list[Listing], waiting: list[Listing]) -> Request | None:
        self._frontier.advance()
        listing = self._next_listing(flying, {listing.id for listing in flying + waiting})
        if not listing:
            return None
        self._on_step(listing)
        return request_for(listing, self._lister.settings, dates_refused=self._dates_refused)

    def _next_listing(self, flying: list[Listing], busy: set[int]) -> Listing | None:
        first_calls = [other for other in flying if other.progress.mode == "first"]
        # If a user's photo list says that they are gone, their other lists need no call.
        unproven = {
            other.owner
            for other in first_calls
            if other.kind == "photos" and other.progress.page == 1 and other.hop
        }
        while listing := crawl_lists.next_pending(self._db, busy):
            if listing.phase and any(other.phase == 0 for other in first_calls):
                return None  # those calls may yet add contacts and photos, which come first
            if listing.owner not in unproven:
                return listing
            busy.add(listing.id)
        return crawl_lists.next_stale(self._db, *self._refresh, busy) if self._refresh else None

    def answered(self, request: Request, answer: Answer) -> None:
        if isinstance(answer, LoginNeeded) and request.method != DATED_PHOTOS:
            self.set_aside(request, "Flickr wants a login")
            return
        listing: Listing = request.subject
        with self._db.writing():
            if not crawl_lists.is_current(self._db, listing):
                return
            listing.state = "pending"
            if isinstance(answer, Page):
                self._lister.take_page(listing, answer)
            elif isinstance(answer, LoginNeeded):
                self._do_without_dates(listing)
            else:
                self._lister.take_refusal(listing)
            crawl_lists.save(self._db, listing)
            if listing.coverage or listing.progress.page > 1:
                crawl_rows.mark(self._db, listing)

    def _do_without_dates(self, listing: Listing) -> None:
        if not self._dates_refused:
            self._lister.reporter.note(
                "Flickr wants a login to filter photos by date, so they are filtered here, "
                "which takes more calls."
            )
        self._dates_refused = True
        listing.progress = PageCursor(listing.progress.mode, undated=True)
        crawl_lists.clear_shown(self._db, listing)

    def set_aside(self, request: Request, cause: str) -> None:
        listing: Listing = request.subject
        with self._db.writing():
            if not crawl_lists.is_current(self._db, listing):
                return
            listing.state, listing.cause = "failed", cause
            crawl_lists.save(self._db, listing)
        if request.tries:  # the untried lists of a broken method share one note
            self._lister.reporter.note(
                f"Set aside: the {LISTS[listing.kind]} of {listing.owner}: {cause}."
            )
