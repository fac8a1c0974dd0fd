"""A user's contacts, and their groups."""

from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import CONTACTS, GROUPS
from tagfield.crawler.sources.paged import Ending, PagedListing, PagedSource
from tagfield.db.crawl import frontier, rows


class Contacts(PagedSource):
    kind, rows, page_size = "contacts", rows.CONTACTS, 1000

    def request(self, listing: PagedListing) -> Request:
        paging = {"page": listing.progress.page, "per_page": self.page_size}
        return Request(CONTACTS, {"user_id": listing.owner} | paging, listing)

    def finished(self, listing: PagedListing, ending: Ending) -> None:
        if self.settings.grow:
            frontier.set_to_follow(self.db, listing.id, True)


class Groups(PagedSource):
    kind, rows, page_size = "groups", rows.GROUPS, 1  # the list is not paged

    def request(self, listing: PagedListing) -> Request:
        return Request(GROUPS, {"user_id": listing.owner, "invitation_only": 1}, listing)
