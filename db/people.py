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


class Matches(NamedTuple):
    """`users.id` of those whose id or name is a text, and of those whose id or name holds it."""

    whole: list[int]
    partial: list[int]


def users_matching(db: Database, text: str) -> Matches:
    """In any case, and however accents are encoded."""
    spellings = [unicodedata.normalize(form, text.strip()) for form in ("NFC", "NFD")]
    composed, decomposed = ("".join(map(_any_case, spelling)) for spelling in spellings)
    # LIKE is several times as fast as GLOB, so the ASCII letters rule out most users first.
    rough = "".join(letter if letter.isascii() else "%" for letter in spellings[0])
    found = db.execute(
        "SELECT json_group_array(id)"
        " FILTER (WHERE user_id GLOB ?1 OR name GLOB ?1 OR name GLOB ?2), json_group_array(id)"
        " FROM users WHERE (user_id LIKE ?5 OR name LIKE ?5)"
        " AND (user_id GLOB ?3 OR name GLOB ?3 OR (?4 != ?3 AND name GLOB ?4))",
        (composed, decomposed, f"*{composed}*", f"*{decomposed}*", f"%{rough}%"),
    ).fetchone()
    whole, partial = (sorted(json.loads(ids)) for ids in found)
    return Matches(whole if composed else [], partial)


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
