"""Stored splits."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among


class SplitQuery(NamedTuple):
    number: int
    photo_id: str
    user: str
    time: int
    title: str
    given: list[str]
    hidden: list[str]
    sample: int
    fields: Mapping[str, Any] | None = None  # further query keys, of a photo from a test file


@dataclass(frozen=True)
class Split:
    name: str
    # The protocol's rules. "tags" holds the tag settings, "test" a test file's checksum, and
    # "within" the split whose training part this one was cut from.
    settings: dict[str, Any]
    inputs: dict[str, int]  # the revisions of the data that it was cut from
    cut: int | None
    note: str
    queries: list[SplitQuery]
    holdouts: dict[str, int]  # a user's photos from this time on are not training
    last_photo: int | None = None  # the highest photos.id that it was cut from


def split_names(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM splits ORDER BY rowid")]


def find_split(db: Database, settings: dict[str, Any], inputs: dict[str, int]) -> str | None:
    """The name of the first split that was cut with these settings from this state of the data."""
    for name, *stored in db.execute("SELECT name, settings, inputs FROM splits ORDER BY rowid"):
        if list(map(json.loads, stored)) == [settings, inputs]:
            return str(name)
    return None


def save_split(db: Database, split: Split) -> None:
    """Store it, less any photo or user that has been removed while it was cut."""
    name, many = split.name, db.connection.executemany
    described = (split.settings["protocol"], *map(json.dumps, (split.settings, split.inputs)))
    with db.writing():
        db.execute(
            "INSERT INTO splits VALUES"
            " (?, ?, ?, ?, ?, ?, ?, min(?, (SELECT ifnull(max(id), 0) FROM photos)))",
            (name, *described, split.cut, split.note, int(time.time()), split.last_photo),
        )
        forgotten = forgotten_among(db, {query.user for query in split.queries})
        queries = [query for query in split.queries if query.user not in forgotten]
        many(
            "INSERT INTO split_queries SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9"
            " WHERE ?10 OR EXISTS (SELECT 1 FROM photos WHERE photo_id = ?3)",
            (
                (
                    name,
                    *q[:5],
                    " ".join(q.given),
                    " ".join(q.hidden),
                    q.sample,
                    q.fields is not None,
                )
                for q in queries
            ),
        )
        many(
            "INSERT INTO query_fields VALUES (?, ?, ?)",
            ((name, q.number, json.dumps(q.fields)) for q in queries if q.fields is not None),
        )
        many(
            "INSERT INTO split_holdouts VALUES (?, ?, ?)",
            (
                (name, user, since)
                for user, since in split.holdouts.items()
                if user not in forgotten
            ),
        )


def load_split(db: Database, name: str) -> Split:
    with db.reading():
        *described, cut, note, last_photo = db.execute(
            "SELECT settings, inputs, cut, note, last_photo FROM splits WHERE name = ?", (name,)
        ).fetchone()
        rows = db.execute(
            "SELECT number, photo_id, user_id, time, title, given, hidden, sample, fields"
            " FROM split_queries LEFT JOIN query_fields USING (split, number)"
            " WHERE split = ? ORDER BY number",
            (name,),
        )
        queries = [
            SplitQuery._make(
                (*head, given.split(), hidden.split(), sample, fields and json.loads(fields))
            )
            for *head, given, hidden, sample, fields in rows
        ]
        holdouts = db.execute("SELECT user_id, since FROM split_holdouts WHERE split = ?", (name,))
        settings, inputs = map(json.loads, described)
        return Split(name, settings, inputs, cut, note, queries, dict(holdouts), last_photo)


def retagged_since(db: Database, split: Split) -> list[int]:
    """The keys of the photos whose tags, date or owner have changed since the split was cut."""
    query = "SELECT photo FROM retagged_photos WHERE revision >= ?"
    return [key for (key,) in db.execute(query, (split.inputs["photos"],))]
