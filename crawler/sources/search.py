"""Searches by tag, text, area and group. A photo's absence from one proves nothing."""

import json
import time
from math import ceil

from tagfield.config.crawl import CrawlSettings
from tagfield.core.wording import counted
from tagfield.crawler.describe import at_the_quota, gap_text, list_name
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import SEARCH, Page
from tagfield.crawler.sources.source import PHOTOS_PER_PAGE, Source, is_higher, photo_paging
from tagfield.crawler.sources.walk import OVERLAP, SHORT_PAGES, Gap, Walk
from tagfield.crawler.sources.windows import window_arguments, windows_of
from tagfield.db.crawl import frontier, lists, rows, searches
from tagfield.db.crawl.lists import Listing
from tagfield.db.crawl.rows import Item


class Search(Source[Walk]):
    kind, cursor = "search", Walk
    _has_answered = False  # in this run

    def start(self, earlier: CrawlSettings) -> None:
        if self.settings.search:
            query = json.dumps(self.settings.search, ensure_ascii=False, sort_keys=True)
            for other in searches.switch_to(self.db, query):
                self.reporter.note(
                    f"Leaving {list_name(self.kind, other)} unfinished. Give it again to go on."
                )
        if is_higher(self.settings.max_results, earlier.max_results):
            searches.extend_capped(self.db)
        self._restart_if_dates_changed(earlier)

    def request(self, listing: Listing[Walk]) -> Request:
        walk, query = listing.progress, json.loads(listing.owner)
        if not walk.windows:
            if walk.mode == "newest" and "search_group" in query:
                walk.mode = "whole"  # a pool gains old photos, and no filter finds those alone
            # The bounds are inexact, so they are widened here and applied to the replies.
            since, until = self.settings.since or 0, self.settings.until
            since = max(1, since - OVERLAP, (walk.mode == "newest" and listing.newest) or 0)
            until = None if until is None else max(since, until + OVERLAP)
            walk.windows = windows_of(since, until, query.get("search_box"))
        elif walk.is_sparse and not self._has_answered:
            walk.restart()  # the pages may have shifted since the last run
        arguments = {
            "tags": ",".join(query.get("search_tag", ())) or None,
            "tag_mode": "all" if query.get("all_tags") else None,
            "text": query.get("search_text"),
            "group_id": query.get("search_group"),
            "sort": "date-posted-asc",
        }
        arguments |= window_arguments(walk.windows[0]) | photo_paging(walk.page)
        return Request(SEARCH, arguments, listing)

    def take_page(self, listing: Listing[Walk], page: Page) -> None:
        walk, size = listing.progress, page.size or PHOTOS_PER_PAGE
        self._has_answered = True
        if not walk.began:
            self._begin(listing, page, size)
        if walk.page == 1:
            lists.clear_shown(self.db, listing)
        photos = {photo.id: photo for photo in self._allowed(page.items)}
        if not self._store(listing, list(photos.values())):
            self._stop_at_cap(listing, size)
            return
        asked, repeats = walk.page, lists.count_shown(self.db, listing, photos)
        for gap in walk.take(page, size, new=len(photos) - repeats, repeats=repeats):
            self._record(listing, gap)
        if walk.page > asked:
            lists.note_shown(self.db, listing, photos.values())
        if walk.windows:
            listing.pages = self._calls_for((page.total or 0) - asked * size, listing, size)
        else:
            newest = min(walk.watermark, walk.began - OVERLAP)
            listing.newest = max(newest, (walk.mode == "newest" and listing.newest) or 0)
            has_gaps = searches.gaps(self.db, listing.id)
            self._finish(listing, "cut short" if has_gaps else "complete", size)

    def _begin(self, listing: Listing[Walk], page: Page, size: int) -> None:
        walk = listing.progress
        walk.began = int(time.time())
        searches.clear_gaps(self.db, listing.id, walk.since)
        if walk.mode == "first" and page.total:
            calls = self._calls_for(page.total, listing, size)
            self.reporter.note(
                f"Flickr estimates {counted(page.total, 'result')}: about {counted(calls, 'call')}"
                f"{at_the_quota(calls, self.settings.calls_per_hour)}."
            )

    def _calls_for(self, results: int, listing: Listing[Walk], size: int) -> int:
        if self.settings.max_results:
            results = min(results, self.settings.max_results - listing.results)
        return max(1, ceil(results / size))

    def _store(self, listing: Listing[Walk], photos: list[Item]) -> bool:
        """False if the cap left any out."""
        photos = wanted = [photo for photo in photos if self.settings.admits(photo.uploaded)]
        if cap := self.settings.max_results:
            known = searches.found_among(self.db, listing.id, [photo.id for photo in wanted])
            new = [photo for photo in wanted if photo.id not in known]
            photos = [p for p in wanted if p.id in known] + new[: max(0, cap - listing.results)]
        rows.store_photos(self.db, photos, "search")
        listing.results += searches.add_results(self.db, listing.id, [p.id for p in photos])
        return len(photos) == len(wanted)

    def _record(self, listing: Listing[Walk], gap: Gap) -> None:
        if searches.add_gap(self.db, listing.id, *gap):
            self.reporter.note(f"The search may lack photos {gap_text(gap._asdict())}.")

    def _stop_at_cap(self, listing: Listing[Walk], size: int) -> None:
        walk = listing.progress
        if walk.gap_since:
            self._record(listing, Gap(walk.gap_since, None, SHORT_PAGES))
        walk.restart()
        listing.newest = min(window["uploaded"][0] for window in walk.windows)
        self._finish(listing, "capped", size)

    def _finish(self, listing: Listing[Walk], coverage: str, size: int) -> None:
        listing.finish("done", is_whole=listing.progress.mode != "newest")
        listing.coverage, listing.pages = coverage, max(1, ceil(listing.results / size))
        frontier.set_to_follow(self.db, listing.id, True)

    def take_refusal(self, listing: Listing[Walk]) -> None:
        listing.state, listing.cause = "failed", "Flickr shows no pool of that group"
