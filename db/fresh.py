"""The photos that are new or changed since a build, which count in a query at once."""

from typing import Any

from tagfield.core.fields import QUERY_FIELDS
from tagfield.db.bulk import Column
from tagfield.db.database import Database

# The most of one user's new photos, and of their edited ones, that a query looks through.
MAX_CANDIDATES = 100_000

_NEW = """photos WHERE user_id = :user AND id > (
    SELECT min(:key, ifnull(min(highest_key), :key)) FROM photo_key_drops
    WHERE revision > :revision) ORDER BY id DESC"""
_EDITED = """photo_edits AS edit CROSS JOIN photos ON id = photo
    WHERE edit.user_id = :user AND revision > :revision ORDER BY photo DESC"""
_CANDIDATES = " UNION ALL ".join(
    f"""SELECT id FROM (
        SELECT id FROM (SELECT id, uploaded, source, tags FROM {rows} LIMIT {MAX_CANDIDATES})
        WHERE source != 'pool' AND tags != '' AND (uploaded > :until) IS NOT TRUE
        ORDER BY uploaded DESC NULLS FIRST, id DESC LIMIT :limit)"""
    for rows in (_NEW, _EDITED)
)
_FRESH = f"""SELECT id, {", ".join(field.name for field in QUERY_FIELDS.values())} FROM photos
    WHERE id IN ({_CANDIDATES}) ORDER BY uploaded DESC NULLS FIRST, id DESC LIMIT :limit"""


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
    return photos[::-1]


def drop_edits_up_to(db: Database, watermark: Column) -> None:
    """Forget the changes that an index has taken in, in the transaction that publishes it."""
    for table in ("photo_edits", "photo_key_drops"):
        db.execute(f"DELETE FROM {table} WHERE revision <= ?", (int(watermark[1]),))
