"""The photos that have no tag, for which `recommend --untagged` suggests some."""

from collections.abc import Iterator
from typing import Any

from tagfield.core.cleaning import clean_tags
from tagfield.core.fields import QUERY_FIELDS
from tagfield.db.database import Database

PHOTOS_PER_READ = 1024

# A machine tag, such as a camera app adds, counts for nothing.
_UNTAGGED = f"""SELECT user_id, id, photo_id, {", ".join(f.name for f in QUERY_FIELDS.values())}
    FROM photos WHERE user_id {{}} :user AND (user_id, id) > (:user, :key)
    AND (tags = '' OR tags GLOB '*:*=*') ORDER BY user_id, id LIMIT :limit"""


def untagged_photos(db: Database, user_id: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's id and its query, user by user. It holds no connection between two photos."""
    sql, user, key = _UNTAGGED.format("=" if user_id else ">="), user_id or "", 0
    while True:
        with db.session():
            rows = db.execute(sql, {"user": user, "key": key, "limit": PHOTOS_PER_READ}).fetchall()
        for owner, _, photo_id, *values in rows:
            query = dict(zip(QUERY_FIELDS, values, strict=True))
            if not clean_tags(query.pop("tags").split("\t")):
                yield photo_id, query | {"user": owner}
        if len(rows) < PHOTOS_PER_READ:
            return
        user, key, *_ = rows[-1]


def has_user(db: Database, user_id: str) -> bool:
    return bool(db.value("SELECT 1 FROM users WHERE user_id = ?", (user_id,)))
