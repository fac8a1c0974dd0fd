"""Writing what Flickr lists into the collected tables, and removing what it no longer lists."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tagfield.db.bulk import insert_rows
from tagfield.db.crawl.frontier import mark_contacts
from tagfield.db.crawl.lists import Listing
from tagfield.db.database import Database


class Item(NamedTuple):
    """A contact, photo or group in a list."""

    id: str
    user_id: str | None = None  # the contact, or the photo's owner
    name: str | None = None  # of that user, or of the group
    time: int | None = None  # what orders the list: upload, or addition to the pool
    uploaded: int | None = None
    tags: str = ""
    title: str = ""
    is_public: bool = True
    members: int | None = None
    pool_count: int | None = None


def store(db: Database, listing: Listing, items: Sequence[Item]) -> None:
    """An imported row stays 'import', so that no refresh removes it."""
    savers = {"contacts": _contacts, "photos": _photos, "groups": _groups, "pool": _pool}
    savers[listing.kind](db, listing.owner, items)


def _contacts(db: Database, user_id: str, contacts: Sequence[Item]) -> None:
    names = {contact.id: contact.name for contact in contacts}
    inside = dict(
        db.execute(
            "SELECT user_id, name FROM json_each(?) CROSS JOIN users ON user_id = value"
            " WHERE hop NOTNULL",
            (json.dumps(list(names)),),
        )
    )
    outside = [(user_id, contact, names[contact]) for contact in names if contact not in inside]
    insert_rows(db, "INSERT OR REPLACE INTO outside_contacts VALUES {rows}", outside)
    edges = [(user_id, contact, "crawl") for contact in inside]
    insert_rows(db, "INSERT OR IGNORE INTO contacts VALUES {rows}", edges)
    db.connection.executemany(
        "UPDATE users SET name = ? WHERE user_id = ?",
        [(names[known], known) for known in inside if names[known] not in (None, inside[known])],
    )


def _photos(db: Database, user_id: str, photos: Sequence[Item]) -> None:
    _upsert_photos(db, photos, "crawl")


def _pool(db: Database, group_id: str, photos: Sequence[Item]) -> None:
    _upsert_photos(db, photos, "pool")
    insert_rows(
        db,
        """INSERT INTO pools VALUES {rows}
        ON CONFLICT DO UPDATE SET added = excluded.added
        WHERE ifnull(added, 0) != excluded.added""",
        [(group_id, photo.id, photo.time, "crawl") for photo in photos],
    )


def _upsert_photos(db: Database, photos: Sequence[Item], source: str) -> None:
    insert_rows(
        db,
        """INSERT INTO users (user_id, name) VALUES {rows}
        ON CONFLICT DO UPDATE SET name = excluded.name WHERE name ISNULL""",
        list({photo.user_id: photo.name for photo in photos}.items()),
    )
    columns = "(uploaded, tags, title, source)"
    latest = """(ifnull(excluded.uploaded, uploaded), excluded.tags, excluded.title,
        iif(source = 'pool', excluded.source, source))"""
    insert_rows(
        db,
        f"""INSERT INTO photos (photo_id, user_id, uploaded, tags, title, source) VALUES {{rows}}
        ON CONFLICT DO UPDATE SET {columns} = {latest}
        WHERE user_id = excluded.user_id AND {columns} IS NOT {latest}""",
        [(p.id, p.user_id, p.uploaded, p.tags, p.title, source) for p in photos],
    )


def _groups(db: Database, user_id: str, groups: Sequence[Item]) -> None:
    many = db.connection.executemany
    many(
        """INSERT INTO groups VALUES (?1, ?2, ?3, ?4, iif(?4 = 0, 'complete', 'not fetched'))
        ON CONFLICT DO UPDATE SET name = ?2, members = ?3, pool_count = ?4""",
        [(group.id, group.name, group.members, group.pool_count) for group in groups],
    )
    many(
        "INSERT OR IGNORE INTO memberships VALUES (?, ?, 'crawl')",
        [(user_id, group.id) for group in groups],
    )
    many(
        "INSERT OR IGNORE INTO crawl_lists (kind, owner, phase, hop) VALUES ('pool', ?, 2, 0)",
        [(group.id,) for group in groups if group.pool_count != 0],
    )


def mark(db: Database, listing: Listing) -> None:
    """Tell the collected tables how much of this list they hold."""
    state = "complete" if listing.coverage == "complete" else "capped"
    if listing.kind == "contacts":
        mark_contacts(db, listing.owner)
    else:
        _set_state(db, listing, state)


def _set_state(db: Database, listing: Listing, state: str) -> None:
    table, key = ("groups", "group_id") if listing.kind == "pool" else ("users", "user_id")
    sql = f"UPDATE {table} SET {listing.kind}_state = ? WHERE {key} = ?"
    db.execute(sql, (state, listing.owner))


def already_held(db: Database, listing: Listing, photos: Sequence[Item]) -> set[str]:
    """Those of these photos that the store has in this photo list or pool."""
    rows = (
        "pools WHERE group_id = ?1" if listing.kind == "pool" else "photos WHERE source != 'pool'"
    )
    sql = f"SELECT photo_id FROM {rows} AND photo_id IN (SELECT value FROM json_each(?2))"
    ids = json.dumps([photo.id for photo in photos])
    return {photo_id for (photo_id,) in db.execute(sql, (listing.owner, ids))}


def count_photos(db: Database, user_id: str, since: int | None, until: int | None) -> int:
    sql = f"SELECT count(*) FROM ({_CRAWLED['photos']})"
    return int(db.value(sql, {"owner": user_id, "since": since, "until": until}))


_CRAWLED = {
    "contacts": """SELECT contact_id AS item, NULL AS time FROM contacts
        WHERE user_id = :owner AND source = 'crawl'
        UNION ALL SELECT contact_id, NULL FROM outside_contacts WHERE user_id = :owner""",
    "photos": """SELECT photo_id AS item, uploaded AS time FROM photos
        WHERE user_id = :owner AND source = 'crawl'
        AND (uploaded < :since OR uploaded > :until) IS NOT TRUE""",
    "groups": """SELECT group_id AS item, NULL AS time FROM memberships
        WHERE user_id = :owner AND source = 'crawl'""",
    "pool": """SELECT photo_id AS item, added AS time FROM pools
        WHERE group_id = :owner AND source = 'crawl'""",
}


def unlisted(
    db: Database, listing: Listing, floor: int | None, since: int | None, until: int | None
) -> list[str]:
    """The crawled rows later than `floor` that no listing of this run has shown."""
    rows = db.execute(
        f"""SELECT item FROM ({_CRAWLED[listing.kind]}) WHERE (:floor ISNULL OR time > :floor)
        AND item NOT IN (SELECT item FROM crawl_items WHERE list = :id)""",
        {"owner": listing.owner, "id": listing.id, "floor": floor, "since": since, "until": until},
    )
    return [item for (item,) in rows]


_ITEMS = "(SELECT value FROM json_each(:items))"
_REMOVALS = {
    "contacts": (
        f"contacts WHERE user_id = :owner AND contact_id IN {_ITEMS} AND source = 'crawl'",
        f"outside_contacts WHERE user_id = :owner AND contact_id IN {_ITEMS}",
    ),
    "photos": (
        f"pools WHERE photo_id IN {_ITEMS} AND source = 'crawl'",
        f"photos WHERE photo_id IN {_ITEMS}",
    ),
    "groups": (f"memberships WHERE user_id = :owner AND group_id IN {_ITEMS}",),
    "pool": (
        f"pools WHERE group_id = :owner AND photo_id IN {_ITEMS}",
        f"""photos WHERE photo_id IN {_ITEMS} AND source = 'pool'
        AND NOT EXISTS (SELECT 1 FROM pools WHERE pools.photo_id = photos.photo_id)""",
    ),
}


def remove(db: Database, listing: Listing, items: list[str]) -> None:
    for rows in _REMOVALS[listing.kind]:
        db.execute(f"DELETE FROM {rows}", {"owner": listing.owner, "items": json.dumps(items)})


def mark_not_fetched(db: Database, listing: Listing) -> None:
    _set_state(db, listing, "not fetched")


def mark_gone(db: Database, user_id: str, now: float) -> int:
    """Remove what was crawled of a deleted or hidden user, and count it. Edges to them stay."""
    photos = "photos WHERE user_id = :user AND source != 'import'"
    lists = "owner = :user AND kind != 'pool'"
    for sql in (
        f"DELETE FROM pools WHERE source = 'crawl' AND photo_id IN (SELECT photo_id FROM {photos})",
        f"DELETE FROM crawl_items WHERE list IN (SELECT id FROM crawl_lists WHERE {lists})",
        f"""UPDATE crawl_lists SET state = 'gone', coverage = '', newest = NULL, oldest = NULL,
        pages = 0, listed = :now, listed_whole = :now, progress = NULL, cause = NULL
        WHERE {lists}""",
        """UPDATE users SET gone = 1, contacts_state = 'not fetched',
        photos_state = 'not fetched', groups_state = 'not fetched' WHERE user_id = :user""",
    ):
        db.execute(sql, {"user": user_id, "now": now})
    return sum(
        db.execute(f"DELETE FROM {rows}", {"user": user_id}).rowcount
        for rows in (
            photos,
            "contacts WHERE user_id = :user AND source = 'crawl'",
            "outside_contacts WHERE user_id = :user",
            "memberships WHERE user_id = :user AND source = 'crawl'",
        )
    )


def mark_present(db: Database, user_id: str) -> None:
    """If the user was gone, want their other lists again."""
    if db.execute("UPDATE users SET gone = 0 WHERE user_id = ? AND gone", (user_id,)).rowcount:
        db.execute(
            "UPDATE crawl_lists SET state = 'pending'"
            " WHERE owner = ? AND kind IN ('contacts', 'groups') AND state = 'gone'",
            (user_id,),
        )
