"""Who joins the crawl, and at which hop."""

from hashlib import blake2b
from math import inf
from typing import Any

from tagfield.config.crawl import CrawlSettings
from tagfield.crawler.sources.paging import PHOTOS_PER_PAGE
from tagfield.db.crawl import frontier as sql
from tagfield.db.database import Database


class Frontier:
    """Contacts are followed strictly in breadth-first order, whenever their replies arrive.

    So the same settings give the same users, whatever the timing, faults and restarts.
    """

    def __init__(self, db: Database, settings: CrawlSettings) -> None:
        self._db, self._settings, self._scope = db, settings, settings.scope()
        self._test_users: set[str] = set()
        self._room = inf

    def open(self, earlier_scope: dict[str, Any] | None) -> None:
        """Place new seeds and act on changed settings, inside the caller's transaction."""
        db, settings = self._db, self._settings
        seeds = sql.unplaced_seeds(db)
        sql.admit(db, self._scope, seeds, hop=0)
        earlier = settings.model_copy(update=earlier_scope)
        if seeds or earlier_scope != self._scope:
            self._reopen_lists(earlier)
            sql.plan(db, self._scope)
        if seeds or settings.grow or _reaches_further(settings, earlier):
            sql.follow_all_again(db)
        self._test_users = sql.crawled_test_users(db, self._scope)
        if settings.max_users:
            self._room = settings.max_users - sql.count_users(db)

    def _reopen_lists(self, earlier: CrawlSettings) -> None:
        db, settings = self._db, self._settings
        if _is_higher(settings.max_photos, earlier.max_photos):
            sql.extend_capped(db, "photos", PHOTOS_PER_PAGE)
        if _is_higher(settings.pool_cap, earlier.pool_cap) or _is_earlier(
            settings.pools_since, earlier.pools_since
        ):
            sql.extend_capped(db, "pool", PHOTOS_PER_PAGE)
        if (settings.since, settings.until) != (earlier.since, earlier.until):
            is_wider = _is_earlier(settings.since, earlier.since)
            is_wider |= _is_higher(settings.until, earlier.until)
            sql.restart_dated(db, finished_too=is_wider)

    def advance(self) -> None:
        """Follow the contacts of every user whose turn has come."""
        while sql.next_to_follow(self._db):
            with self._db.writing():
                if turn := sql.next_to_follow(self._db):
                    self._follow(*turn)

    def _follow(self, user_id: str, hop: int) -> None:
        sql.set_to_follow(self._db, user_id, False)
        is_tested = user_id in self._test_users
        if hop >= self._settings.hops and not is_tested:
            return
        hops = sql.listed_contacts(self._db, user_id)
        salt = f"{self._settings.random_seed} {user_id} "
        shuffled = sorted(hops, key=lambda contact: blake2b((salt + contact).encode()).digest())
        joining = []
        for contact in shuffled[: None if is_tested else self._settings.max_contacts]:
            present_hop = hops[contact]
            if present_hop is None and (self._room > 0 or is_tested):
                self._room -= 1
                joining.append(contact)
            elif present_hop is not None and present_hop > hop + 1:
                joining.append(contact)
        if joining:
            sql.admit(self._db, self._scope, joining, hop + 1)


def _is_higher(limit: int | None, earlier: int | None) -> bool:
    return earlier is not None and (limit is None or limit > earlier)


def _is_earlier(moment: int | None, earlier: int | None) -> bool:
    return earlier is not None and (moment is None or moment < earlier)


def _reaches_further(settings: CrawlSettings, earlier: CrawlSettings) -> bool:
    return (
        settings.hops > earlier.hops
        or _is_higher(settings.max_users, earlier.max_users)
        or _is_higher(settings.max_contacts, earlier.max_contacts)
        or settings.random_seed != earlier.random_seed
        or not set(settings.complete_split) <= set(earlier.complete_split)
    )
