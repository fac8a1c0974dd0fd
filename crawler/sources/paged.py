"""Lists that Flickr can show whole, so that a row which they no longer hold is removed."""

from typing import ClassVar, Literal

from tagfield.core.wording import counted
from tagfield.crawler.describe import list_name
from tagfield.crawler.replies import Page
from tagfield.crawler.sources.paging import Gap, PageCursor, Verdict, is_in_gap
from tagfield.crawler.sources.source import Source
from tagfield.db.crawl import lists
from tagfield.db.crawl.lists import Listing
from tagfield.db.crawl.rows import Item, ListRows

MAX_LISTINGS = 3

type PagedListing = Listing[PageCursor]
# Why a listing ends. "known" is a refresh that has come to photos which it had.
type Ending = Literal["complete", "capped", "cut short", "known"]


class PagedSource(Source[PageCursor]):
    cursor = PageCursor
    rows: ClassVar[ListRows]
    page_size: ClassVar[int]
    is_held_if_refused: ClassVar[bool] = True  # the photo list may yet say that the user is gone

    def select(
        self, listing: PagedListing, verdict: Verdict, size: int
    ) -> tuple[list[Item], Ending | None]:
        """The items of a page that the settings call for, and why to stop there, if at all."""
        return verdict.items, None

    def finished(self, listing: PagedListing, ending: Ending) -> None:
        """Called once a listing has been believed, and its missing rows removed."""

    def take_page(self, listing: PagedListing, page: Page) -> None:
        cursor, size = listing.progress, page.size or self.page_size
        if cursor.step_back(page, size):
            return
        allowed = {item.id: item for item in self._allowed(page.items)}
        repeats = (
            lists.count_shown(self.db, listing, allowed, cursor.listing) if cursor.shown else 0
        )
        verdict = cursor.judge(page, size, new=len(allowed) - repeats, repeats=repeats)
        if cursor.wants_another_try(verdict, size):
            return
        cursor.accept(page, verdict, repeats)
        items, ending = self.select(listing, verdict, size)
        self.rows.store(self.db, listing, [item for item in items if item.id in allowed])
        if not ending and (verdict.is_last or cursor.is_hopeless):
            ending = "complete" if verdict.is_last else "cut short"
        if not ending or cursor.mode != "first":
            lists.note_shown(self.db, listing, allowed.values(), cursor.listing)
        if ending:
            self._finish(listing, ending, verdict.is_last)
        else:
            cursor.page += 1

    def _finish(self, listing: PagedListing, ending: Ending, is_at_end: bool) -> None:
        cursor = listing.progress
        # Photos of the last second that was shown may go on over the page.
        unread = [] if is_at_end else [[None, cursor.bottom]]
        gaps = cursor.gaps + unread + cursor.earlier_gaps
        missing = [] if cursor.mode == "first" else self._unlisted(listing, gaps)
        # An empty listing confirms only another empty one.
        is_confirmed = cursor.listing > 1 and cursor.earlier_was_empty == (not cursor.shown)
        if missing and not is_confirmed and cursor.listing < MAX_LISTINGS:
            listing.progress = PageCursor(
                cursor.mode,
                listing=cursor.listing + 1,
                earlier_gaps=gaps,
                earlier_was_empty=not cursor.shown,
                was_held=cursor.was_held,
            )
            return
        listing.finish("done", is_whole=ending != "known" or cursor.mode == "whole")
        if missing and (not is_confirmed or (not cursor.shown and self._hold(listing, missing))):
            return
        self._remove(listing, missing)
        self.finished(listing, ending)
        if ending != "known":
            listing.coverage, listing.pages = ending, cursor.page
        if cursor.gaps:
            listing.coverage = "cut short"

    def _hold(self, listing: PagedListing, missing: list[str]) -> bool:
        """Keep the rows of a list that is suddenly empty, until another run finds it so."""
        if listing.progress.was_held or self.settings.accept_empty:
            return False
        listing.state = "held"
        self.reporter.note(
            f"Held: {list_name(self.kind, listing.owner)} is suddenly empty. The next run removes "
            f"its {counted(len(missing), 'row')} if it still is."
        )
        return True

    def _unlisted(self, listing: PagedListing, gaps: list[Gap]) -> list[str]:
        rows = self.rows.unlisted(self.db, listing, self.settings.since, self.settings.until)
        return [item for item, time in rows if not is_in_gap(time, gaps)]

    def _remove(self, listing: PagedListing, items: list[str]) -> None:
        if items:
            self.rows.remove(self.db, listing.owner, items)
            self.removed += len(items)

    def take_refusal(self, listing: PagedListing) -> None:
        cursor = listing.progress
        was_shown = listing.coverage or cursor.page > 1 or self._unlisted(listing, [])
        if was_shown and not cursor.refused:
            cursor.refused = True
            return
        lists.clear_shown(self.db, listing)
        listing.finish("gone", is_whole=True)
        missing = self._unlisted(listing, [])
        if missing and self.is_held_if_refused and self._hold(listing, missing):
            return
        self._remove(listing, missing)
        self.rows.close(self.db, listing.owner)
        listing.coverage, listing.pages, listing.newest, listing.oldest = "", 0, None, None

    def save(self, listing: PagedListing) -> None:
        super().save(listing)
        if listing.coverage or (listing.progress.page > 1 and listing.state != "gone"):
            self.rows.mark(self.db, listing)
