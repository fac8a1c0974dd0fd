"""Stored evaluations, and each query's ranks and scores."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

lazy from pydantic import TypeAdapter

from tagfield.core import VERSION
from tagfield.db.bulk import insert_rows
from tagfield.db.database import Database
from tagfield.db.tallies import revisions

type Json = dict[str, Any]


class QueryRanks(NamedTuple):
    """What an evaluation keeps of one query, from which any metric follows."""

    number: int
    ranks: dict[str, list[int]]  # by method, beside the query's hidden tags
    lengths: dict[str, int]  # by method
    traits: Json


def save_evaluation(
    db: Database,
    summary: Json,
    ranks: Iterable[QueryRanks],
    scores: Iterable[tuple[str, int, *tuple[float, ...]]],
) -> int:
    """`scores` are the rows of `query_scores`, from the method on. Returns the evaluation's id."""
    totals = {key: value for key, value in summary.items() if key != "settings"}
    row = (summary["split"], json.dumps(summary["settings"]), json.dumps(totals))
    to_json = TypeAdapter[Any](Any).dump_json  # several times as fast as json.dumps
    with db.writing():
        evaluation: int = db.value(
            "INSERT INTO evaluations (split, settings, summary, version, created)"
            " VALUES (?, ?, ?, ?, ?) RETURNING id",
            (*row, VERSION, int(time.time())),
        )
        # A user or a photo may have been removed while the methods ran.
        remaining = db.execute("SELECT number FROM split_queries WHERE split = ?", row[:1])
        kept = {number for (number,) in remaining}
        db.connection.executemany(
            "INSERT INTO query_ranks"
            " VALUES (?, ?, CAST(? AS TEXT), CAST(? AS TEXT), CAST(? AS TEXT))",
            ((evaluation, q.number, *map(to_json, q[1:])) for q in ranks if q.number in kept),
        )
        rows = [(evaluation, *score) for score in scores if score[1] in kept]
        insert_rows(db, "INSERT INTO query_scores VALUES {rows}", rows)
    return evaluation


def load_evaluations(db: Database, only: int | None = None) -> list[Json]:
    """Summaries, oldest first. "current" says whether the store's data is still the split's."""
    rows = db.execute(
        "SELECT id, evaluations.created, version, evaluations.settings, summary, inputs"
        " FROM evaluations JOIN splits ON name = split WHERE id = ifnull(?, id) ORDER BY id",
        (only,),
    ).fetchall()
    now = revisions(db).items()
    return [
        json.loads(summary)
        | {"id": number, "created": created, "version": version, "settings": json.loads(settings)}
        | {"current": json.loads(inputs).items() <= now}
        for number, created, version, settings, summary, inputs in rows
    ]


def find_evaluation(db: Database, split: str, request: str) -> int | None:
    """The newest evaluation of this split that this version made for this request."""
    number: int | None = db.value(
        "SELECT max(id) FROM evaluations"
        " WHERE (split, version, json_extract(summary, '$.request')) = (?, ?, ?)",
        (split, VERSION, request),
    )
    return number


def load_query_ranks(db: Database, evaluation: int) -> list[QueryRanks]:
    """In the order of the split's queries."""
    rows = db.execute(
        "SELECT number, ranks, lengths, traits FROM query_ranks WHERE evaluation = ?"
        " ORDER BY number",
        (evaluation,),
    )
    from_json = TypeAdapter[Any](Any).validate_json
    return [QueryRanks(number, *map(from_json, texts)) for number, *texts in rows]


def load_query_scores(db: Database, evaluation: int, method: str) -> Sequence[tuple[float, ...]]:
    """In the order of the split's queries."""
    return db.execute(
        "SELECT reciprocal_rank, average_precision, hits_at_5, hits_at_10 FROM query_scores"
        " WHERE evaluation = ? AND method = ? ORDER BY number",
        (evaluation, method),
    ).fetchall()
