"""Making tables fit for sharing: keyed ids, no free text, and dates to the day."""

import secrets
from hashlib import blake2b
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

IdKind = Literal["user", "photo", "group"]

ID_COLUMNS: dict[str, IdKind] = {
    "photo_id": "photo",
    "user_id": "user",
    "contact_id": "user",
    "group_id": "group",
}
_DATE_COLUMNS = ("uploaded", "added", "time", "since", "cut")
# Naming what may stay means that a column added later cannot leak.
_HARMLESS_COLUMNS = (
    "tags", "source", "hop", "gone", "contacts_state", "photos_state", "groups_state", "pool_state",
    "tag", "other", "count", "potential", "split", "protocol", "number", "given", "hidden",
    "sample",
)  # fmt: skip


class Pseudonyms:
    """Keyed ids. Without `secret` the key is random, and gone when this object is."""

    def __init__(self, secret: str | None = None) -> None:
        key = blake2b(secret.encode()).digest() if secret else secrets.token_bytes(32)
        self._hashes = {
            kind: blake2b(key=key, person=kind.encode(), digest_size=10)
            for kind in ID_COLUMNS.values()
        }

    def __call__(self, identifier: str, kind: IdKind = "user") -> str:
        keyed = self._hashes[kind].copy()
        keyed.update(identifier.encode())
        return kind[0] + keyed.hexdigest()  # the letter keeps it text in a spreadsheet

    def of_table(self, table: pa.Table) -> pa.Table:
        columns = {}
        for name in table.column_names:
            values = table[name].combine_chunks()
            if name in ID_COLUMNS:
                encoded, kind = values.dictionary_encode(), ID_COLUMNS[name]
                keyed = [self(identifier, kind) for identifier in encoded.dictionary.to_pylist()]
                columns[name] = pa.array(keyed, pa.string()).take(encoded.indices)
            elif name in _DATE_COLUMNS:
                days = pc.floor_temporal(values.cast(pa.timestamp("s")), unit="day")
                columns[name] = days.cast(pa.int64())
            elif name in _HARMLESS_COLUMNS:
                columns[name] = values
        return pa.table(columns)
