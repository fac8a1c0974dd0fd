"""Stored splits."""

import json
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagfield.db.database import Database


class SplitQuery(NamedTuple):
    number: int
    photo_id: str
    user: str
    time: int
    title: str
    given: list[str]
    hidden: list[str]
    sample: int


@dataclass(frozen=True)
class Split:
    name: str
    settings: dict[str, Any]  # the protocol's rules, and the tag settings under "tags"
    inputs: dict[str, int]
    cut: int | None
    note: str
    queries: list[SplitQuery]
    holdouts: dict[str, int]  # a user's photos from this time on are not training


def split_names(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM splits ORDER BY rowid")]


def find_split(db: Database, settings: dict[str, Any], inputs: dict[str, int]) -> str | None:
    """The name of the first split that was cut with these settings from this state of the data."""
    for name, *stored in db.execute("SELECT name, settings, inputs FROM splits ORDER BY rowid"):
        if list(map(json.loads, stored)) == [settings, inputs]:
            return str(name)
    return None


def save_split(db: Database, split: Split) -> None:
    described = map(json.dumps, (split.settings, split.inputs))
    with db.writing():
        db.execute(
            "INSERT INTO splits VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                split.name,
                split.settings["protocol"],
                *described,
                split.cut,
                split.note,
                int(time.time()),
            ),
        )
        db.connection.executemany(
            "INSERT INTO split_queries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    split.name,
                    *query[:5],
                    " ".join(query.given),
                    " ".join(query.hidden),
                    query.sample,
                )
                for query in split.queries
            ),
        )
        db.connection.executemany(
            "INSERT INTO split_holdouts VALUES (?, ?, ?)",
            ((split.name, *holdout) for holdout in split.holdouts.items()),
        )


def load_split(db: Database, name: str) -> Split:
    with db.reading():
        settings, inputs, cut, note = db.execute(
            "SELECT settings, inputs, cut, note FROM splits WHERE name = ?", (name,)
        ).fetchone()
        rows = db.execute(
            "SELECT number, photo_id, user_id, time, title, given, hidden, sample"
            " FROM split_queries WHERE split = ? ORDER BY number",
            (name,),
        )
        queries = [
            SplitQuery._make((*head, given.split(), hidden.split(), sample))
            for *head, given, hidden, sample in rows
        ]
        holdouts = db.execute("SELECT user_id, since FROM split_holdouts WHERE split = ?", (name,))
        return Split(
            name, json.loads(settings), json.loads(inputs), cut, note, queries, dict(holdouts)
        )
