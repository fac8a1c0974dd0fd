"""Marks that data was withdrawn, and may linger in stages and in the store's free space.

Triggers set the mark when a photo is deleted or loses its place, and take it out of every split.
"""

from tagfield.db.database import Database
from tagfield.db.liveness import is_alive

FORGETTING = "forgetting"


def mark_removal(db: Database) -> None:
    """Suspect all that is not derived from the data as it stands, in the caller's transaction."""
    db.execute("UPDATE tallies SET removed = revision")


def removals(db: Database) -> dict[str, int]:
    """The revision of each collected table after its last removal."""
    return dict(db.execute("SELECT name, removed FROM tallies"))


def predates(inputs: dict[str, int], removed: dict[str, int]) -> bool:
    """Whether what was derived from the revisions `inputs` may hold what has been `removed`."""
    return any(inputs.get(table, since) < since for table, since in removed.items())


def forget_is_unfinished(db: Database) -> bool:
    return bool(db.value("SELECT count(*) FROM unfinished_forgets"))


def forget_was_killed(db: Database) -> bool:
    return forget_is_unfinished(db) and not is_alive(db, FORGETTING)


def erasure_is_due(db: Database) -> bool:
    return forget_is_unfinished(db) or bool(db.value("SELECT max(removed > erased) FROM tallies"))


def mark_erased(db: Database, erased: dict[str, int]) -> None:
    """`erased` is what `removals` gave before the work began, as a crawl may have added more."""
    with db.writing():
        db.execute("DELETE FROM unfinished_forgets")
        db.connection.executemany("UPDATE tallies SET erased = ?2 WHERE name = ?1", erased.items())
