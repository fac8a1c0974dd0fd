"""Judging each page of a list, so that paging always ends and no gap goes unnoticed."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from tagfield.crawler.replies import Page
from tagfield.db.crawl.lists import Cursor
from tagfield.db.crawl.rows import Item

LAST_PAGE = 10_000  # Flickr answers any later page with this one
GROWTH = 10  # pages that a list may gain while it is read
MAX_REREADS = 3
MAX_TRIES = 3  # for one page
MAX_BLANKS = 10  # in a row
ALL_TIME = 2**62

# The earliest and latest times, both included, that a listing cannot vouch for. None is no limit.
type Gap = list[Any]


class Verdict(NamedTuple):
    items: list[Item]  # none if the page is misnumbered or wholly repeated
    is_short: bool  # it lacks items that it should have
    is_last: bool


@dataclass
class PageCursor(Cursor):
    """Where the listing of a whole list stands."""

    listing: int = 1  # 2 while a second listing checks what the first one lacked
    undated: bool = False  # the pages are those of the whole photostream
    pages: int | None = None  # as the first reply promised
    total: int | None = None  # as the last reply said
    shown: int = 0
    top: int | None = None  # the times of the first and last photos shown
    bottom: int | None = None
    pushed: int = 0  # items that growth has pushed onto later pages, where they will be repeats
    reread_from: int = 0  # the page at which the list was last found to have shrunk
    rereads: int = 0
    blanks: int = 0
    short_replies: int = 0  # to the request for this page
    refused: bool = False  # this page has been answered once with "not found"
    gaps: list[Gap] = field(default_factory=list)
    earlier_gaps: list[Gap] = field(default_factory=list)  # of the listings before
    earlier_was_empty: bool = False
    was_held: bool = False  # an earlier run found the list empty

    def _growth(self, page: Page) -> int:
        known = self.page > 1 and page.total is not None and self.total is not None
        return (page.total or 0) - (self.total or 0) if known else 0

    def step_back(self, page: Page, size: int) -> bool:
        """If the list has shrunk, items have slid onto pages already read: go back for them."""
        if (growth := self._growth(page)) >= 0 or self.rereads == MAX_REREADS:
            return False
        self.rereads += 1
        self.reread_from = max(self.reread_from, self.page)
        self.page = max(1, self.page + growth // size)
        self.total, self.bottom = page.total, None
        self.gaps = [[-ALL_TIME if low is None else low, high] for low, high in self.gaps]
        return True

    def judge(self, page: Page, size: int, *, new: int, repeats: int) -> Verdict:
        """`new` and `repeats` count the items that this listing has not, and has, shown before."""
        asked, growth = self.page, self._growth(page)
        has_repeats = asked > self.reread_from and repeats > self.pushed + max(growth, 0)
        is_usable = page.number in (None, asked) and (new or not has_repeats)
        items = page.items if is_usable else []
        total, pages = page.total, page.pages
        if asked > 1 and (growth < 0 or not items):  # then its counts are not to be believed
            total, pages = self.total, self.pages
        if total is not None:
            expected = min(size, total - (asked - 1) * size)
        else:
            expected = size if asked < (pages or 0) else int(1 < asked == pages)
        is_short = len(items) < expected or growth < 0 or bool(items and has_repeats)
        has_more = total is not None and total > asked * size
        if total is not None and (not items or pages is None):
            is_last = not has_more
        elif pages is None:
            is_last = len(items) < size
        else:  # where the total belies the count of pages, one more call is better than a gap
            is_last = asked >= pages and not (has_more and len(items) >= size)
        return Verdict(items, is_short, is_last)

    def wants_another_try(self, verdict: Verdict, size: int) -> bool:
        """A page that lacks only a few items tends to stay so, since Flickr counts hidden ones."""
        self.short_replies += verdict.is_short
        tries = 2 if self.blanks or len(verdict.items) >= size * 0.9 else MAX_TRIES
        return verdict.is_short and self.short_replies < tries

    def accept(self, page: Page, verdict: Verdict, repeats: int) -> None:
        """What a short page lacks lies between the pages on either side of it."""
        items, growth = verdict.items, self._growth(page)
        self.short_replies, self.refused = 0, False
        if items:
            for gap in self.gaps:
                gap[0] = items[0].time if gap[0] is None else gap[0]
        if verdict.is_short:
            self.gaps.append([None, None if growth < 0 else self.bottom])
        self.blanks = 0 if items or not verdict.is_short else self.blanks + 1
        self.shown += len(items)
        if items:
            self.top = items[0].time if self.page == 1 or not self.top else self.top
            self.bottom = items[-1].time
        if self.page == 1 or (items and growth >= 0):
            self.pushed = max(0, self.pushed + growth - repeats)
            self.total, self.pages = page.total, self.pages or page.pages

    @property
    def is_hopeless(self) -> bool:
        """Whether the list has gone blank, or grows without end."""
        limit = min((self.pages or LAST_PAGE) + GROWTH, LAST_PAGE)
        return self.page >= limit or self.blanks >= MAX_BLANKS


def is_in_gap(time: int | None, gaps: list[Gap]) -> bool:
    """An item without a time may be in any gap."""
    return any(
        time is None or (-inf if low is None else low) <= time <= (inf if high is None else high)
        for low, high in gaps
    )
