"""The photos that are new or changed since a build, which count in a query at once."""

from typing import Any

from tagfield.core.fields import QUERY_FIELDS
from tagfield.db.bulk import Column
from tagfield.db.database import Database

# A user's newest photos are sought among this many from each end of what has arrived, since a
# crawl stores the newest first and a file may hold them last. That bounds a query's time.
CANDIDATES = 2000

_NEW = """SELECT id FROM photos WHERE user_id = :user AND id > (
    SELECT min(:key, ifnull(min(highest_key), :key)) FROM photo_key_drops
    WHERE revision > :revision)"""
_EDITED = "SELECT photo AS id FROM photo_edits WHERE user_id = :user AND revision > :revision"
_CANDIDATES = " UNION ALL ".join(
    f"SELECT * FROM ({keys} ORDER BY id {direction} LIMIT {CANDIDATES})"
    for keys in (_NEW, _EDITED)
    for direction in ("ASC", "DESC")
)
_FRESH = f"""SELECT id, {", ".join(field.name for field in QUERY_FIELDS.values())} FROM photos
    WHERE id IN (
        SELECT id FROM photos WHERE id IN ({_CANDIDATES})
        AND source != 'pool' AND tags != '' AND (uploaded > :until) IS NOT TRUE
        ORDER BY uploaded DESC NULLS FIRST, id DESC LIMIT :limit)
    ORDER BY uploaded NULLS LAST, id"""


def read_watermark(db: Database) -> tuple[int, int]:
    """The photos' highest key and their revision, from which `fresh_photos` counts."""
    sql = "SELECT (SELECT ifnull(max(id), 0) FROM photos), revision FROM tallies"
    key, revision = db.execute(f"{sql} WHERE name = 'photos'").fetchone()
    return key, revision


def fresh_photos(
    db: Database, user_id: str, watermark: Column, until: int | None, limit: int
) -> list[tuple[int, dict[str, Any]]]:
    """A user's newest tagged photos of those that were added or changed after `watermark`.

    Args:
        watermark: `Corpus.watermark`. A changed photo may be in that corpus too, as it was.
        until: Leave out photos uploaded after this Unix time.
        limit: The most photos to give.

    Returns:
        Each photo's key (`photos.id`), and its known fields by query key, with the tags as a
        list, spelled as given. The oldest comes first, and undated photos last.
    """
    key, revision = map(int, watermark)
    asked = {"user": user_id, "key": key, "revision": revision, "until": until, "limit": limit}
    photos = []
    for key, *values in db.execute(_FRESH, asked):
        photo = {k: v for k, v in zip(QUERY_FIELDS, values, strict=True) if v not in (None, "")}
        photos.append((key, photo | {"tags": photo["tags"].split("\t")}))
    return photos


def drop_edits_up_to(db: Database, watermark: Column) -> None:
    """Forget the changes that an index has taken in, in the transaction that publishes it."""
    for table in ("photo_edits", "photo_key_drops"):
        db.execute(f"DELETE FROM {table} WHERE revision <= ?", (int(watermark[1]),))
