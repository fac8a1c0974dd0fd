"""Which users are in the crawl, and which of their lists the settings call for."""

import json
from typing import Any

from tagfield.db.database import Database

type Scope = dict[str, Any]

_TEST_USERS = """SELECT user_id FROM split_queries
    WHERE split IN (SELECT value FROM json_each(:complete_split))"""
_WANTED = """CASE kind
    WHEN 'contacts' THEN hop < :hops OR (:last_hop_edges AND hop = :hops) OR owner IN ({tested})
    WHEN 'photos' THEN NOT :contacts_only AND (hop <= :hops OR owner IN ({beyond}))
    ELSE NOT :contacts_only AND :groups AND hop <= :hops END IS TRUE"""
_KINDS = """(SELECT 'photos' AS kind, 0 AS phase, 0 AS turn
    UNION ALL SELECT 'contacts', 0, 1 UNION ALL SELECT 'groups', 1, 2)"""
# Whoever joined before `max_users` was set or lowered, and would not join now.
_PAST_THE_CAP = """SELECT owner FROM (
    SELECT owner FROM crawl_lists WHERE kind = 'photos' AND :max_users NOTNULL
    ORDER BY id LIMIT -1 OFFSET ifnull(:max_users, 0)) EXCEPT SELECT user_id FROM crawl_seeds"""
_NEWCOMERS = "SELECT value FROM json_each(:users)"
# A user's contacts are complete once all are listed, and all are in the crawl.
MARK_CONTACTS = """UPDATE users SET contacts_state = iif(
        EXISTS (SELECT 1 FROM outside_contacts WHERE user_id = :owner) OR NOT EXISTS (
            SELECT 1 FROM crawl_lists
            WHERE (owner, kind, coverage) = (:owner, 'contacts', 'complete')),
        'capped', 'complete')
    WHERE user_id = :owner"""


def _parameters(scope: Scope, **more: Any) -> dict[str, Any]:
    return scope | {"complete_split": json.dumps(scope["complete_split"])} | more


def _want_lists(db: Database, users: str, among: str, wanted: str, parameters: Scope) -> None:
    """Take up the `wanted` lists that were dropped `among` these, and add those of `users`.

    Everyone has a photo list, wanted or not, since users are counted by it.
    """
    db.execute(
        f"""UPDATE crawl_lists SET state = iif(coverage = '' OR progress NOTNULL, 'pending', 'done')
        WHERE state = 'unwanted' AND {among} AND {wanted}""",
        parameters,
    )
    db.execute(
        f"""INSERT INTO crawl_lists (kind, owner, phase, hop, to_follow, state)
        SELECT kind, owner, phase, hop, kind = 'contacts',
            CASE WHEN NOT ({wanted}) THEN 'unwanted' WHEN gone THEN 'gone' ELSE 'pending' END
        FROM ({users}) CROSS JOIN {_KINDS} WHERE kind = 'photos' OR {wanted} ORDER BY place, turn
        ON CONFLICT DO NOTHING""",
        parameters,
    )


def plan(db: Database, scope: Scope) -> None:
    """Bring the queue into line with new settings. Nothing that was fetched is removed."""
    parameters = _parameters(scope)
    beyond = f"SELECT contact_id FROM contacts WHERE user_id IN ({_TEST_USERS})"
    wanted = f"""{_WANTED.format(tested=_TEST_USERS, beyond=beyond)} AND (kind = 'pool'
        OR owner NOT IN ({_PAST_THE_CAP} EXCEPT {_TEST_USERS} EXCEPT {beyond}))"""
    db.execute(
        f"""UPDATE crawl_lists SET state = 'unwanted', cause = NULL
        WHERE state != 'unwanted' AND hop >= 0 AND NOT ({wanted})""",
        parameters,
    )
    users = "SELECT user_id AS owner, hop, gone, id AS place FROM users WHERE hop NOTNULL"
    _want_lists(db, users, "hop >= 0", wanted, parameters)


def admit(db: Database, scope: Scope, user_ids: list[str], hop: int) -> None:
    """Put users at `hop`, whether they are new to the crawl or were further out."""
    parameters = _parameters(scope, users=json.dumps(user_ids), hop=hop)
    theirs = f"owner IN ({_NEWCOMERS}) AND kind != 'pool'"
    for sql in (
        """INSERT INTO users (user_id, hop, name)
        SELECT value, :hop, (SELECT name FROM outside_contacts WHERE contact_id = value)
        FROM json_each(:users) WHERE true
        ON CONFLICT DO UPDATE SET hop = :hop, name = coalesce(excluded.name, name)""",
        f"UPDATE crawl_lists SET hop = :hop, to_follow = kind = 'contacts' WHERE {theirs}",
        f"""INSERT OR IGNORE INTO contacts SELECT user_id, contact_id, 'crawl'
        FROM outside_contacts WHERE contact_id IN ({_NEWCOMERS})""",
    ):
        db.execute(sql, parameters)
    followers = db.execute(
        f"DELETE FROM outside_contacts WHERE contact_id IN ({_NEWCOMERS}) RETURNING user_id",
        parameters,
    )
    for follower in {user_id for (user_id,) in followers}:
        db.execute(MARK_CONTACTS, {"owner": follower})
    users = """SELECT user_id AS owner, hop, gone, newcomer.key AS place
        FROM json_each(:users) AS newcomer CROSS JOIN users ON user_id = newcomer.value"""
    # Whoever is admitted beyond the last hop is a contact of a test user.
    _want_lists(db, users, theirs, _WANTED.format(tested=_TEST_USERS, beyond="owner"), parameters)


def next_to_follow(db: Database) -> tuple[int, str, int] | None:
    """The id, owner and hop of the list whose turn it is, unless it is still being read."""
    row = db.execute(
        """SELECT id, owner, hop, state FROM crawl_lists
        WHERE to_follow AND state NOT IN ('failed', 'unwanted') ORDER BY hop, id LIMIT 1"""
    ).fetchone()
    return row[:3] if row and row[3] != "pending" else None


def set_to_follow(db: Database, list_id: int, to_follow: bool) -> None:
    db.execute("UPDATE crawl_lists SET to_follow = ? WHERE id = ?", (to_follow, list_id))


def follow_all_again(db: Database) -> None:
    lists = "(kind = 'contacts' OR hop < 0) AND NOT to_follow"
    db.execute(f"UPDATE crawl_lists SET to_follow = 1 WHERE {lists}")


def listed_contacts(db: Database, user_id: str) -> dict[str, int | None]:
    """A user's contacts and their hops, None for those outside the crawl."""
    return dict(
        db.execute(
            """SELECT contact_id, NULL FROM outside_contacts WHERE user_id = ?1 UNION ALL
            SELECT contact_id, hop FROM contacts JOIN users ON users.user_id = contact_id
            WHERE contacts.user_id = ?1 AND hop NOTNULL""",
            (user_id,),
        )
    )


def unplaced_seeds(db: Database) -> list[str]:
    sql = """SELECT DISTINCT user_id FROM crawl_seeds LEFT JOIN users USING (user_id)
        WHERE hop IS NOT 0 ORDER BY user_id"""
    return [user_id for (user_id,) in db.execute(sql)]


def crawled_test_users(db: Database, scope: Scope) -> set[str]:
    sql = f"SELECT user_id FROM users WHERE user_id IN ({_TEST_USERS}) AND hop NOTNULL"
    return {user_id for (user_id,) in db.execute(sql, _parameters(scope))}


def count_users(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM users WHERE hop NOTNULL"))
