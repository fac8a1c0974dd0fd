"""The contact graph as it was at an earlier moment."""

from tagfield.db.database import Database


def contacts_at(moment: int) -> str:
    """A subquery of `user_id, contact_id`: the contacts among stored users at that Unix time.

    A contact that was imported, or was on its owner's first listing, counts as always there.
    """
    return f"""(SELECT user_id, contact_id FROM contacts WHERE (user_id, contact_id) NOT IN (
            SELECT user_id, contact_id FROM contact_changes WHERE added > {moment:d})
        UNION SELECT user_id, contact_id FROM contact_changes
        WHERE removed > {moment:d} AND (added > {moment:d}) IS NOT TRUE
            AND contact_id IN (SELECT user_id FROM users WHERE hop NOTNULL))"""


def graph_changed_since(db: Database, moment: int) -> bool:
    """If not, `contacts_at(moment)` equals `contacts`."""
    sql = "SELECT 1 FROM contact_changes WHERE added > ?1 OR removed > ?1"
    return bool(db.value(sql, (moment,)))
