"""The interface between the crawl and each kind of list that it reads from Flickr."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from tagfield.config.crawl import CrawlSettings
from tagfield.core.fields import FLICKR_EXTRAS
from tagfield.core.reporter import Reporter
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import Page
from tagfield.db.crawl import lists, rows
from tagfield.db.crawl.lists import Cursor, Listing
from tagfield.db.crawl.rows import Item
from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among

PHOTOS_PER_PAGE = 500


class Source[C: Cursor](ABC):
    """One kind of list: the rows of `crawl_lists` with this `kind`.

    The crawl takes care of the queue, the quota, retries and resuming. It calls `start` and each
    `take_` method inside a transaction, and saves the listing with whatever rows they wrote. A
    listing is asked for again until its `state` is no longer "pending".
    """

    kind: ClassVar[str]
    cursor: type[C]  # where a listing stands; it is saved as JSON
    tells_if_user_exists: ClassVar[bool] = False

    def __init__(self, db: Database, settings: CrawlSettings, reporter: Reporter) -> None:
        self.db, self.settings, self.reporter = db, settings, reporter
        self.removed = 0  # rows, in this run

    def start(self, earlier: CrawlSettings) -> None:  # noqa: B027
        """Add or reopen the lists that the settings call for, given those of the last run."""

    @abstractmethod
    def request(self, listing: Listing[C]) -> Request:
        """The listing's next call. The reply may never come, so write nothing here."""

    @abstractmethod
    def take_page(self, listing: Listing[C], page: Page) -> None:
        """Store the page, and advance the cursor or end the listing."""

    @abstractmethod
    def take_refusal(self, listing: Listing[C]) -> None:
        """Flickr says that the list's owner is unknown, deleted or hidden."""

    def take_login_needed(self, listing: Listing[C], method: str) -> None:
        listing.state, listing.cause = "failed", "Flickr wants a login"

    def save(self, listing: Listing[C]) -> None:
        lists.save(self.db, listing)

    def _allowed(self, items: list[Item]) -> list[Item]:
        """The items that may be stored. A stored photo that is listed as private goes."""
        if private := [item.id for item in items if not item.is_public]:
            self.removed += rows.remove_photos(self.db, private)
        forgotten = forgotten_among(self.db, (item.user_id for item in items if item.user_id))
        return [item for item in items if item.is_public and item.user_id not in forgotten]

    def _restart_if_dates_changed(self, earlier: CrawlSettings) -> None:
        """New dates renumber the pages, and wider ones call for listing everything again."""
        since, until = self.settings.since, self.settings.until
        if (since, until) != (earlier.since, earlier.until):
            is_wider = is_earlier(since, earlier.since) or is_higher(until, earlier.until)
            lists.restart(self.db, self.kind, finished_too=is_wider)


def photo_paging(page: int) -> dict[str, Any]:
    extras = ",".join((*FLICKR_EXTRAS, "owner_name"))
    return {"page": page, "per_page": PHOTOS_PER_PAGE, "extras": extras}


def is_higher(limit: int | None, earlier: int | None) -> bool:
    """None is no limit."""
    return earlier is not None and (limit is None or limit > earlier)


def is_earlier(moment: int | None, earlier: int | None) -> bool:
    return earlier is not None and (moment is None or moment < earlier)
