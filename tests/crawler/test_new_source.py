"""A source needs no change to the queue, the dispatcher, `status` or the schema."""

from tagfield.crawler import run
from tagfield.crawler.describe import describe
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import PUBLIC_PHOTOS
from tagfield.crawler.sources.paged import PagedSource
from tagfield.crawler.sources.source import PHOTOS_PER_PAGE, photo_paging
from tagfield.db.crawl import lists, rows


class Album(PagedSource):
    """The simulator has no albums, so user 2's photostream stands in for one."""

    kind, page_size = "album", PHOTOS_PER_PAGE
    rows = rows.ListRows(lambda db, listing, photos: rows.store_photos(db, photos, "search"))

    def start(self, earlier):
        lists.want(self.db, self.kind, "2@N00")

    def request(self, listing):
        arguments = {"user_id": listing.owner} | photo_paging(listing.progress.page)
        return Request(PUBLIC_PHOTOS, arguments, listing)


def test_it_gets_resuming_gaps_status_and_refreshes(scene, monkeypatch):
    monkeypatch.setattr(run, "SOURCES", (*run.SOURCES, Album))
    scene.upload(1, [1])
    scene.upload(2, range(2, 602))
    scene.flickr.inject("blank-page", owner="2@N00", page=2)
    assert not scene.crawl(seed="1@N00", hops=0, groups=False, max_calls=1).finished
    assert scene.crawl().photos == 501
    assert "  Cut short by Flickr: 1 album list" in describe(scene.status(), 0)
    scene.flickr.heal()
    assert scene.crawl(refresh=True, full=True).cut_short == 0
    assert scene.times() == list(range(1, 602))
