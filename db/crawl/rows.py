"""Writing what Flickr lists into the collected tables, and removing what it no longer lists."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagfield.core.fields import FLICKR_FIELDS, Source
from tagfield.db.bulk import insert_rows
from tagfield.db.crawl.frontier import MARK_CONTACTS
from tagfield.db.crawl.lists import Listing
from tagfield.db.database import Database
from tagfield.db.photos import write_photos


class Item(NamedTuple):
    """A contact, photo or group in a list."""

    id: str
    user_id: str | None = None  # the contact, or the photo's owner
    name: str | None = None  # of that user, or of the group
    time: int | None = None  # what orders the list: upload, or addition to the pool
    fields: Mapping[str, Any] = frozendict()  # a photo's or a group's other columns
    is_public: bool = True

    @property
    def uploaded(self) -> int | None:
        return self.fields.get("uploaded")


@dataclass(frozen=True)
class ListRows:
    """The rows that one kind of list holds. An imported row stays 'import', and is never removed.

    Each statement takes the list's `:owner`. A list that only adds rows needs only `store`.
    """

    store: Callable[[Database, Listing[Any], Sequence[Item]], None]
    crawled: str = "SELECT '' AS item, 0 AS time WHERE 0"  # selects the rows that came from Flickr
    removal: tuple[str, ...] = ()  # of the `:items`, which went `:now`
    marking: str = ""  # records the list's `:state`
    closing: tuple[str, ...] = ()  # once Flickr no longer shows the list
    stored: str = ""  # of a photo list: the table and condition for the photos that it has given
    count: str = ""  # of a photo list: counts its crawled photos, for a column `owner`

    def unlisted(
        self, db: Database, listing: Listing[Any], since: int | None, until: int | None
    ) -> list[tuple[str, int | None]]:
        """The crawled rows that no listing of this run has shown."""
        return db.execute(
            f"""SELECT item, time FROM ({self.crawled})
            WHERE item NOT IN (SELECT item FROM crawl_items WHERE list = :id)""",
            {"owner": listing.owner, "id": listing.id, "since": since, "until": until},
        ).fetchall()

    def held(self, db: Database, owner: str, photos: Sequence[Item]) -> set[str]:
        """Those of these photos that the store has from this list."""
        ids = json.dumps([photo.id for photo in photos])
        sql = f"SELECT photo_id FROM {self.stored} AND photo_id IN {_ITEMS}"
        return {photo_id for (photo_id,) in db.execute(sql, {"owner": owner, "items": ids})}

    def remove(self, db: Database, owner: str, items: list[str]) -> None:
        for sql in self.removal:
            db.execute(sql, {"owner": owner, "items": json.dumps(items), "now": int(time.time())})

    def mark(self, db: Database, listing: Listing[Any]) -> None:
        """Tell the collected tables how much of this list they hold."""
        state = "complete" if listing.coverage == "complete" else "capped"
        db.execute(self.marking, {"owner": listing.owner, "state": state})

    def close(self, db: Database, owner: str) -> None:
        for sql in self.closing or (self.marking,):
            db.execute(sql, {"owner": owner, "state": "not fetched"})


def _store_contacts(db: Database, listing: Listing[Any], contacts: Sequence[Item]) -> None:
    names = {contact.id: contact.name for contact in contacts}
    values = {"owner": listing.owner, "names": json.dumps(names), "now": int(time.time())}
    if listing.coverage:
        db.execute(
            """INSERT INTO contact_changes SELECT :owner, key, :now, NULL FROM json_each(:names)
            WHERE key NOT IN (SELECT contact_id FROM contacts WHERE user_id = :owner)
            AND key NOT IN (SELECT contact_id FROM outside_contacts WHERE user_id = :owner)""",
            values,
        )
    inside = db.execute(
        """SELECT user_id, name FROM json_each(:names) CROSS JOIN users ON user_id = key
        WHERE hop NOTNULL""",
        values,
    ).fetchall()
    insert_rows(
        db,
        "INSERT OR IGNORE INTO contacts VALUES {rows}",
        [(listing.owner, contact, "crawl") for contact, _ in inside],
    )
    db.connection.executemany(
        "UPDATE users SET name = ? WHERE user_id = ?",
        [(new, contact) for contact, old in inside if (new := names.pop(contact)) and new != old],
    )
    outside = [(listing.owner, *contact) for contact in names.items()]
    insert_rows(db, "INSERT OR REPLACE INTO outside_contacts VALUES {rows}", outside)
    db.execute(
        """UPDATE crawl_lists SET first_listed = :now
        WHERE (owner, kind) = (:owner, 'contacts') AND first_listed ISNULL""",
        values,
    )


def store_photos(db: Database, photos: Sequence[Item], source: Source) -> None:
    """Store photos as Flickr shows them now, with their owners."""
    insert_rows(
        db,
        """INSERT INTO users (user_id, name) VALUES {rows}
        ON CONFLICT DO UPDATE SET name = excluded.name WHERE name ISNULL""",
        list({photo.user_id: photo.name for photo in photos}.items()),
    )
    columns = {
        "photo_id": [photo.id for photo in photos],
        "user_id": [photo.user_id for photo in photos],
        "source": [source] * len(photos),
    } | {field.name: [photo.fields[field.name] for photo in photos] for field in FLICKR_FIELDS}
    write_photos(db, columns, "mirror")


def _store_pool(db: Database, listing: Listing[Any], photos: Sequence[Item]) -> None:
    store_photos(db, photos, "pool")
    insert_rows(
        db,
        """INSERT INTO pools VALUES {rows}
        ON CONFLICT DO UPDATE SET added = excluded.added
        WHERE ifnull(added, 0) != excluded.added""",
        [(listing.owner, photo.id, photo.time, "crawl") for photo in photos],
    )


def _store_groups(db: Database, listing: Listing[Any], groups: Sequence[Item]) -> None:
    many = db.connection.executemany
    many(
        """INSERT INTO groups VALUES (:id, :name, :members, :pool_count,
            iif(:pool_count = 0, 'complete', 'not fetched'))
        ON CONFLICT DO UPDATE SET name = :name, members = :members, pool_count = :pool_count""",
        [{"id": group.id, "name": group.name, **group.fields} for group in groups],
    )
    many(
        "INSERT OR IGNORE INTO memberships VALUES (?, ?, 'crawl')",
        [(listing.owner, group.id) for group in groups],
    )
    many(
        "INSERT OR IGNORE INTO crawl_lists (kind, owner, phase, hop) VALUES ('pool', ?, 2, 0)",
        [(group.id,) for group in groups if group.fields["pool_count"] != 0],
    )


_ITEMS = "(SELECT value FROM json_each(:items))"
_WITHIN_DATES = "(uploaded < :since OR uploaded > :until) IS NOT TRUE"
_LASTING = "user_id = :owner AND removed ISNULL"

CONTACTS = ListRows(
    _store_contacts,
    crawled="""SELECT contact_id AS item, NULL AS time FROM contacts
        WHERE user_id = :owner AND source = 'crawl'
        UNION ALL SELECT contact_id, NULL FROM outside_contacts WHERE user_id = :owner""",
    removal=(
        f"""INSERT INTO contact_changes SELECT :owner, value, NULL, NULL FROM json_each(:items)
        WHERE value NOT IN (SELECT contact_id FROM contact_changes WHERE {_LASTING})""",
        f"UPDATE contact_changes SET removed = :now WHERE {_LASTING} AND contact_id IN {_ITEMS}",
        f"""DELETE FROM contacts
        WHERE user_id = :owner AND contact_id IN {_ITEMS} AND source = 'crawl'""",
        f"DELETE FROM outside_contacts WHERE user_id = :owner AND contact_id IN {_ITEMS}",
    ),
    marking=MARK_CONTACTS,
    closing=(
        "UPDATE users SET contacts_state = :state WHERE user_id = :owner",
        "DELETE FROM contact_changes WHERE user_id = :owner",
        "UPDATE crawl_lists SET first_listed = NULL WHERE (owner, kind) = (:owner, 'contacts')",
    ),
)
GROUPS = ListRows(
    _store_groups,
    crawled="""SELECT group_id AS item, NULL AS time FROM memberships
        WHERE user_id = :owner AND source = 'crawl'""",
    removal=(f"DELETE FROM memberships WHERE user_id = :owner AND group_id IN {_ITEMS}",),
    marking="UPDATE users SET groups_state = :state WHERE user_id = :owner",
)
# An owner's list speaks for all of their photos, also those met in a pool or a search.
PHOTOSTREAM = ListRows(
    lambda db, listing, photos: store_photos(db, photos, "crawl"),
    crawled=f"""SELECT photo_id AS item, uploaded AS time FROM photos
        WHERE user_id = :owner AND source != 'import' AND {_WITHIN_DATES}""",
    removal=(
        f"DELETE FROM pools WHERE photo_id IN {_ITEMS} AND source = 'crawl'",
        f"DELETE FROM crawl_items WHERE item IN {_ITEMS}",
        f"DELETE FROM photos WHERE photo_id IN {_ITEMS}",
    ),
    marking="UPDATE users SET photos_state = :state WHERE user_id = :owner",
    stored="photos WHERE source IN ('crawl', 'import')",
    count="SELECT count(*) FROM photos WHERE user_id = owner AND source = 'crawl'",
)
POOL = ListRows(
    _store_pool,
    crawled="""SELECT photo_id AS item, added AS time FROM pools
        WHERE group_id = :owner AND source = 'crawl'""",
    removal=(
        f"DELETE FROM pools WHERE group_id = :owner AND photo_id IN {_ITEMS}",
        f"""DELETE FROM photos WHERE photo_id IN {_ITEMS} AND source = 'pool'
        AND NOT EXISTS (SELECT 1 FROM pools WHERE pools.photo_id = photos.photo_id)""",
    ),
    marking="UPDATE groups SET pool_state = :state WHERE group_id = :owner",
    stored="pools WHERE group_id = :owner",
    count="SELECT count(*) FROM pools WHERE group_id = owner AND source = 'crawl'",
)


def count_photos(db: Database, user_id: str, since: int | None, until: int | None) -> int:
    """The photos that came from the user's own list."""
    return int(
        db.value(
            f"SELECT ({PHOTOSTREAM.count} AND {_WITHIN_DATES}) FROM (SELECT :owner AS owner)",
            {"owner": user_id, "since": since, "until": until},
        )
    )


def _remove_photos(db: Database, condition: str, **values: str) -> int:
    sql = f"SELECT photo_id FROM photos WHERE {condition} AND source != 'import'"
    if photo_ids := [photo_id for (photo_id,) in db.execute(sql, values)]:
        PHOTOSTREAM.remove(db, "", photo_ids)
    return len(photo_ids)


def remove_photos(db: Database, photo_ids: list[str]) -> int:
    """Remove and count those that came from Flickr."""
    return _remove_photos(db, f"photo_id IN {_ITEMS}", items=json.dumps(photo_ids))


def mark_gone(db: Database, user_id: str, now: float) -> int:
    """Remove what was crawled of a deleted or hidden user, and count it. Edges to them stay."""
    lists = "owner = :user AND kind != 'pool'"
    for sql in (
        f"DELETE FROM crawl_items WHERE list IN (SELECT id FROM crawl_lists WHERE {lists})",
        f"""UPDATE crawl_lists SET state = 'gone', coverage = '', newest = NULL, oldest = NULL,
        pages = 0, listed = :now, listed_whole = :now, progress = NULL, cause = NULL
        WHERE {lists}""",
        "UPDATE users SET gone = 1 WHERE user_id = :user",
    ):
        db.execute(sql, {"user": user_id, "now": now})
    for rows in (CONTACTS, GROUPS):
        rows.close(db, user_id)
    return _remove_photos(db, "user_id = :user", user=user_id) + sum(
        db.execute(f"DELETE FROM {rows}", {"user": user_id}).rowcount
        for rows in (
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
