"""Writing a synthetic world. Arguments are Arrow or numpy columns."""

from typing import Any

import numpy as np

from tagfield.db.bulk import insert_columns
from tagfield.db.database import Database
from tagfield.db.provenance import mark_simulated


def prepare_for_bulk(db: Database) -> None:
    """Keep the indexes and each statement's undo log in memory, for this connection's life."""
    db.execute("PRAGMA cache_size = -1048576")
    db.execute("PRAGMA temp_store = MEMORY")


def add_users(db: Database, ids: Any, names: Any, hops: Any, gone: Any, listed: Any) -> None:
    mark_simulated(db)
    contacts, others = (np.where(known, "complete", "not fetched") for known in (listed, ~gone))
    insert_columns(
        db,
        "INSERT INTO users (user_id, name, hop, gone, contacts_state, photos_state, groups_state)"
        " VALUES {rows}",
        [ids, names, hops, gone, contacts, others, others],
    )


def add_contacts(db: Database, *columns: Any) -> None:
    insert_columns(db, "INSERT INTO contacts (user_id, contact_id) VALUES {rows}", columns)


def add_groups(db: Database, *columns: Any) -> None:
    insert_columns(db, "INSERT INTO groups (group_id, name, members) VALUES {rows}", columns)


def add_memberships(db: Database, *columns: Any) -> None:
    insert_columns(db, "INSERT INTO memberships (user_id, group_id) VALUES {rows}", columns)


def add_pools(db: Database, *columns: Any) -> None:
    insert_columns(db, "INSERT INTO pools (group_id, photo_id, added) VALUES {rows}", columns)
    db.execute(
        "UPDATE groups SET pool_state = 'complete',"
        " pool_count = (SELECT count(*) FROM pools WHERE pools.group_id = groups.group_id)"
    )
