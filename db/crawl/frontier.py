"""Which users are in the crawl, and which of their lists the settings call for."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from tagfield.db.bulk import insert_columns
from tagfield.db.database import Database

type Scope = dict[str, Any]

_TEST_USERS = """SELECT user_id FROM split_queries
    WHERE split IN (SELECT value FROM json_each(:complete_split))"""
_WANTED = """CASE kind
    WHEN 'contacts' THEN hop < :hops OR (:last_hop_edges AND hop = :hops) OR owner IN ({tested})
    WHEN 'photos' THEN NOT :contacts_only AND (hop <= :hops OR owner IN ({beyond}))
    ELSE NOT :contacts_only AND :groups AND hop <= :hops END IS TRUE"""
# Whoever is admitted beyond the last hop is a contact of a test user.
_WANTED_NOW = _WANTED.format(tested=_TEST_USERS, beyond="owner")
_KINDS = """(SELECT 'photos' AS kind, 0 AS phase
    UNION ALL SELECT 'contacts', 0 UNION ALL SELECT 'groups', 1)"""
# Whoever joined before `max_users` was set or lowered, and would not join now.
_PAST_THE_CAP = """SELECT owner FROM (
    SELECT owner FROM crawl_lists WHERE kind = 'photos' AND :max_users NOTNULL
    ORDER BY id LIMIT -1 OFFSET ifnull(:max_users, 0)) EXCEPT SELECT user_id FROM crawl_seeds"""
# A user's contacts are complete once all are listed, and all are in the crawl.
_HAS_ALL_CONTACTS = """NOT EXISTS (SELECT 1 FROM outside_contacts WHERE user_id = users.user_id)
    AND EXISTS (SELECT 1 FROM crawl_lists
        WHERE (owner, kind, coverage) = (users.user_id, 'contacts', 'complete'))"""
MARK_CONTACTS = f"""UPDATE users
    SET contacts_state = iif({_HAS_ALL_CONTACTS}, 'complete', 'capped') WHERE user_id = :owner"""


def _parameters(scope: Scope, **more: Any) -> dict[str, Any]:
    return scope | {"complete_split": json.dumps(scope["complete_split"])} | more


def _take_up_lists(db: Database, lists: str, parameters: Scope) -> None:
    db.execute(
        f"""UPDATE crawl_lists SET state = iif(coverage = '' OR progress NOTNULL, 'pending', 'done')
        WHERE state = 'unwanted' AND {lists}""",
        parameters,
    )


def _add_lists(db: Database, users: str, wanted: str, parameters: Scope) -> None:
    """Add the `wanted` lists of `users`, in their order.

    Everyone has a photo list, wanted or not, since users are counted and ordered by it.
    """
    db.execute(
        f"""INSERT OR IGNORE INTO crawl_lists (kind, owner, phase, hop, to_follow, state)
        SELECT kind, owner, phase, hop, kind = 'contacts',
            CASE WHEN NOT ({wanted}) THEN 'unwanted' WHEN gone THEN 'gone' ELSE 'pending' END
        FROM ({users}) CROSS JOIN {_KINDS} WHERE kind = 'photos' OR {wanted}""",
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
    _take_up_lists(db, f"hop >= 0 AND {wanted}", parameters)
    users = """SELECT owner, users.hop, gone FROM crawl_lists CROSS JOIN users ON user_id = owner
        WHERE kind = 'photos' ORDER BY crawl_lists.id LIMIT -1"""
    _add_lists(db, users, wanted, parameters)


def hops_of(db: Database, user_ids: Iterable[str]) -> dict[str, int]:
    """The hops of those who are in the crawl."""
    sql = """SELECT user_id, hop FROM json_each(?) CROSS JOIN users ON user_id = value
        WHERE hop NOTNULL"""
    return dict(db.execute(sql, (json.dumps(sorted(user_ids)),)))


def admit(db: Database, scope: Scope, names: dict[str, str | None], hop: int) -> None:
    """Put users who are new to the crawl at `hop`, in this order. Call `move_edges` afterwards."""
    user_ids = sorted(names)  # so that the index is written in one sweep
    insert_columns(
        db,
        """INSERT OR FAIL INTO users (user_id, hop, name) VALUES {rows}
        ON CONFLICT DO UPDATE SET hop = excluded.hop, name = coalesce(excluded.name, name)""",
        [user_ids, [hop] * len(names), [names[user_id] for user_id in user_ids]],
    )
    users = "SELECT value AS owner, :hop AS hop, 0 AS gone FROM json_each(:users)"
    _add_lists(db, users, _WANTED_NOW, _parameters(scope, users=json.dumps(list(names)), hop=hop))


def bring_nearer(db: Database, scope: Scope, user_ids: list[str], hop: int) -> None:
    """Put users who were further out at `hop`."""
    parameters = _parameters(scope, users=json.dumps(user_ids), hop=hop)
    theirs = "owner IN (SELECT value FROM json_each(:users)) AND kind != 'pool'"
    for sql in (
        "UPDATE users SET hop = :hop WHERE user_id IN (SELECT value FROM json_each(:users))",
        f"UPDATE crawl_lists SET hop = :hop, to_follow = kind = 'contacts' WHERE {theirs}",
    ):
        db.execute(sql, parameters)
    _take_up_lists(db, f"{theirs} AND {_WANTED_NOW}", parameters)
    users = """SELECT user_id AS owner, hop, gone
        FROM json_each(:users) CROSS JOIN users ON user_id = value"""
    _add_lists(db, users, _WANTED_NOW, parameters)


def move_edges(db: Database) -> None:
    """Move the edges whose targets have joined from `outside_contacts` to `contacts`."""
    has_joined = "(SELECT hop FROM users WHERE users.user_id = outside.contact_id) NOTNULL"
    for sql in (
        f"""INSERT OR IGNORE INTO contacts SELECT user_id, contact_id, 'crawl'
        FROM outside_contacts AS outside WHERE {has_joined}""",
        f"""DELETE FROM outside_contacts AS outside WHERE EXISTS (SELECT 1 FROM contacts
            WHERE (user_id, contact_id) = (outside.user_id, outside.contact_id)
            AND (source = 'crawl' OR {has_joined}))""",
        f"""UPDATE users SET contacts_state = 'complete'
        WHERE contacts_state = 'capped' AND {_HAS_ALL_CONTACTS}""",
    ):
        db.execute(sql)


def ready_to_follow(db: Database, passing: int = 0) -> Iterator[tuple[int, str, int]]:
    """The id, owner and hop of the lists whose turn is next, up to one that is still being read.

    `passing` is how many such lists to look past.
    """
    sql = """SELECT id, owner, hop, state FROM crawl_lists
        WHERE to_follow AND state NOT IN ('failed', 'unwanted') ORDER BY hop, id"""
    with closing(db.execute(sql)) as rows:
        for list_id, owner, hop, state in rows:
            if state != "pending":
                yield list_id, owner, hop
            elif (passing := passing - 1) < 0:
                return


def next_to_follow(db: Database) -> tuple[int, str, int] | None:
    return next(ready_to_follow(db), None)


def set_to_follow(db: Database, list_id: int, to_follow: bool) -> None:
    db.execute("UPDATE crawl_lists SET to_follow = ? WHERE id = ?", (to_follow, list_id))


def follow_all_again(db: Database) -> None:
    lists = "(kind = 'contacts' OR hop < 0) AND NOT to_follow"
    db.execute(f"UPDATE crawl_lists SET to_follow = 1 WHERE {lists}")


def listed_contacts(db: Database, user_id: str) -> dict[str, str | None]:
    """A user's contacts, with the names of those outside the crawl."""
    return dict(
        db.execute(
            """SELECT contact_id, NULL FROM contacts JOIN users ON users.user_id = contact_id
            WHERE contacts.user_id = ?1 AND hop NOTNULL
            UNION ALL SELECT contact_id, name FROM outside_contacts WHERE user_id = ?1""",
            (user_id,),
        )
    )


def unplaced_seeds(db: Database) -> dict[str, str | None]:
    """The seeds that are not yet at hop 0, with the names under which they were listed."""
    sql = """SELECT user_id, (SELECT name FROM outside_contacts WHERE contact_id = seed.user_id)
        FROM crawl_seeds AS seed LEFT JOIN users USING (user_id)
        WHERE hop IS NOT 0 ORDER BY user_id"""
    return dict(db.execute(sql))


def crawled_test_users(db: Database, scope: Scope) -> set[str]:
    sql = f"SELECT user_id FROM users WHERE user_id IN ({_TEST_USERS}) AND hop NOTNULL"
    return {user_id for (user_id,) in db.execute(sql, _parameters(scope))}


def count_users(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM users WHERE hop NOTNULL"))
