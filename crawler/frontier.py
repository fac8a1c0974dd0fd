"""Who joins the crawl, and at which hop."""

import time
from hashlib import blake2b
from math import inf

from tagfield.config.crawl import CrawlSettings
from tagfield.crawler.sources.source import is_higher
from tagfield.db.bulk import cache_limit
from tagfield.db.crawl import frontier as sql
from tagfield.db.crawl.searches import owners_found
from tagfield.db.database import Database

BATCH_SIZE = 50_000  # candidates
CACHE_MIB = 64
# Admitting anyone rewrites pages all over the indexes, so in a large store it waits for more
# lists, until this many times the seconds that it last took have passed.
WAIT_FACTOR = 10
NEGLIGIBLE = 0.005  # seconds

type Names = dict[str, str | None]  # by user id


class Frontier:
    """Contacts are followed strictly in breadth-first order, whenever their replies arrive.

    So the same settings give the same users, whatever the timing, faults and restarts.
    """

    def __init__(self, db: Database, settings: CrawlSettings) -> None:
        self._db, self._settings, self._scope = db, settings, settings.scope()
        self._test_users: set[str] = set()
        self._room = inf
        self._due = -inf

    def open(self, earlier: CrawlSettings) -> None:
        """Place new seeds and act on changed settings, inside the caller's transaction."""
        db, settings = self._db, self._settings
        seeds = sql.unplaced_seeds(db)
        if self._admit(seeds, hop=0, room=inf):
            sql.move_edges(db)
        if seeds or earlier.scope() != self._scope:
            sql.plan(db, self._scope)
        if seeds or settings.grow or _reaches_further(settings, earlier):
            sql.follow_all_again(db)
        self._test_users = sql.crawled_test_users(db, self._scope)
        if settings.max_users:
            self._room = settings.max_users - sql.count_users(db)

    def advance(self, wanted_hop: float = inf) -> bool:
        """Follow the contacts of the users whose turn has come, and say if there were any.

        It may put that off, unless it would add users at `wanted_hop` or nearer.
        """
        turn = sql.next_to_follow(self._db)
        if not turn or (turn[2] >= wanted_hop and time.monotonic() < self._due):
            return False
        began, joined = time.thread_time(), 0
        with cache_limit(self._db, CACHE_MIB), self._db.writing():
            while turn := sql.next_to_follow(self._db):
                joined += self._follow_batch(*turn)
            if joined:
                sql.move_edges(self._db)
        self._due = time.monotonic() + WAIT_FACTOR * (time.thread_time() - began - NEGLIGIBLE)
        return True

    def _follow_batch(self, list_id: int, owner: str, hop: int) -> int:
        """Follow this list, and the next ones of its hop. A test user's contacts pass the caps."""
        candidates: Names = {}
        is_tested = owner in self._test_users
        while True:
            sql.set_to_follow(self._db, list_id, False)
            candidates |= self._candidates(list_id, owner, hop)
            turn = sql.next_to_follow(self._db)
            if not turn or len(candidates) >= BATCH_SIZE:
                break
            list_id, owner, next_hop = turn
            if (next_hop, owner in self._test_users) != (hop, is_tested):
                break
        joined = self._admit(candidates, hop + 1, inf if is_tested else self._room)
        self._room -= joined
        return joined

    def _candidates(self, list_id: int, owner: str, hop: int) -> Names:
        """Whom a list offers to the crawl, in a seeded random order."""
        settings, is_tested, limit = self._settings, owner in self._test_users, None
        if hop < 0 and settings.owners_as_seeds:  # a search
            names: Names = dict.fromkeys(owners_found(self._db, list_id))
        elif 0 <= hop < settings.hops or is_tested:
            names = sql.listed_contacts(self._db, owner)
            limit = None if is_tested else settings.max_contacts
        else:
            return {}
        salt = f"{settings.random_seed} {owner} "
        shuffled = sorted(names, key=lambda user: blake2b((salt + user).encode()).digest())
        return {user: names[user] for user in shuffled[:limit]}

    def _admit(self, candidates: Names, hop: int, room: float) -> int:
        """Put candidates at `hop` if they are further out, or new and there is room for them."""
        hops = sql.hops_of(self._db, candidates)
        if nearer := [user for user in candidates if hops.get(user, hop) > hop]:
            sql.bring_nearer(self._db, self._scope, nearer, hop)
        new = [user for user in candidates if user not in hops]
        if new := new[: int(max(0, min(room, len(new))))]:
            sql.admit(self._db, self._scope, {user: candidates[user] for user in new}, hop)
        return len(new)


def _reaches_further(settings: CrawlSettings, earlier: CrawlSettings) -> bool:
    return (
        settings.hops > earlier.hops
        or is_higher(settings.max_users, earlier.max_users)
        or is_higher(settings.max_contacts, earlier.max_contacts)
        or settings.owners_as_seeds > earlier.owners_as_seeds
        or settings.random_seed != earlier.random_seed
        or not set(settings.complete_split) <= set(earlier.complete_split)
    )
