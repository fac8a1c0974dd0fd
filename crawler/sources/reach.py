"""How far back a photo list or pool is read: dates, caps, and what a refresh knows already."""

from typing import NamedTuple

from tagfield.config.crawl import CrawlSettings
from tagfield.db.crawl import rows as crawl_rows
from tagfield.db.crawl.lists import Listing
from tagfield.db.crawl.rows import Item
from tagfield.db.database import Database


class Reach(NamedTuple):
    """The photos of a page that are within reach, and whether the cap fell on this page."""

    photos: list[Item]
    is_capped: bool


def is_reaching_back(listing: Listing) -> bool:
    """Caps decide how far back a list is first read. A refresh then keeps all that is newer."""
    return listing.progress.mode == "first" or listing.newest is None


def within_reach(
    db: Database,
    settings: CrawlSettings,
    listing: Listing,
    photos: list[Item],
    *,
    position: int,
    has_more: bool,
) -> Reach:
    """`position` counts the photos on earlier pages."""
    if not is_reaching_back(listing):
        return _down_to_the_cap(db, settings, listing, photos, has_more)
    if listing.kind == "pool":
        room = len(photos) + 1 if settings.pool_cap is None else settings.pool_cap - position
        is_old = is_before(photos, settings.pools_since)
        is_capped = len(photos) > room or (has_more and (len(photos) == room or is_old))
        return Reach(photos[: max(room, 0)], is_capped)
    if settings.max_photos is None:
        return Reach(photos, False)
    room = settings.max_photos
    room -= crawl_rows.count_photos(db, listing.owner, settings.since, settings.until)
    held = crawl_rows.already_held(db, listing, photos)
    for place, photo in enumerate(photos):
        if photo.id not in held and settings.admits(photo.uploaded):
            if room <= 0:
                return Reach(photos[:place], True)
            room -= 1
    return Reach(photos, has_more and room <= 0 and not held.issuperset(p.id for p in photos))


def _down_to_the_cap(
    db: Database, settings: CrawlSettings, listing: Listing, photos: list[Item], has_more: bool
) -> Reach:
    oldest = listing.oldest
    if oldest is None or not is_before(photos, oldest + 1):
        return Reach(photos, False)
    held = crawl_rows.already_held(db, listing, photos)
    kept = [photo for photo in photos if photo.id in held or (photo.time or 0) > oldest]
    # Photos of the very second at which the cap fell may go on over the page.
    may_go_on = has_more and not is_before(photos, oldest)
    if may_go_on and crawl_rows.unlisted(db, listing, oldest - 1, settings.since, settings.until):
        return Reach(kept, False)
    return Reach(kept, has_more or len(kept) < len(photos))


def is_before(photos: list[Item], moment: int | None) -> bool:
    """Whether this page, newest first, goes back past `moment`."""
    last = photos[-1].time if photos else None
    return last is not None and moment is not None and last < moment
