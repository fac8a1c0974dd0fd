"""The size of a store, without a scan of any large table."""

from tagfield.db.database import Database
from tagfield.db.tallies import row_counts


def collected_counts(db: Database) -> dict[str, int]:
    counts = row_counts(db) | {"groups": db.value("SELECT count(*) FROM groups")}
    tables = ("users", "contacts", "photos", "groups", "memberships", "pools")
    return {table: counts[table] for table in tables}


def has_tagged_photos(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM photos WHERE tags != '' LIMIT 1"))


def other_counts(db: Database) -> dict[str, int]:
    tables = ("splits", "evaluations", "forgotten")
    return {table: db.value(f"SELECT count(*) FROM {table}") for table in tables}
