"""A store's rows, in the order in which Flickr lists them, for the simulator."""

import json
from typing import Any

from tagfield.core.fields import FLICKR_FIELDS
from tagfield.db.database import Database

type Rows = list[tuple[Any, ...]]
type Photo = dict[str, Any]  # its id, owner, owner's name and fields
# Flickr dates every photo, so an undated one gets the day on which Flickr opened.
UNDATED = 1076371200
_UPLOADED = f"ifnull(uploaded, {UNDATED})"
_NAME = "coalesce(users.name, users.user_id)"


def user(db: Database, user_id: str) -> tuple[str, bool] | None:
    """The user's screen name, and whether they are gone."""
    row = db.execute(f"SELECT {_NAME}, gone FROM users WHERE user_id = ?", (user_id,)).fetchone()
    return (row[0], bool(row[1])) if row else None


def user_named(db: Database, name: str) -> str | None:
    sql = f"SELECT user_id FROM users WHERE {_NAME} = ? COLLATE NOCASE AND NOT gone"
    found: str | None = db.value(sql, (name,))
    return found


def has_group(db: Database, group_id: str) -> bool:
    return bool(db.value("SELECT 1 FROM groups WHERE group_id = ?", (group_id,)))


def best_connected_user(db: Database) -> str | None:
    found: str | None = db.value(
        "SELECT user_id FROM contacts JOIN users USING (user_id) WHERE NOT gone"
        " GROUP BY user_id ORDER BY count(*) DESC, user_id LIMIT 1"
    ) or db.value("SELECT user_id FROM users WHERE NOT gone")
    return found


def _page(
    db: Database, columns: str, rows: str, order: str, values: Any, size: int, page: int
) -> tuple[int, Rows]:
    total = db.value(f"SELECT count(*) FROM {rows}", values)
    sql = f"SELECT {columns} FROM {rows} ORDER BY {order} LIMIT ? OFFSET ?"
    return total, db.execute(sql, (*values, size, (page - 1) * size)).fetchall()


def contacts(db: Database, user_id: str, size: int, page: int) -> tuple[int, Rows]:
    """The total, and one page of (id, name)."""
    rows = "contacts JOIN users ON users.user_id = contact_id WHERE contacts.user_id = ?"
    return _page(db, f"contact_id, {_NAME}", rows, "2, 1", (user_id,), size, page)


_PHOTO = {"photo_id": "photo_id", "user_id": "user_id", "name": _NAME}
_PHOTO |= {field.name: field.name for field in FLICKR_FIELDS} | {"uploaded": _UPLOADED}
_OWNED = "photos JOIN users USING (user_id)"


def _photo_page(db: Database, columns: dict[str, str], *rest: Any) -> tuple[int, list[Photo]]:
    total, rows = _page(db, ", ".join(columns.values()), *rest)
    return total, [dict(zip(columns, row, strict=True)) for row in rows]


def photos(
    db: Database, user_id: str, since: int, until: int, size: int, page: int
) -> tuple[int, list[Photo]]:
    """The total, and one page."""
    rows = f"{_OWNED} WHERE user_id = ? AND {_UPLOADED} BETWEEN ? AND ?"
    order = f"{_UPLOADED} DESC, photos.id"
    return _photo_page(db, _PHOTO, rows, order, (user_id, since, until), size, page)


def pool(db: Database, group_id: str, size: int, page: int) -> tuple[int, list[Photo]]:
    """Like `photos`, with the time at which each was `added`."""
    rows = f"{_OWNED} JOIN pools USING (photo_id) WHERE group_id = ? AND NOT gone"
    added = f"ifnull(added, {_UPLOADED})"
    order = f"{added} DESC, photos.id"
    return _photo_page(db, _PHOTO | {"added": added}, rows, order, (group_id,), size, page)


def photos_by_key(db: Database, keys: list[int]) -> list[Photo]:
    rows = f"json_each(?) CROSS JOIN {_OWNED} WHERE photos.id = value"
    return _photo_page(db, _PHOTO, rows, "key", (json.dumps(keys),), len(keys), 1)[1]


def search(
    db: Database,
    box: list[float] | None,
    accuracy: int,
    group_id: str | None,
    licenses: list[int],
    taken: list[int | None],
) -> Rows:
    """The key, upload time, tags and other text of each match. `box` is W, S, E, N."""
    conditions: dict[str, Any] = {
        """longitude BETWEEN ? AND ? AND latitude BETWEEN ? AND ?
        AND ifnull(accuracy, 16) >= ?""": box and [box[0], box[2], box[1], box[3], accuracy],
        "photo_id IN (SELECT photo_id FROM pools WHERE group_id = ?)": group_id and [group_id],
        "ifnull(license, 0) IN (SELECT value FROM json_each(?))": (
            [json.dumps(licenses)] if licenses else None
        ),
        f"(ifnull(taken, {_UPLOADED}) NOT BETWEEN ? AND ?) IS NOT TRUE": taken,
    }
    given = {condition: values for condition, values in conditions.items() if values}
    return db.execute(
        f"""SELECT photos.id, {_UPLOADED}, tags, title || ' ' || ifnull(description, '')
        FROM {_OWNED} WHERE NOT gone AND {" AND ".join(given)}""",
        [value for values in given.values() for value in values],
    ).fetchall()


def groups(db: Database, user_id: str) -> Rows:
    """Each (id, name, members, photos in the pool)."""
    return db.execute(
        """SELECT group_id, ifnull(name, group_id), ifnull(members, 1),
            (SELECT count(*) FROM pools WHERE pools.group_id = groups.group_id)
        FROM memberships JOIN groups USING (group_id) WHERE user_id = ? ORDER BY 2, 1""",
        (user_id,),
    ).fetchall()
