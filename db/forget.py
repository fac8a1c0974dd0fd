"""Deleting a user's rows."""

import time

from tagfield.db.crawl.state import forget_crawl_state
from tagfield.db.database import Database
from tagfield.db.forgotten import mark_forgotten
from tagfield.db.removals import mark_removal

# In an order that lets each find its rows, and satisfies the foreign keys.
ROWS_OF_USER = {
    "query_scores": """(evaluation, number) IN (
        SELECT evaluations.id, number FROM evaluations JOIN split_queries USING (split)
        WHERE user_id = :user)""",
    "split_queries": "user_id = :user",
    "split_holdouts": "user_id = :user",
    "pools": "photo_id IN (SELECT photo_id FROM photos WHERE user_id = :user)",
    "photos": "user_id = :user",
    "memberships": "user_id = :user",
    "contacts": ":user IN (user_id, contact_id)",
    "users": "user_id = :user",
}
FREE_TEXT = {"runs": "error", "imports": "file"}


def is_stored(db: Database, user_id: str) -> bool:
    """The owner of a photo in a user's own test file may be in a split alone."""
    places = ("users", "split_queries")
    return any(db.value(f"SELECT 1 FROM {t} WHERE user_id = ?", (user_id,)) for t in places)


def screen_names(db: Database) -> list[tuple[str, str]]:
    """Pairs of id and name, also of contacts who were listed but are not in the crawl."""
    return db.execute(
        "SELECT user_id, name FROM users WHERE name NOTNULL"
        " UNION ALL SELECT contact_id, name FROM outside_contacts WHERE name NOTNULL"
    ).fetchall()


def delete_user(db: Database, user_id: str) -> dict[str, int]:
    """Bar the user and count the rows that each table loses, inside the caller's transaction."""
    mark_forgotten(db, user_id)
    db.execute("INSERT INTO unfinished_forgets VALUES (?)", (int(time.time()),))
    _blank_mentions(db, user_id)
    forget_crawl_state(db, user_id)
    lost = {
        table: db.execute(f"DELETE FROM {table} WHERE {rows}", {"user": user_id}).rowcount
        for table, rows in ROWS_OF_USER.items()
    }
    mark_removal(db)
    return lost


def _blank_mentions(db: Database, user_id: str) -> None:
    """File names often spell the @ of an id some other way, so its number alone counts."""
    name = db.value("SELECT name FROM users WHERE user_id = ?", (user_id,))
    mentions = [text.casefold() for text in (user_id.partition("@N")[0], name) if text]
    for table, column in FREE_TEXT.items():
        rows = db.execute(f"SELECT id, {column} FROM {table} WHERE {column} NOTNULL").fetchall()
        db.connection.executemany(
            f"UPDATE {table} SET {column} = '(removed by forget)' WHERE id = ?",
            [(id_,) for id_, text in rows if any(m in text.casefold() for m in mentions)],
        )
