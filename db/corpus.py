"""Reading the collected tables as columns, and writing the tag and co-occurrence tables."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array
from tagfield.core.errors import StoreError
from tagfield.core.fields import OPTIONAL_FIELDS, PHOTO_FIELDS, UNDATED
from tagfield.db.bulk import insert_columns, read_columns, scan_columns
from tagfield.db.crawl.history import contacts_at
from tagfield.db.database import Database
from tagfield.db.photos import used_fields

TEXT = pa.large_string()
# Whole numbers are read faster than floats, and these are finer than the index's float32.
UNITS_PER_DEGREE = 10**9


def scan_photos(db: Database) -> Iterator[pa.RecordBatch]:
    """What the index holds of each photo, less the optional fields that no photo has.

    Degrees are in `UNITS_PER_DEGREE`. Hold a snapshot.
    """
    columns = {
        "id": ("id", pa.int64()),
        "photo_id": ("photo_id", TEXT),
        "user_id": ("user_id", TEXT),
        "uploaded": ("uploaded", pa.int64()),
        "pool_only": ("iif(source = 'pool', '1', '0')", pa.bool_()),
        "tags": ("tags", TEXT),
    }
    for name in used_fields(db, (field.name for field in OPTIONAL_FIELDS if field.in_index)):
        kind = PHOTO_FIELDS[name].type
        value = f"CAST({name} * {UNITS_PER_DEGREE} AS INTEGER)" if kind is float else name
        columns[name] = value, TEXT if kind is str else pa.int64()
    for batch in scan_columns(db, "photos", "id", dict(columns.values())):
        yield pa.record_batch(batch, list(columns))


def read_users(db: Database) -> list[pa.Array]:
    """Each user's id, key, and whether their contacts were listed."""
    listed = "contacts_state IN ('complete', 'capped')"
    return read_columns(db, "users", {"user_id": TEXT, "id": pa.int64(), listed: pa.bool_()})


def read_groups(db: Database) -> pa.Array:
    return read_columns(db, "groups", {"group_id": TEXT})[0]


def read_contacts(db: Database, at: int | None = None) -> list[pa.Array]:
    """Each follower and whom they follow, now or `at` a Unix time."""
    source = f"{'contacts' if at is None else contacts_at(at)} WHERE user_id != contact_id"
    return read_columns(db, source, {"user_id": TEXT, "contact_id": TEXT})


def read_memberships(db: Database) -> list[pa.Array]:
    return read_columns(db, "memberships", {"user_id": TEXT, "group_id": TEXT})


def read_pools(db: Database) -> list[pa.Array]:
    """Each entry's group, photo id and date added."""
    added = f"ifnull(added, {UNDATED})"
    return read_columns(db, "pools", {"group_id": TEXT, "photo_id": TEXT, added: pa.int64()})


def places_in(ids: pa.Array, known: pa.Array) -> Array:
    """Where each id stands in `known`. The `sqlite3` shell lets an edit break a foreign key."""
    places = pc.index_in(ids, known)
    if places.null_count:
        raise StoreError(
            f"rows refer to {ids.filter(places.is_null())[0].as_py()!r}, which is not in the "
            "store's users or groups; restore it, or delete the rows that "
            "`PRAGMA foreign_key_check` lists"
        )
    return np.asarray(places.to_numpy())


def photo_keys(db: Database, photo_ids: Iterable[str]) -> dict[str, int]:
    rows = db.execute(
        "SELECT photo_id, id FROM photos WHERE photo_id IN (SELECT value FROM json_each(?))",
        (json.dumps(list(photo_ids)),),
    )
    return dict(rows)


def write_tags(db: Database, tags: pa.Array, photos: Array, users: Array) -> None:
    insert_columns(db, "INSERT INTO tags VALUES {rows}", [tags, photos, users])


def write_photo_tags(db: Database, keys: Array, json_lists: pa.Array) -> None:
    insert_columns(db, "INSERT INTO photo_tag_lists VALUES {rows}", [keys, json_lists])


def write_cooccurrence(db: Database, tags: pa.Array, json_objects: pa.Array) -> None:
    insert_columns(db, "INSERT INTO cooccurrence_lists VALUES {rows}", [tags, json_objects])


def is_undated(db: Database, photo_key: int) -> bool:
    return bool(db.value("SELECT uploaded IS NULL FROM photos WHERE id = ?", (photo_key,)))
