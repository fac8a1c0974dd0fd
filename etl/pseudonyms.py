"""Making tables fit for sharing: keyed ids, no free text, and coarse dates and places."""

import secrets
from hashlib import blake2b
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.fields import PHOTO_FIELDS

type IdKind = Literal["user", "photo", "group", "item"]

PLACE_DECIMALS = 1  # a tenth of a degree is at most 11 km
ID_COLUMNS: dict[str, IdKind] = {
    "photo_id": "photo",
    "user_id": "user",
    "contact_id": "user",
    "group_id": "group",
    "item_id": "item",  # may be a bookmark's address
}
_COARSENED = ("added", "time", "since", "cut", "first_seen", "gone_since")
# Naming what may stay means that a column added later cannot leak.
_KEPT = (
    "source", "hop", "gone", "contacts_state", "photos_state", "groups_state", "pool_state",
    "tag", "other", "count", "potential", "split", "protocol", "number", "given", "hidden",
    "sample", "on_first_listing",
)  # fmt: skip
_TREATMENTS = (
    dict.fromkeys(_KEPT, "keep")
    | dict.fromkeys(_COARSENED, "coarsen")
    | dict.fromkeys(ID_COLUMNS, "hash")
    | {name: field.pseudonymous for name, field in PHOTO_FIELDS.items()}
)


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
        """The columns that may be shared, known by their names in the store."""
        columns = {}
        for name in table.column_names:
            values = table[name].combine_chunks()
            match _TREATMENTS.get(name, "drop"):
                case "drop":
                    continue
                case "hash" if values.null_count < len(values):
                    encoded, kind = values.dictionary_encode(), ID_COLUMNS[name]
                    keyed = [self(text, kind) for text in encoded.dictionary.to_pylist()]
                    values = pa.array(keyed, pa.string()).take(encoded.indices)
                case "coarsen" if pa.types.is_floating(values.type):
                    values = pc.add(pc.round(values, PLACE_DECIMALS), 0.0)  # never -0.0
                case "coarsen" if values.null_count < len(values):
                    days = pc.floor_temporal(values.cast(pa.timestamp("s")), unit="day")
                    values = days.cast(pa.int64())
            columns[name] = values
        return pa.table(columns)
