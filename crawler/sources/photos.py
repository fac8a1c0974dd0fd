"""Photostreams and pools, and how far back each is read: dates, caps, and what is known."""

import time
from abc import abstractmethod

from tagfield.config.crawl import CrawlSettings
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import DATED_PHOTOS, POOL, PUBLIC_PHOTOS, Page
from tagfield.crawler.sources.paged import Ending, PagedListing, PagedSource
from tagfield.crawler.sources.paging import PageCursor, Verdict
from tagfield.crawler.sources.source import PHOTOS_PER_PAGE, is_earlier, is_higher, photo_paging
from tagfield.db.crawl import lists, rows
from tagfield.db.crawl.rows import Item

type Reach = tuple[list[Item], bool]  # the photos within the cap, and whether it fell on this page


class PhotoList(PagedSource):
    """Newest first. Caps decide how far back it is first read, and a refresh adds the newer."""

    page_size, is_held_if_refused = PHOTOS_PER_PAGE, False

    @abstractmethod
    def is_cap_raised(self, earlier: CrawlSettings) -> bool: ...

    @abstractmethod
    def within_cap(self, listing: PagedListing, verdict: Verdict, size: int) -> Reach: ...

    def start(self, earlier: CrawlSettings) -> None:
        if self.is_cap_raised(earlier):
            lists.extend_capped(self.db, self.kind, self.rows.count, self.page_size)
        self._restart_if_dates_changed(earlier)

    def select(
        self, listing: PagedListing, verdict: Verdict, size: int
    ) -> tuple[list[Item], Ending | None]:
        cursor, photos = listing.progress, verdict.items
        if _is_reaching_back(listing):
            kept, is_capped = self.within_cap(listing, verdict, size)
            if is_capped:
                last = kept[-1].time if kept else photos[0].time if photos else cursor.bottom
                listing.oldest = last or listing.oldest
        else:
            kept, is_capped = self._down_to_the_cap(listing, verdict)
        ending: Ending | None = None
        if _is_before(photos, self.settings.since) and (not is_capped or kept == photos):
            ending = "complete"
        elif is_capped:
            ending = "capped"
        elif cursor.mode == "newest" and not verdict.is_last and _is_before(photos, listing.newest):
            ending = "known"
        return [photo for photo in kept if self.settings.admits(photo.uploaded)], ending

    def _down_to_the_cap(self, listing: PagedListing, verdict: Verdict) -> Reach:
        photos, oldest, has_more = verdict.items, listing.oldest, not verdict.is_last
        if oldest is None or not _is_before(photos, oldest + 1):
            return photos, False
        held = self.rows.held(self.db, listing.owner, photos)
        kept = [photo for photo in photos if photo.id in held or (photo.time or 0) > oldest]
        # Photos of the very second at which the cap fell may go on over the page.
        if has_more and not _is_before(photos, oldest):
            awaited = self._unlisted(listing, [[None, oldest - 1]])
            if not held.issuperset(awaited):
                return kept, False
        return kept, has_more or len(kept) < len(photos)

    def finished(self, listing: PagedListing, ending: Ending) -> None:
        cursor = listing.progress
        if cursor.blanks and _is_reaching_back(listing):
            listing.newest = None  # so that a refresh reaches back to the cap again
            return
        # `newest` moves only when nothing can lie unread between it and the new top.
        is_gapless = cursor.mode != "first" and ending != "cut short" and not cursor.gaps
        if cursor.top and (listing.newest is None or is_gapless):
            listing.newest = min(cursor.top, int(time.time()))
        if ending == "complete":
            listing.oldest = None


class Photostream(PhotoList):
    kind, rows, tells_if_user_exists = "photos", rows.PHOTOSTREAM, True
    _dates_refused = False

    def request(self, listing: PagedListing) -> Request:
        cursor, settings = listing.progress, self.settings
        arguments = {"user_id": listing.owner} | photo_paging(cursor.page)
        # The two methods number their pages differently, so a listing keeps to its first.
        cursor.undated |= self._dates_refused and cursor.page == 1
        if cursor.undated or not settings.has_dates:
            return Request(PUBLIC_PHOTOS, arguments, listing)
        dates = {"min_upload_date": settings.since, "max_upload_date": settings.until}
        return Request(DATED_PHOTOS, arguments | dates, listing)

    def is_cap_raised(self, earlier: CrawlSettings) -> bool:
        return is_higher(self.settings.max_photos, earlier.max_photos)

    def within_cap(self, listing: PagedListing, verdict: Verdict, size: int) -> Reach:
        photos, settings = verdict.items, self.settings
        if (room := settings.max_photos) is None:
            return photos, False
        room -= rows.count_photos(self.db, listing.owner, settings.since, settings.until)
        held = self.rows.held(self.db, listing.owner, photos)
        for place, photo in enumerate(photos):
            if photo.id not in held and settings.admits(photo.uploaded):
                if room <= 0:
                    return photos[:place], True
                room -= 1
        return photos, not verdict.is_last and room <= 0 and len(held) < len(photos)

    def take_page(self, listing: PagedListing, page: Page) -> None:
        rows.mark_present(self.db, listing.owner)
        super().take_page(listing, page)

    def take_refusal(self, listing: PagedListing) -> None:
        super().take_refusal(listing)
        if listing.state == "gone":
            self.removed += rows.mark_gone(self.db, listing.owner, listing.listed)
            if listing.hop == 0:
                self.reporter.note(f"The seed {listing.owner} is unknown, deleted or hidden.")

    def take_login_needed(self, listing: PagedListing, method: str) -> None:
        if method != DATED_PHOTOS:
            super().take_login_needed(listing, method)
            return
        if not self._dates_refused:
            self.reporter.note(
                "Flickr wants a login to filter photos by date, so they are filtered here, "
                "which takes more calls."
            )
        self._dates_refused = True
        cursor = listing.progress
        listing.progress = PageCursor(cursor.mode, undated=True, was_held=cursor.was_held)
        lists.clear_shown(self.db, listing)


class Pool(PhotoList):
    kind, rows = "pool", rows.POOL

    def request(self, listing: PagedListing) -> Request:
        arguments = {"group_id": listing.owner} | photo_paging(listing.progress.page)
        return Request(POOL, arguments, listing)

    def is_cap_raised(self, earlier: CrawlSettings) -> bool:
        goes_further_back = is_earlier(self.settings.pools_since, earlier.pools_since)
        return goes_further_back or is_higher(self.settings.pool_cap, earlier.pool_cap)

    def within_cap(self, listing: PagedListing, verdict: Verdict, size: int) -> Reach:
        photos, cap = verdict.items, self.settings.pool_cap
        room = len(photos) + size + 1 if cap is None else cap - (listing.progress.page - 1) * size
        is_enough = room <= size or _is_before(photos, self.settings.pools_since)
        return photos[: max(room, 0)], len(photos) > room or (is_enough and not verdict.is_last)


def _is_reaching_back(listing: PagedListing) -> bool:
    return listing.progress.mode == "first" or listing.newest is None


def _is_before(photos: list[Item], moment: int | None) -> bool:
    """Whether this page goes back past `moment`."""
    last = photos[-1].time if photos else None
    return last is not None and moment is not None and last < moment
