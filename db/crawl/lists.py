"""The queue of lists to fetch, and how far each has got."""

import json
from collections.abc import Container, Iterable
from contextlib import closing
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from tagfield.db.bulk import insert_rows
from tagfield.db.database import Database

Kind = Literal["photos", "contacts", "groups", "pool"]
# A list is fetched for the first time (or further back), or refreshed at its newest or whole.
Mode = Literal["first", "newest", "whole"]


@dataclass
class PageCursor:
    """Where one listing stands. It commits with each page, so a crawl resumes at any page."""

    mode: Mode = "first"
    page: int = 1
    listing: int = 1  # 2 while a second listing checks what the first one lacked
    undated: bool = False  # the pages are those of the whole photostream
    pages: int | None = None  # as the first reply promised
    total: int | None = None  # as the last reply said
    shown: int = 0
    top: int | None = None  # the times of the first and last photos shown
    bottom: int | None = None
    reread_from: int = 0  # the page at which the list was last found to have shrunk
    rereads: int = 0
    doubted: bool = False  # this page has had one suspicious answer
    refused: bool = False  # this page has been answered once with "not found"
    earlier_floor: int | None = None  # the listings before vouched for photos later than this
    earlier_was_empty: bool = False


@dataclass
class Listing:
    """A row of crawl_lists."""

    id: int
    kind: Kind
    owner: str
    phase: int
    hop: int
    state: str
    coverage: str
    newest: int | None
    oldest: int | None
    pages: int
    listed: float
    listed_whole: float
    cause: str | None
    progress: PageCursor = field(default_factory=PageCursor)


_COLUMNS = ", ".join(column.name for column in fields(Listing))


def _first_free(db: Database, rows: str, busy: Container[int], **values: Any) -> Listing | None:
    with closing(db.execute(f"SELECT {_COLUMNS} FROM crawl_lists WHERE {rows}", values)) as found:
        for *columns, progress in found:
            if columns[0] not in busy:
                listing = Listing(*columns)
                listing.progress = PageCursor(**json.loads(progress or "{}"))
                return listing
    return None


def next_pending(db: Database, busy: Container[int]) -> Listing | None:
    return _first_free(db, "state = 'pending' ORDER BY phase, hop, id", busy)


_STALE = {
    "newest": "state IN ('done', 'held') AND listed < :before ORDER BY listed",
    "whole": "state IN ('done', 'held', 'gone') AND listed_whole < :before ORDER BY listed_whole",
}


def next_stale(db: Database, mode: Mode, before: float, busy: Container[int]) -> Listing | None:
    """The list that has waited longest for a refresh of this depth."""
    if listing := _first_free(db, _STALE[mode], busy, before=before):
        listing.progress = PageCursor(mode)
    return listing


def count_stale(db: Database, mode: Mode, before: float) -> int:
    sql = f"SELECT count(*) FROM crawl_lists WHERE {_STALE[mode]}"
    return int(db.value(sql, {"before": before}))


def is_current(db: Database, listing: Listing) -> bool:
    """False if the list was forgotten or closed while its call was in flight."""
    sql = "SELECT 1 FROM crawl_lists WHERE (id, owner, kind, state) = (?, ?, ?, ?)"
    return bool(db.value(sql, (listing.id, listing.owner, listing.kind, listing.state)))


def save(db: Database, listing: Listing) -> None:
    is_under_way = listing.state in ("pending", "failed")
    progress = json.dumps(asdict(listing.progress)) if is_under_way else None
    db.execute(
        "UPDATE crawl_lists SET state = :state, coverage = :coverage, newest = :newest,"
        " oldest = :oldest, pages = :pages, listed = :listed, listed_whole = :listed_whole,"
        " cause = :cause, progress = :progress WHERE id = :id",
        vars(listing) | {"progress": progress},
    )
    if not is_under_way:
        clear_shown(db, listing)


def note_shown(db: Database, listing: Listing, items: Iterable[tuple[str, str | None]]) -> int:
    """Record items and the users they are about. Return how many are new to this listing."""
    return insert_rows(
        db,
        "INSERT INTO crawl_items VALUES {rows}"
        " ON CONFLICT DO UPDATE SET listing = excluded.listing WHERE listing < excluded.listing",
        [(listing.id, item, user_id, listing.progress.listing) for item, user_id in items],
    )


def were_all_shown(db: Database, listing: Listing, items: list[str]) -> bool:
    """Whether there are items, and this listing has shown every one before."""
    return bool(items) and not db.value(
        """SELECT 1 FROM json_each(?) WHERE NOT EXISTS (
            SELECT 1 FROM crawl_items WHERE (list, item, listing) = (?, value, ?))""",
        (json.dumps(items), listing.id, listing.progress.listing),
    )


def clear_shown(db: Database, listing: Listing) -> None:
    db.execute("DELETE FROM crawl_items WHERE list = ?", (listing.id,))


def retry_set_aside(db: Database) -> None:
    db.execute("UPDATE crawl_lists SET state = 'pending', cause = NULL WHERE state = 'failed'")


def relist_held(db: Database) -> None:
    db.execute(
        "UPDATE crawl_lists SET state = 'pending', progress = json_object('mode', 'whole')"
        " WHERE state = 'held'"
    )
