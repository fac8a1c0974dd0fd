"""Finding users and groups by id or name, for the page of `serve`."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tagfield.db.database import Database


class Person(NamedTuple):
    id: str
    name: str | None
    photos: int


def people(db: Database, by: Literal["id", "user_id"], keys: Sequence[object]) -> list[Person]:
    """In the order of `keys`, leaving out those whom the store lacks."""
    rows = db.execute(
        "SELECT user_id, nullif(name, ''),"
        " (SELECT count(*) FROM photos WHERE photos.user_id = users.user_id)"
        f" FROM json_each(?) CROSS JOIN users ON users.{by} = value",
        (json.dumps(keys),),
    )
    return [*map(Person._make, rows)]


def users_matching(db: Database, text: str, *, whole: bool) -> list[int]:
    """`users.id` of those whose id or name is, or else holds, `text`, in any case."""
    if whole and not text.strip():
        return []
    ends = "" if whole else "*"
    spellings = (unicodedata.normalize(form, text.strip()) for form in ("NFC", "NFD"))
    patterns = [f"{ends}{''.join(map(_any_case, spelling))}{ends}" for spelling in spellings]
    found = db.value(
        "SELECT json_group_array(id) FROM users"
        " WHERE user_id GLOB ?1 OR name GLOB ?1 OR (?2 != ?1 AND name GLOB ?2)",
        patterns,
    )
    return sorted(json.loads(found))


def _any_case(letter: str) -> str:
    """A GLOB pattern. LIKE would ignore the case of ASCII letters only."""
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 or letter in "*?[" else letter


def names_of(db: Database, ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """For "users" and "groups", the name, or else the id, of each that the store has."""
    return {
        table: dict(
            db.execute(
                f"SELECT {key}, coalesce(nullif(name, ''), {key}) FROM {table}"
                f" WHERE {key} IN (SELECT value FROM json_each(?))",
                (json.dumps(ids),),
            )
        )
        for table, key in (("users", "user_id"), ("groups", "group_id"))
    }
