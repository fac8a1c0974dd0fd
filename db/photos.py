"""Writing photos, for crawls, imports and the simulated world alike, and reading them by key."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from tagfield.core.errors import InputError
from tagfield.core.fields import PHOTO_FIELDS, PLACE, TAG_LIMIT
from tagfield.db.bulk import Column, as_list, insert_columns, longest_text
from tagfield.db.database import Database

type Rule = Literal["add", "replace tags", "mirror"]

# A photo keeps the source that first stored it, unless the new one knows more about it.
_SOURCE = """iif(source = 'pool' OR (source, excluded.source) = ('search', 'crawl'),
    excluded.source, source)"""


class OwnerClash(InputError):
    def __init__(self, photo_id: str, owner: str) -> None:
        super().__init__(f"photo {photo_id!r} has the owner {owner!r} in the store")
        self.photo_id, self.owner = photo_id, owner


class TooManyTags(InputError):
    def __init__(self, photo_id: str, count: int) -> None:
        super().__init__(
            f"photo {photo_id!r} has {count:,} tags, and the limit is {TAG_LIMIT:,}; "
            "remove it, or check that the id column names photos"
        )
        self.photo_id = photo_id


def write_photos(
    db: Database, photos: Mapping[str, Column], rule: Rule = "add", *, likely_new: bool = False
) -> int:
    """Add or update photos in the caller's transaction, and count those added or changed.

    Args:
        photos: Columns of one length: `photo_id`, `user_id`, and any of `source` and the
            `PHOTO_FIELDS`. The owners must be in `users`.
        rule: What becomes of a photo that is stored already. With "add" it gains the new tags
            and every value that is known, and with "replace tags" it also loses its other tags.
            "mirror" is for what Flickr shows now: an unknown value erases the stored one, so
            that a withdrawn place goes. A crawl cannot be asked to mend its input, so "mirror"
            also cuts tags to the limit and skips a photo that has another owner.
        likely_new: Try a plain insert first, which is faster unless some photo is stored already.

    Raises:
        OwnerClash, TooManyTags: The caller must roll back.
    """
    refusals: list[InputError] = []

    def note_clash(photo_id: str, owner: str) -> bool:
        refusals.append(OwnerClash(photo_id, owner))
        return False

    def within_limit(photo_id: str, tags: str) -> str:
        if (count := tags.count("\t") + 1) <= TAG_LIMIT:
            return tags
        refusals.append(TooManyTags(photo_id, count))
        return "\t".join(tags.split("\t", TAG_LIMIT)[:TAG_LIMIT])

    def with_new_tags(photo_id: str, stored: str, given: str) -> str:
        known = {"", *stored.split("\t")}
        new = [tag for tag in dict.fromkeys(given.split("\t")) if tag not in known]
        return within_limit(photo_id, "\t".join(filter(None, [stored, *new])))

    columns = dict(photos)
    if longest_text(columns.get("tags", [])) >= TAG_LIMIT:
        ids, tags = as_list(columns["photo_id"]), as_list(columns["tags"])
        columns["tags"] = [*map(within_limit, ids, tags, strict=True)]
    latest = _mirrored(columns) if rule == "mirror" else _merged(rule)
    names, values = ", ".join(["source", *latest]), ", ".join([_SOURCE, *latest.values()])
    clash = "0"
    if rule != "mirror":
        clash = "note_clash(photo_id, user_id)"
        db.connection.create_function("note_clash", 2, note_clash)
        db.connection.create_function("with_new_tags", 3, with_new_tags)
    # OR FAIL spares SQLite a journal for each statement; a failure undoes the whole transaction.
    insert = f"INSERT OR FAIL INTO photos ({', '.join(columns)}) VALUES {{rows}} ON CONFLICT DO"
    upsert = f"""{insert} UPDATE SET ({names}) = ({values})
        WHERE iif(user_id = excluded.user_id, ({names}) IS NOT ({values}), {clash})"""
    changed = insert_columns(db, f"{insert} NOTHING", [*columns.values()]) if likely_new else 0
    if changed < len(columns["photo_id"]):
        changed += insert_columns(db, upsert, [*columns.values()])
    if refusals and rule != "mirror":
        raise refusals[0]
    return changed


def _mirrored(columns: Mapping[str, Column]) -> dict[str, str]:
    """SQL for the new value of each field. Nobody can withdraw the date of an upload."""
    latest = {name: f"excluded.{name}" for name in columns if name in PHOTO_FIELDS}
    return latest | {"uploaded": "ifnull(excluded.uploaded, uploaded)"}


def _merged(rule: Rule) -> dict[str, str]:
    latest = {name: f"ifnull(nullif(excluded.{name}, ''), {name})" for name in PHOTO_FIELDS}
    moved = "excluded.latitude != latitude OR excluded.longitude != longitude"
    latest |= {name: f"iif({moved}, excluded.{name}, {latest[name]})" for name in PLACE}
    added = "iif(tags = excluded.tags, tags, with_new_tags(photo_id, tags, excluded.tags))"
    return latest | {"tags": added if rule == "add" else "excluded.tags"}


def read_photos(db: Database, keys: Column, names: Sequence[str]) -> dict[int, tuple[Any, ...]]:
    """The named columns of the photos with these keys (`photos.id`), less any that have gone."""
    rows = db.execute(
        f"SELECT id, {', '.join(names)} FROM photos WHERE id IN (SELECT value FROM json_each(?))",
        (json.dumps(as_list(keys)),),
    )
    return {row[0]: row[1:] for row in rows}


def used_fields(db: Database, names: Iterable[str]) -> list[str]:
    """Those of these fields that any photo has, found in one pass that stops when it can."""
    names = list(names)
    unused, key = names, float("-inf")
    while unused:
        columns = ", ".join(unused)
        sql = f"SELECT id, {columns} FROM photos WHERE id > ? AND coalesce({columns}, NULL) NOTNULL"
        if not (row := db.execute(f"{sql} LIMIT 1", (key,)).fetchone()):
            break
        key, *values = row
        unused = [name for name, value in zip(unused, values, strict=True) if value is None]
    return [name for name in names if name not in unused]
