"""What searches have found, and the spans that they could not complete."""

import json
from collections.abc import Sequence
from typing import Any

from tagfield.db.bulk import insert_rows
from tagfield.db.crawl.lists import reopen, want
from tagfield.db.database import Database

_SEARCHES = "owner >= '{' AND kind = 'search'"  # the first part lets SQLite use its index


def searches(db: Database) -> list[dict[str, Any]]:
    """Each search's `query` (its settings by name), `state`, `coverage`, `results` and `gaps`."""
    rows = db.execute(
        f"""SELECT id, owner, state, coverage, results FROM crawl_lists
        WHERE {_SEARCHES} ORDER BY +id"""
    )
    return [
        {
            "query": json.loads(query),
            "state": state,
            "coverage": coverage,
            "results": results,
            "gaps": gaps(db, list_id),
        }
        for list_id, query, state, coverage, results in rows
    ]


def switch_to(db: Database, query: str) -> list[str]:
    """Want this search. Drop, and return, any other that has never been finished."""
    want(db, "search", query)
    dropped = db.execute(
        f"""UPDATE crawl_lists SET state = 'unwanted', cause = NULL
        WHERE {_SEARCHES} AND owner != ? AND state != 'unwanted' AND coverage = ''
        RETURNING owner""",
        (query,),
    )
    return [other for (other,) in dropped]


def extend_capped(db: Database) -> None:
    reopen(db, f"{_SEARCHES} AND coverage = 'capped'", "json_object('mode', 'newest')")


def gaps(db: Database, list_id: int) -> list[dict[str, Any]]:
    sql = "SELECT since, until, cause FROM search_gaps WHERE list = ? ORDER BY since"
    return [
        {"since": since, "until": until, "cause": cause}
        for since, until, cause in db.execute(sql, (list_id,))
    ]


def add_gap(db: Database, list_id: int, since: int, until: int | None, cause: str) -> bool:
    """Record a span. False if it only extends those of the same cause that it touches."""
    touching = db.execute(
        """DELETE FROM search_gaps WHERE list = ? AND cause = ?
        AND (until < ? - 1 OR since > ? + 1) IS NOT TRUE RETURNING since, until""",
        (list_id, cause, since, until),
    )
    starts, ends = zip((since, until), *touching, strict=True)
    row = (list_id, min(starts), None if None in ends else max(ends), cause)
    db.execute("INSERT INTO search_gaps VALUES (?, ?, ?, ?)", row)
    return len(starts) == 1


def clear_gaps(db: Database, list_id: int, since: int) -> None:
    """Drop the part of each gap that lies at or after `since`, which is about to be read again."""
    db.execute("DELETE FROM search_gaps WHERE list = ? AND since >= ?", (list_id, since))
    db.execute(
        "UPDATE search_gaps SET until = ?2 - 1 WHERE list = ?1 AND (until < ?2) IS NOT TRUE",
        (list_id, since),
    )


def found_among(db: Database, list_id: int, photo_ids: Sequence[str]) -> set[str]:
    sql = """SELECT photo_id FROM search_results
        WHERE photo_id IN (SELECT value FROM json_each(?)) AND list = ?"""
    return {photo_id for (photo_id,) in db.execute(sql, (json.dumps(photo_ids), list_id))}


def add_results(db: Database, list_id: int, photo_ids: Sequence[str]) -> int:
    """Return how many are new to this search."""
    rows = [(photo_id, list_id) for photo_id in photo_ids]
    return insert_rows(db, "INSERT OR IGNORE INTO search_results VALUES {rows}", rows)


def owners_found(db: Database, list_id: int) -> list[str]:
    sql = "SELECT DISTINCT user_id FROM search_results JOIN photos USING (photo_id) WHERE list = ?"
    return [user_id for (user_id,) in db.execute(sql, (list_id,))]
