"""What a reply does to its list: rows stored, the next page, and in the end what is removed."""

import time
from dataclasses import dataclass

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import Reporter
from tagfield.core.wording import counted
from tagfield.crawler.describe import LISTS
from tagfield.crawler.replies import Page
from tagfield.crawler.sources.paging import (
    CONTACTS_PER_PAGE,
    PHOTOS_PER_PAGE,
    Verdict,
    judge,
    step_back,
)
from tagfield.crawler.sources.reach import is_before, is_reaching_back, within_reach
from tagfield.db.crawl import frontier as crawl_frontier
from tagfield.db.crawl import lists as crawl_lists
from tagfield.db.crawl import rows as crawl_rows
from tagfield.db.crawl.lists import Listing, PageCursor
from tagfield.db.crawl.rows import Item
from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among

MAX_LISTINGS = 3


def _floor(progress: PageCursor) -> int:
    """The time after which an unfinished listing has shown everything.

    Photos of its last second may go on over the page, and a list without times vouches for nothing.
    """
    return progress.bottom or 2**62


def _record_reach(listing: Listing, coverage: str | None, now: float) -> None:
    progress = listing.progress
    # `newest` moves only when nothing can lie unread between it and the new top.
    is_gapless = progress.mode != "first" and coverage != "cut short"
    if progress.top and (listing.newest is None or is_gapless):
        listing.newest = min(progress.top, int(now))
    if coverage:
        listing.coverage, listing.pages = coverage, progress.page
    if coverage == "complete":
        listing.oldest = None


@dataclass
class Lister:
    """Its methods run inside the transaction that then saves the listing."""

    db: Database
    settings: CrawlSettings
    reporter: Reporter
    removed: int = 0

    def take_page(self, listing: Listing, page: Page) -> None:
        progress = listing.progress
        size = page.size or (CONTACTS_PER_PAGE if listing.kind == "contacts" else PHOTOS_PER_PAGE)
        if listing.kind == "photos":
            crawl_rows.mark_present(self.db, listing.owner)
        if step_back(progress, page, size):
            return
        allowed = self._allowed(page.items)
        is_repeat = crawl_lists.were_all_shown(self.db, listing, [item.id for item in allowed])
        verdict = judge(progress, page, size, is_repeat=is_repeat)
        if verdict is Verdict.BROKEN and not progress.doubted:
            progress.doubted = True
            return
        progress.doubted = progress.refused = False
        new = crawl_lists.note_shown(self.db, listing, [(i.id, i.user_id) for i in allowed])
        progress.shown += new + len(page.items) - len(allowed)

        items, is_capped = page.items, False
        if listing.kind in ("photos", "pool"):
            position, has_more = (progress.page - 1) * size, verdict is Verdict.MORE
            items, is_capped = within_reach(
                self.db, self.settings, listing, items, position=position, has_more=has_more
            )
        ids = {item.id for item in allowed if self.settings.admits(item.uploaded)}
        crawl_rows.store(self.db, listing, [item for item in items if item.id in ids])

        if verdict is Verdict.BROKEN:
            self._finish(listing, "cut short", _floor(progress) if progress.shown else None)
        else:
            self._go_on(listing, page, verdict, items, is_capped)

    def _allowed(self, items: list[Item]) -> list[Item]:
        forgotten = forgotten_among(self.db, {item.user_id for item in items if item.user_id})
        return [item for item in items if item.is_public and item.user_id not in forgotten]

    def _go_on(
        self, listing: Listing, page: Page, verdict: Verdict, kept: list[Item], is_capped: bool
    ) -> None:
        progress = listing.progress
        if is_capped and is_reaching_back(listing):
            listing.oldest = (kept[-1].time if kept else progress.bottom) or listing.oldest
        if page.items:
            progress.bottom = page.items[-1].time
            progress.top = page.items[0].time if progress.page == 1 else progress.top
        progress.total, progress.pages = page.total, progress.pages or page.pages
        is_whole = verdict is Verdict.LAST and progress.shown >= (page.total or 0)
        floor = None if is_whole else _floor(progress)
        if is_before(page.items, self.settings.since) and (not is_capped or kept == page.items):
            self._finish(listing, "complete", floor)
        elif is_capped:
            self._finish(listing, "capped", floor)
        elif verdict is Verdict.LAST:
            self._finish(listing, "complete", floor)
        elif progress.mode == "newest" and is_before(page.items, listing.newest):
            self._finish(listing, None, floor)
        else:
            progress.page += 1

    def _finish(self, listing: Listing, coverage: str | None, floor: int | None) -> None:
        """The listing has shown all that is later than `floor`; None stands for the whole list.

        `coverage` is None when a refresh stopped at photos that it knew.
        """
        progress, now = listing.progress, time.time()
        floor = max((f for f in (floor, progress.earlier_floor) if f is not None), default=None)
        missing = [] if progress.mode == "first" else self._unlisted(listing, floor)
        # An empty listing confirms only another empty one.
        is_confirmed = progress.listing > 1 and progress.earlier_was_empty == (not progress.shown)
        if missing and not is_confirmed and progress.listing < MAX_LISTINGS:
            listing.progress = PageCursor(
                progress.mode,
                listing=progress.listing + 1,
                earlier_floor=floor,
                earlier_was_empty=not progress.shown,
            )
            return
        listing.state, listing.listed = "done", now
        if coverage or progress.mode == "whole":
            listing.listed_whole = now
        if missing and not is_confirmed:
            return
        if missing and not progress.shown and not self.settings.accept_empty:
            listing.state = "held"
            self.reporter.note(
                f"Held: the {LISTS[listing.kind]} of {listing.owner} is suddenly empty; "
                f"keeping its {counted(len(missing), 'row')}."
            )
            return
        crawl_rows.remove(self.db, listing, missing)
        self.removed += len(missing)
        _record_reach(listing, coverage, now)
        if listing.kind == "contacts" and self.settings.grow:
            crawl_frontier.set_to_follow(self.db, listing.owner, True)

    def _unlisted(self, listing: Listing, floor: int | None) -> list[str]:
        settings = self.settings
        return crawl_rows.unlisted(self.db, listing, floor, settings.since, settings.until)

    def take_refusal(self, listing: Listing) -> None:
        """Flickr does not show this list. Only the photo list speaks for the user as a whole."""
        progress, now = listing.progress, time.time()
        was_shown = listing.coverage or progress.page > 1
        if was_shown and not progress.refused:
            progress.refused = True
            return
        crawl_lists.clear_shown(self.db, listing)
        rows = self._unlisted(listing, None)
        listing.listed = listing.listed_whole = now
        if rows and listing.kind in ("contacts", "groups") and not self.settings.accept_empty:
            listing.state = "held"  # until the photo list says whether the user is gone
            return
        listing.state, listing.coverage, listing.pages = "gone", "", 0
        listing.newest, listing.oldest, listing.progress = None, None, PageCursor()
        crawl_rows.remove(self.db, listing, rows)
        self.removed += len(rows)
        crawl_rows.mark_not_fetched(self.db, listing)
        if listing.kind == "photos":
            self.removed += crawl_rows.mark_gone(self.db, listing.owner, now)
            if listing.hop == 0:
                self.reporter.note(f"The seed {listing.owner} is unknown, deleted or hidden.")
