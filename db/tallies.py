"""Row counts and revisions of the collected tables, which triggers keep current."""

from tagfield.db.database import Database


def row_counts(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT name, rows FROM tallies"))


def revisions(db: Database) -> dict[str, int]:
    """A number for each table that grows whenever the table changes."""
    return dict(db.execute("SELECT name, revision FROM tallies"))
