"""Moved to `db.bulk`."""

from tagfield.db.bulk import insert_rows

__all__ = ["insert_rows"]
