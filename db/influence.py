"""Reading the contact graph, and the `influence` table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array
from tagfield.db.bulk import insert_columns, read_columns
from tagfield.db.corpus import places_in, read_contacts, read_users
from tagfield.db.database import Database


class Contacts(NamedTuple):
    user_keys: Array  # users.id of every user, in code-point order of user_id
    user_ids: pa.Array  # in the same order
    followers: Array  # users.id
    followed: Array


def read_graph(db: Database, at: int | None = None) -> Contacts:
    """As it is, or as it was `at` a Unix time. Hold a snapshot."""
    ids, keys, _ = read_users(db)
    order = pc.sort_indices(ids)
    ids, keys = ids.take(order), keys.take(order).to_numpy()
    # Arrow's hash join is several times faster than a look-up for each row in SQLite.
    followers, followed = (keys[places_in(end, ids)] for end in read_contacts(db, at))
    return Contacts(keys, ids, followers, followed)


def count_photos(db: Database) -> Array:
    """Each user's number of photos, indexed by users.id."""
    source = (
        "(SELECT id, (SELECT count(*) FROM photos WHERE user_id = users.user_id) AS n FROM users)"
    )
    keys, counts = read_columns(db, source, {"id": pa.int64(), "n": pa.int64()})
    return np.bincount(keys.to_numpy(), counts.to_numpy())


def write_influence(db: Database, user_ids: pa.Array, potentials: Array) -> None:
    """Fill the table with users, highest first."""
    insert_columns(
        db,
        "INSERT INTO influence (rank, user_id, potential) VALUES {rows}",
        [np.arange(1, len(potentials) + 1), user_ids, potentials],
    )


def highest_potentials(db: Database, top: int | None) -> list[tuple[str, float]]:
    limit = -1 if top is None else min(top, 2**63 - 1)
    sql = "SELECT user_id, potential FROM influence ORDER BY rank LIMIT ?"
    return db.execute(sql, (limit,)).fetchall()
