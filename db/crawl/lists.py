"""The queue of lists to fetch, and how far each has got."""

import json
import time
from collections.abc import Container, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol

from tagfield.db.bulk import insert_rows
from tagfield.db.database import Database

# A list is fetched for the first time (or further back), or refreshed at its newest or whole.
type Mode = Literal["first", "newest", "whole"]


@dataclass
class Cursor:
    """Where one listing stands. It commits with each page, so a crawl resumes at any page."""

    mode: Mode = "first"
    page: int = 1


@dataclass
class Listing[C: Cursor]:
    """A row of crawl_lists."""

    id: int
    kind: str
    owner: str
    phase: int
    hop: int
    state: str
    coverage: str
    newest: int | None
    oldest: int | None
    pages: int  # for a search under way, those that are left
    results: int
    listed: float
    listed_whole: float
    cause: str | None
    progress: C

    def finish(self, state: str, *, is_whole: bool) -> None:
        self.state, self.listed = state, time.time()
        if is_whole:
            self.listed_whole = self.listed


class Shown(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def user_id(self) -> str | None: ...


type Cursors = Mapping[str, type[Cursor]]  # by kind
_COLUMNS = ", ".join(column.name for column in fields(Listing))
_PENDING = "state = 'pending' ORDER BY phase, hop, id"
_STALE = {
    "newest": "state IN ('done', 'held') AND listed < :before ORDER BY listed",
    "whole": "state IN ('done', 'held', 'gone') AND listed_whole < :before ORDER BY listed_whole",
}


def _first_free(
    db: Database, rows: str, cursors: Cursors, busy: Container[int], **values: Any
) -> Listing[Any] | None:
    with closing(db.execute(f"SELECT {_COLUMNS} FROM crawl_lists WHERE {rows}", values)) as found:
        for row in found:
            if row[0] not in busy:
                listing: Listing[Any] = Listing(*row)
                listing.progress = cursors[listing.kind](**json.loads(listing.progress or "{}"))
                return listing
    return None


def want(db: Database, kind: str, owner: str) -> None:
    """Queue a list that is not a crawled user's, such as a search. It is read before theirs."""
    db.execute(
        """INSERT INTO crawl_lists (kind, owner, phase, hop, to_follow) VALUES (?, ?, 0, -1, 1)
        ON CONFLICT DO UPDATE SET state = 'pending' WHERE state = 'unwanted'""",
        (kind, owner),
    )


def next_pending(db: Database, cursors: Cursors, busy: Container[int]) -> Listing[Any] | None:
    return _first_free(db, _PENDING, cursors, busy)


def next_stale(
    db: Database, cursors: Cursors, busy: Container[int], mode: Mode, before: float
) -> Listing[Any] | None:
    """The list that has waited longest for a refresh of this depth."""
    if listing := _first_free(db, _STALE[mode], cursors, busy, before=before):
        listing.progress.mode = mode
    return listing


def count_stale(db: Database, mode: Mode, before: float) -> int:
    sql = f"SELECT count(*) FROM crawl_lists WHERE {_STALE[mode]}"
    return int(db.value(sql, {"before": before}))


def stage(kind: str, hop: int, mode: Mode) -> str:
    """What the crawl is doing while it reads this list."""
    if mode != "first":
        return "refresh"
    return {"photos": f"hop {hop}", "contacts": f"hop {hop}", "pool": "pools"}.get(kind, kind)


def next_stage(db: Database) -> str | None:
    columns = "kind, hop, ifnull(json_extract(progress, '$.mode'), 'first')"
    row = db.execute(f"SELECT {columns} FROM crawl_lists WHERE {_PENDING} LIMIT 1").fetchone()
    return stage(*row) if row else None


def is_current(db: Database, listing: Listing[Any]) -> bool:
    """False if the list was forgotten or closed while its call was in flight."""
    sql = "SELECT 1 FROM crawl_lists WHERE (id, owner, kind, state) = (?, ?, ?, ?)"
    return bool(db.value(sql, (listing.id, listing.owner, listing.kind, listing.state)))


def save(db: Database, listing: Listing[Any]) -> None:
    is_under_way = listing.state in ("pending", "failed")
    progress = json.dumps(vars(listing.progress)) if is_under_way else None
    db.execute(
        """UPDATE crawl_lists SET state = :state, coverage = :coverage, newest = :newest,
        oldest = :oldest, pages = :pages, results = :results, listed = :listed,
        listed_whole = :listed_whole, cause = :cause, progress = :progress WHERE id = :id""",
        vars(listing) | {"progress": progress},
    )
    if not is_under_way:
        clear_shown(db, listing)


def note_shown(
    db: Database, listing: Listing[Any], items: Iterable[Shown], listing_number: int = 1
) -> None:
    """Record items, and the users they are about."""
    insert_rows(
        db,
        "INSERT OR REPLACE INTO crawl_items VALUES {rows}",
        [(listing.id, item.id, item.user_id, listing_number) for item in items],
    )


def count_shown(
    db: Database, listing: Listing[Any], items: Iterable[str], listing_number: int = 1
) -> int:
    """How many of these items that listing has shown."""
    sql = """SELECT count(*) FROM json_each(?) CROSS JOIN crawl_items
        ON (list, item, listing) = (?, value, ?)"""
    return int(db.value(sql, (json.dumps(list(items)), listing.id, listing_number)))


def clear_shown(db: Database, listing: Listing[Any]) -> None:
    db.execute("DELETE FROM crawl_items WHERE list = ?", (listing.id,))


def reopen(db: Database, lists: str, progress: str, **values: Any) -> None:
    """Begin a new listing of these `lists`, with this `progress`. Both are SQL."""
    for sql in (
        f"DELETE FROM crawl_items WHERE list IN (SELECT id FROM crawl_lists WHERE {lists})",
        f"""UPDATE crawl_lists SET state = iif(state = 'unwanted', state, 'pending'),
        progress = {progress} WHERE {lists}""",
    ):
        db.execute(sql, values)


def restart(db: Database, kind: str, *, finished_too: bool) -> None:
    lists = "kind = :kind AND state != 'gone' AND (:finished OR progress NOTNULL)"
    reopen(db, lists, "'{}'", kind=kind, finished=finished_too)


def extend_capped(db: Database, kind: str, count: str, page_size: int) -> None:
    """Go on with capped lists, from the page in which the cap fell, or the first if one has gaps.

    `count` is SQL for the photos that the store has of the list of `owner`.
    """
    lists = "kind = :kind AND (coverage = 'capped' OR coverage = 'cut short' AND oldest NOTNULL)"
    at_cap = f"(SELECT json_object('page', n / :size + 1, 'total', n) FROM (SELECT ({count}) AS n))"
    reopen(db, lists, f"iif(coverage = 'capped', {at_cap}, '{{}}')", kind=kind, size=page_size)


def relist_held(db: Database) -> None:
    reopen(db, "state = 'held'", """'{"mode": "whole", "was_held": true}'""")


def retry_set_aside(db: Database) -> None:
    db.execute("UPDATE crawl_lists SET state = 'pending', cause = NULL WHERE state = 'failed'")


def set_back(db: Database, now: float) -> bool:
    """Lists that a wrong clock dated in the future would never be stale. Say if there were any."""
    states = {"listed": "'done', 'held'", "listed_whole": "'done', 'held', 'gone'"}
    sql = "UPDATE crawl_lists SET {0} = ?1 WHERE state IN ({1}) AND {0} > ?1"
    return bool(sum(db.execute(sql.format(*pair), (now,)).rowcount for pair in states.items()))
