"""A store's rows, in the order in which Flickr lists them, for the simulator."""

from typing import Any

from tagfield.db.database import Database

Rows = list[tuple[Any, ...]]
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


_PHOTO = f"photo_id, user_id, {_NAME}, {_UPLOADED}, tags, title"


def photos(
    db: Database, user_id: str, since: int, until: int, size: int, page: int
) -> tuple[int, Rows]:
    """The total, and one page of (id, owner, owner's name, uploaded, tags, title)."""
    rows = f"photos JOIN users USING (user_id) WHERE user_id = ? AND {_UPLOADED} BETWEEN ? AND ?"
    return _page(db, _PHOTO, rows, "4 DESC, photos.id", (user_id, since, until), size, page)


def pool(db: Database, group_id: str, size: int, page: int) -> tuple[int, Rows]:
    """Like `photos`, and the time at which each was added."""
    rows = """pools JOIN photos USING (photo_id) JOIN users USING (user_id)
        WHERE group_id = ? AND NOT gone"""
    columns = f"{_PHOTO}, ifnull(added, {_UPLOADED})"
    return _page(db, columns, rows, "7 DESC, photos.id", (group_id,), size, page)


def groups(db: Database, user_id: str) -> Rows:
    """Each (id, name, members, photos in the pool)."""
    return db.execute(
        """SELECT group_id, ifnull(name, group_id), ifnull(members, 1),
            (SELECT count(*) FROM pools WHERE pools.group_id = groups.group_id)
        FROM memberships JOIN groups USING (group_id) WHERE user_id = ? ORDER BY 2, 1""",
        (user_id,),
    ).fetchall()
