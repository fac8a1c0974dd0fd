"""Asking for a list's next page, and judging each reply so that paging always ends."""

from enum import Enum, auto
from typing import Any

from tagfield.config.crawl import CrawlSettings
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import CONTACTS, DATED_PHOTOS, GROUPS, POOL, PUBLIC_PHOTOS, Page
from tagfield.db.crawl.lists import Listing, PageCursor

PHOTOS_PER_PAGE = 500
CONTACTS_PER_PAGE = 1000
EXTRAS = "tags,date_upload,owner_name"
LAST_PAGE = 10_000  # Flickr answers any later page with this one
GROWTH = 10  # pages that a list may gain while it is read
MAX_REREADS = 3


class Verdict(Enum):
    MORE = auto()
    LAST = auto()
    BROKEN = auto()


def request_for(listing: Listing, settings: CrawlSettings, *, dates_refused: bool) -> Request:
    owner, progress = listing.owner, listing.progress
    paging: dict[str, Any] = {"page": progress.page, "per_page": PHOTOS_PER_PAGE, "extras": EXTRAS}
    if listing.kind == "contacts":
        arguments = {"user_id": owner, "page": progress.page, "per_page": CONTACTS_PER_PAGE}
        return Request(CONTACTS, arguments, listing)
    if listing.kind == "groups":
        return Request(GROUPS, {"user_id": owner, "invitation_only": 1}, listing)
    if listing.kind == "pool":
        return Request(POOL, {"group_id": owner} | paging, listing)
    # The two methods number their pages differently, so a listing keeps to the one it began with.
    progress.undated |= dates_refused and progress.page == 1
    if progress.undated or not settings.has_dates:
        return Request(PUBLIC_PHOTOS, {"user_id": owner} | paging, listing)
    dates = {"min_upload_date": settings.since, "max_upload_date": settings.until}
    return Request(DATED_PHOTOS, {"user_id": owner} | dates | paging, listing)


def step_back(progress: PageCursor, page: Page, size: int) -> bool:
    """If the list has shrunk, items have slid onto pages already read: go back for them."""
    if page.total is None or progress.total is None or page.total >= progress.total:
        return False
    if progress.page == 1 or progress.rereads == MAX_REREADS:
        return False
    progress.rereads += 1
    progress.reread_from = max(progress.reread_from, progress.page)
    progress.page = max(1, progress.page + (page.total - progress.total) // size)
    progress.total = page.total
    return True


def judge(progress: PageCursor, page: Page, size: int, *, is_repeat: bool) -> Verdict:
    """`is_repeat`: the page holds only items that this listing has shown before."""
    asked = progress.page
    if not page.items:
        is_past_the_end = page.pages is None or asked > page.pages
        is_empty = asked == 1 and not page.total
        return Verdict.LAST if is_empty or (is_past_the_end and asked > 1) else Verdict.BROKEN
    if page.number not in (None, asked):
        return Verdict.BROKEN
    has_grown = (page.total or 0) > (progress.total or 0)
    if is_repeat and asked >= progress.reread_from and not has_grown:
        return Verdict.BROKEN
    if _is_last(page, asked, size):
        return Verdict.LAST
    limit = min((progress.pages or page.pages or LAST_PAGE) + GROWTH, LAST_PAGE)
    return Verdict.MORE if asked < limit else Verdict.BROKEN


def _is_last(page: Page, asked: int, size: int) -> bool:
    is_full = len(page.items) >= size
    if page.pages is None:
        return not is_full
    # Where the total belies the count of pages, one more call is better than a silent gap.
    return asked >= page.pages and not (is_full and (page.total or 0) > asked * size)
