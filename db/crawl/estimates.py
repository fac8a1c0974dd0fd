"""How many calls are left, estimated from the lists fetched so far."""

from collections import Counter
from math import inf
from typing import Any, NamedTuple

from tagfield.db.crawl.frontier import ready_to_follow
from tagfield.db.database import Database
from tagfield.db.tallies import row_counts

OPEN = ("pending", "failed")
FETCHED = ("done", "held")
# Seeds tend to be hubs, so a hop's growth is judged from this many lists of other users.
SAMPLE = 20
MAX_OVERTAKEN = 100  # lists that are still being read when later ones have been


class Tally(NamedTuple):
    kind: str
    hop: int
    state: str
    coverage: str
    lists: int
    pages: int


class Tallies:
    """The crawl's lists, counted by kind, hop, state and coverage."""

    def __init__(self, db: Database) -> None:
        self.rows = [Tally(*row) for row in db.execute("SELECT * FROM crawl_tallies WHERE lists")]
        self.stored = row_counts(db)
        # By hop, the contact lists that are read, but whose users are not yet admitted.
        self.unfollowed = Counter(hop for _, _, hop in ready_to_follow(db, MAX_OVERTAKEN))

    def matching(self, *states: str, **fields: Any) -> list[Tally]:
        return [
            row
            for row in self.rows
            if (not states or row.state in states)
            and all(getattr(row, name) == value for name, value in fields.items())
        ]

    def count(self, *states: str, **fields: Any) -> int:
        return sum(row.lists for row in self.matching(*states, **fields))

    def users(self, hop: int) -> int:
        return self.count(kind="photos", hop=hop)

    def mean_pages(self, kind: str) -> float:
        """Seeds count only until others are known, since they tend to be unusually active."""
        rows = self.matching(*FETCHED, kind=kind)
        rows = [row for row in rows if row.hop] or rows
        return sum(row.pages for row in rows) / sum(row.lists for row in rows) if rows else 1

    def known_hops(self) -> int:
        """The furthest hop whose users have all been found."""
        waiting = [row.hop for row in self.matching("pending", kind="contacts")]
        waiting += [hop for hop in self.unfollowed if hop >= 0]
        return min(waiting, default=max([0, *(row.hop for row in self.rows)]))

    def refresh_calls(self, *, full: bool) -> int:
        """The calls in one round of refreshes, if little has changed."""
        rows = self.matching(*FETCHED, *(["gone"] if full else []))
        return sum(
            max(row.pages, row.lists) if full or row.kind == "contacts" else row.lists
            for row in rows
        )


class Projection(NamedTuple):
    users: int
    calls: int
    is_partial: bool  # too few contact lists are in to judge the hops that are still unknown


def project(tallies: Tallies, scope: dict[str, Any]) -> Projection:
    """The users in the end and the calls left, judged from the contact lists seen so far."""
    lists = {
        kind: float(tallies.count(*OPEN, kind=kind))
        for kind in ("photos", "contacts", "groups", "pool")
    }
    has_photos = not scope["contacts_only"]
    states = (*OPEN, *FETCHED, "gone") if has_photos else ()
    users = float(tallies.count(*states, kind="photos"))
    limit = min(scope["max_users"] or inf, 1e8)  # Flickr has about that many accounts
    # The share of contacts that led to someone new. As hops overlap, growth falls by about that.
    novelty = min(1, tallies.stored["users"] / max(1, tallies.stored["contacts"]))
    growth, to_come, is_partial = None, 0.0, False
    for hop in range(min(scope["hops"], tallies.known_hops() + 10)):
        fetched = tallies.count(*FETCHED, kind="contacts", hop=hop)
        listed = max(0, fetched - tallies.unfollowed[hop])
        unlisted = tallies.count(*OPEN, kind="contacts", hop=hop) + fetched - listed + to_come
        if hop and listed and (listed >= SAMPLE or not unlisted):
            growth = tallies.users(hop + 1) / listed
        if growth is None:
            is_partial |= bool(unlisted) and users < limit
            continue
        growth *= novelty
        to_come = max(0, min(unlisted * growth, limit - users))
        users += to_come
        lists["photos"] += to_come * has_photos
        lists["groups"] += to_come * has_photos * scope["groups"]
        if hop + 1 < scope["hops"] or scope["last_hop_edges"]:
            lists["contacts"] += to_come
    if members := tallies.count(*FETCHED, kind="groups"):
        lists["pool"] += lists["groups"] * tallies.count(kind="pool") / members
    calls = sum(count * tallies.mean_pages(kind) for kind, count in lists.items())
    searches = tallies.matching(*OPEN, hop=-1)
    calls += sum(max(row.pages, row.lists) for row in searches)
    is_partial |= bool(searches and scope["owners_as_seeds"])
    return Projection(round(users), round(calls), is_partial)
