"""What the report reads from a store."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from tagfield.db.database import Database
from tagfield.db.tallies import revisions


class InfluentialUser(NamedTuple):
    user_id: str
    name: str | None
    potential: float
    follows: int
    followers: int
    photos: int


def users_by_hop(db: Database) -> dict[int | None, int]:
    """None, which comes last, counts the users outside the crawl."""
    return dict(db.execute("SELECT hop, count(*) FROM users GROUP BY hop ORDER BY hop NULLS LAST"))


def contact_counts(db: Database) -> list[int]:
    """How many people each user follows, leaving out those who follow nobody."""
    return [count for (count,) in db.execute("SELECT count(*) FROM contacts GROUP BY user_id")]


def influential_users(db: Database, top: int) -> list[InfluentialUser]:
    rows = db.execute(
        """
        WITH best AS (SELECT * FROM influence ORDER BY rank LIMIT ?),
        followed AS (
            SELECT contact_id AS user_id, count(*) AS followers FROM contacts
            WHERE contact_id IN (SELECT user_id FROM best) GROUP BY 1
        )
        SELECT user_id, name, potential,
            (SELECT count(*) FROM contacts WHERE user_id = best.user_id),
            ifnull(followers, 0),
            (SELECT count(*) FROM photos WHERE user_id = best.user_id)
        FROM best LEFT JOIN users USING (user_id) LEFT JOIN followed USING (user_id) ORDER BY rank
        """,
        (top,),
    )
    return list(map(InfluentialUser._make, rows))


def contacts_among(db: Database, user_ids: list[str]) -> list[tuple[str, str]]:
    return db.execute(
        "SELECT user_id, contact_id FROM contacts WHERE user_id != contact_id"
        " AND user_id IN (SELECT value FROM json_each(:ids))"
        " AND contact_id IN (SELECT value FROM json_each(:ids))",
        {"ids": json.dumps(user_ids)},
    ).fetchall()


def sampled_fields(db: Database, stride: int) -> Iterable[tuple[float | None, ...]]:
    """Longitude, latitude, date taken and licence of every `stride`th photo that has any."""
    return db.execute(
        """
        WITH RECURSIVE sample (id) AS (
            SELECT min(id) - 1 FROM photos
            UNION ALL -- the next key, rounded up to a multiple of the stride
            SELECT (SELECT (min(id) + ?1 - 1) / ?1 * ?1 FROM photos WHERE id > sample.id)
            FROM sample WHERE id NOTNULL
        )
        SELECT longitude, latitude, taken, license FROM sample CROSS JOIN photos USING (id)
        WHERE coalesce(latitude, taken, license) NOTNULL
        """,
        (stride,),
    )


def evaluation_outlines(db: Database) -> list[dict[str, Any]]:
    """Every evaluation, oldest first, without its breakdowns and with only its presets' names.

    Those are most of a summary, and a scheduled store holds hundreds of summaries.
    """
    rows = db.execute(
        "SELECT id, evaluations.created, evaluations.settings, inputs,"
        " json_remove(summary, '$.breakdowns', '$.presets', '$.curves'),"
        " (SELECT json_group_array(key) FROM json_each(summary, '$.presets'))"
        " FROM evaluations JOIN splits ON name = split ORDER BY id"
    ).fetchall()
    now = revisions(db).items()
    return [
        json.loads(outline)
        | {"id": number, "created": created, "current": json.loads(inputs).items() <= now}
        | {"settings": {"without": []} | json.loads(settings), "presets": json.loads(presets)}
        for number, created, settings, inputs, outline, presets in rows
    ]
