"""Who joins the crawl, and at which hop."""

from hashlib import blake2b
from math import inf

from tagfield.config.crawl import CrawlSettings
from tagfield.crawler.sources.source import is_higher
from tagfield.db.crawl import frontier as sql
from tagfield.db.crawl.searches import owners_found
from tagfield.db.database import Database


class Frontier:
    """Contacts are followed strictly in breadth-first order, whenever their replies arrive.

    So the same settings give the same users, whatever the timing, faults and restarts.
    """

    def __init__(self, db: Database, settings: CrawlSettings) -> None:
        self._db, self._settings, self._scope = db, settings, settings.scope()
        self._test_users: set[str] = set()
        self._room = inf

    def open(self, earlier: CrawlSettings) -> None:
        """Place new seeds and act on changed settings, inside the caller's transaction."""
        db, settings = self._db, self._settings
        seeds = sql.unplaced_seeds(db)
        sql.admit(db, self._scope, seeds, hop=0)
        if seeds or earlier.scope() != self._scope:
            sql.plan(db, self._scope)
        if seeds or settings.grow or _reaches_further(settings, earlier):
            sql.follow_all_again(db)
        self._test_users = sql.crawled_test_users(db, self._scope)
        if settings.max_users:
            self._room = settings.max_users - sql.count_users(db)

    def advance(self) -> None:
        """Follow the contacts of every user whose turn has come."""
        while sql.next_to_follow(self._db):
            with self._db.writing():
                if turn := sql.next_to_follow(self._db):
                    self._follow(*turn)

    def _follow(self, list_id: int, owner: str, hop: int) -> None:
        sql.set_to_follow(self._db, list_id, False)
        settings, is_tested = self._settings, owner in self._test_users
        if hop < 0:  # a search
            hops, limit = owners_found(self._db, list_id) if settings.owners_as_seeds else {}, None
        elif hop < settings.hops or is_tested:
            hops = sql.listed_contacts(self._db, owner)
            limit = None if is_tested else settings.max_contacts
        else:
            return
        salt = f"{settings.random_seed} {owner} "
        shuffled = sorted(hops, key=lambda contact: blake2b((salt + contact).encode()).digest())
        joining = []
        for contact in shuffled[:limit]:
            present_hop = hops[contact]
            if present_hop is None and (self._room > 0 or is_tested):
                self._room -= 1
                joining.append(contact)
            elif present_hop is not None and present_hop > hop + 1:
                joining.append(contact)
        if joining:
            sql.admit(self._db, self._scope, joining, hop + 1)


def _reaches_further(settings: CrawlSettings, earlier: CrawlSettings) -> bool:
    return (
        settings.hops > earlier.hops
        or is_higher(settings.max_users, earlier.max_users)
        or is_higher(settings.max_contacts, earlier.max_contacts)
        or settings.owners_as_seeds > earlier.owners_as_seeds
        or settings.random_seed != earlier.random_seed
        or not set(settings.complete_split) <= set(earlier.complete_split)
    )
