"""Reading all of a search, although Flickr serves only its first few thousand results.

Results are read by upload time, and the query is restarted from a little before the last time.
Order, bounds and totals are all inexact, so a restart overlaps, and a short page is asked for
again before it is taken for the end or recorded as a gap.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from tagfield.crawler.replies import Page
from tagfield.crawler.sources.paging import MAX_BLANKS
from tagfield.crawler.sources.windows import Window, split
from tagfield.db.crawl.lists import Cursor
from tagfield.db.crawl.rows import Item

DEPTH = 3000  # results of one query that are safe to read
CAP = 4000  # beyond which Flickr promises nothing, and it may stop at 3,500
OVERLAP = 300  # seconds; a recorded reply was out of order by up to 232
MAX_OVERLAP_RESULTS = 150  # unless the disorder that was seen needs more
MAX_DISORDER = 3600  # a photo further out of order is a stray, and says nothing of the rest
EDGE = 21  # the results at each end of a page, whose median time stands for that end
MAX_TRIES = 5
DRIFT = 1 / 8  # by which a total may be too high; more is allowed with each try
SHORT_PAGES, TOO_FULL = "short or blank pages", "more results than Flickr serves"


class Gap(NamedTuple):
    since: int
    until: int | None
    cause: str


@dataclass
class Walk(Cursor):
    """Where a search stands. It has ended when no window is left."""

    windows: list[Window] = field(default_factory=list)  # the first is being read
    began: int = 0  # when the first reply came
    watermark: int = 0  # the furthest `resume` of any window
    disorder: int = 0  # the longest step back in time between two results
    is_unstable: bool = False  # the order changes between calls, so only first pages are safe
    tolerated: int = 0  # how short a page may be without another try, since Flickr hides results
    # About the present window:
    resume: int | None = None  # no result that is still to come is earlier
    latest: int | None = None  # the time at the end of the last page
    midway: int | None = None  # the same, at half of DEPTH
    is_sparse: bool = False  # a restart would repeat only a part of the last page
    tries: int = 0
    blanks: int = 0
    gap_since: int | None = None  # where a gap begins whose end is not yet known
    short_since: int | None = None  # where the last page began, if it was short and may be the end

    @property
    def since(self) -> int:
        """Where the present window would restart."""
        return max(self.resume or 0, int(self.windows[0]["uploaded"][0]))

    @property
    def until(self) -> int | None:
        until: int | None = self.windows[0]["uploaded"][1]
        return until

    @property
    def _overlap(self) -> int:
        return max(OVERLAP, self.disorder * 11 // 10)

    @property
    def _can_advance(self) -> bool:
        """Whether a restart would be another query."""
        return self.page > 1 and self.since > int(self.windows[0]["uploaded"][0])

    def restart(self) -> None:
        """Go on with a new query, from the first page."""
        self.windows[0] = self.windows[0] | {"uploaded": [self.since, self.until]}
        self.page, self.midway, self.short_since, self.is_sparse = 1, None, None, False

    def take(self, page: Page, size: int, *, new: int, repeats: int) -> list[Gap]:
        """Decide on the next call, and return the gaps that are now certain.

        `new` and `repeats` count the results that earlier pages of this query lacked, and had.
        """
        is_usable = page.number in (None, self.page) and (new or not repeats)
        photos = page.items if is_usable else []
        position = (self.page - 1) * size + len(photos)
        shortfall = size - len(photos)
        if photos:  # so the page before was not the end
            self.gap_since = self.gap_since or self.short_since
        elif repeats and self.short_since and position <= DEPTH:
            return self._end_window([])
        if photos and self._is_past_the_window(photos):
            return self._end_window(photos)
        if photos and not repeats:
            if shortfall > 0 and position == page.total:
                return self._end_window(photos)
            if shortfall <= self.tolerated:
                return self._go_on(page, photos, size, is_short=shortfall > 0)
        self.is_unstable |= bool(photos and repeats)
        if self.tries and not (photos and repeats) and self._looks_last(page, photos, position):
            if not photos or (self.page == 1 and shortfall > size // 10):
                return self._end_window(photos)
            return self._go_on(page, photos, size, is_short=False)
        self.tries += 1
        if self.is_sparse:
            self.restart()  # which also gets what slid onto the page before
        elif self.tries >= (2 if repeats or self.blanks else MAX_TRIES):
            return self._give_up_page(page, photos, size, repeats)
        return []

    def _is_past_the_window(self, photos: list[Item]) -> bool:
        until = self.until
        return until is not None and all((p.time or 0) > until + self._overlap for p in photos)

    def _looks_last(self, page: Page, photos: list[Item], position: int) -> bool:
        """Whether a page that was short again is near enough to the total, which drifts."""
        if not photos and (position > DEPTH or (self.page == 1 and self.resume)):
            return False  # the cap, or a restart that lacks even the overlap
        follows_a_full_page = not (photos or self.short_since or self.page == 1)
        if follows_a_full_page and self._can_advance:
            return False
        if page.total is None:
            return (page.pages or 0) <= self.page
        if not photos and page.total < position // 2:
            return False
        drift = DRIFT * (1 if follows_a_full_page and not page.items else self.tries)
        return page.total <= position * (1 + drift) + (2 * self.tries if photos else 0)

    def _give_up_page(self, page: Page, photos: list[Item], size: int, repeats: int) -> list[Gap]:
        is_at_cap = not photos and (self.page - 1) * size > DEPTH
        if (repeats or is_at_cap) and self._get_past(page.items):
            return []
        if photos:
            if not repeats and size - len(photos) <= size // 10:
                self.tolerated = min(2 * (size - len(photos)) + 2, size // 10)
            return self._go_on(page, photos, size, is_short=True)
        if self._can_advance and not self.blanks:
            self.restart()
            return []
        self.gap_since = self.gap_since or self.since
        self.tries, self.blanks = 0, self.blanks + 1
        if is_at_cap or self.blanks >= MAX_BLANKS or self.page >= (page.pages or 0):
            return self._end_window([], TOO_FULL if is_at_cap else SHORT_PAGES)
        self.page += 1
        return []

    def _go_on(self, page: Page, photos: list[Item], size: int, *, is_short: bool) -> list[Gap]:
        before = self.since
        gaps = self._accept(photos)
        if is_short:
            self.gap_since = before
        self.short_since = before if len(photos) < size - self.tolerated else None
        depth = self.page * size
        if self.midway is None and depth >= DEPTH // 2:
            self.midway = self.latest
        is_narrow = self.until is not None and self.until - self.since <= MAX_DISORDER
        is_too_full = is_narrow and self.page == 1 and (page.total or 0) > DEPTH
        if self.short_since and not is_short:
            self.page += 1  # which tells the end from a gap
        elif self.is_sparse and (self.is_unstable or self.short_since):
            self.restart()
        elif (depth >= DEPTH or is_too_full) and self._get_past(photos):
            pass
        elif depth >= 2 * CAP:
            self.gap_since = self.gap_since or self.since
            gaps += self._end_window([], TOO_FULL)
        else:
            self.page += 1
        return gaps

    def _accept(self, photos: list[Item]) -> list[Gap]:
        """Move `resume` past these photos, and close the gap before them."""
        self.tries = self.blanks = 0
        self.is_sparse = False
        times = [p.time for p in photos if p.time and (self.until is None or p.time <= self.until)]
        if not times:
            return []
        steps = (a - b for a, b in pairwise(times) if a - b <= MAX_DISORDER)
        self.disorder = max(self.disorder, max(steps, default=0))
        first, self.latest = median_low(times[:EDGE]), median_low(times[-EDGE:])
        if self.latest >= first:
            usual = max(self.latest - OVERLAP, min(times[-MAX_OVERLAP_RESULTS:]))
            resume = min(usual, self.latest - self.disorder * 11 // 10)
            self.is_sparse = resume > max(self.since, sorted(times)[len(times) // 4])
            self.resume = max(resume, self.since)
            self.watermark = max(self.watermark, self.resume)
        since, self.gap_since = self.gap_since, None
        until = min(first + self._overlap, self.until or first + self._overlap)
        return [Gap(since, max(since, until), SHORT_PAGES)] if since else []

    def _get_past(self, sample: list[Item]) -> bool:
        """Replace a query that can be paged no further. False if nothing narrower would help."""
        if self.midway and self.since > max(self.midway, self.windows[0]["uploaded"][0]):
            self.restart()
            self.tries = 0
            return True
        since, until = self.since, self.until
        window, latest = self.windows[0], self.latest or 0
        if since - latest > MAX_DISORDER:
            return False  # Flickr ignores the minimum
        # A loose minimum lets the crowd into the next window too, so go twice as far from it.
        crowded_until = max(latest + self._overlap, 2 * since - latest)
        if until is None or until > crowded_until:
            spans = ([since, crowded_until], [crowded_until + 1, until])
            parts = [window | {"uploaded": span} for span in spans]
        elif not (parts := split(window | {"uploaded": [since, until]}, sample)):
            return False
        self._replace_window(parts)
        return True

    def _end_window(self, photos: list[Item], cause: str = SHORT_PAGES) -> list[Gap]:
        gaps = self._accept(photos)
        if self.gap_since:
            gaps.append(Gap(self.gap_since, self.until, cause))
        self._replace_window([])
        self.gap_since = None
        return gaps

    def _replace_window(self, parts: list[Window]) -> None:
        self.windows[:1] = parts
        self.resume = self.latest = self.midway = self.short_since = None
        self.page, self.tries, self.blanks, self.is_sparse = 1, 0, 0, False
