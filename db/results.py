"""Stored evaluations, and each query's scores."""

import json
import time
from typing import TYPE_CHECKING, Any

from tagfield.core import VERSION
from tagfield.db.database import Database

if TYPE_CHECKING:
    from tagfield.core.arrays import Array


def save_evaluation(
    db: Database, summary: dict[str, Any], numbers: Array, scores: dict[str, Array]
) -> int:
    """`scores` has a row for each of the split's query `numbers`. Returns the evaluation's id."""
    import numpy as np

    from tagfield.db.bulk import insert_columns

    totals = {key: value for key, value in summary.items() if key != "settings"}
    row = (summary["split"], json.dumps(summary["settings"]), json.dumps(totals))
    with db.writing():
        evaluation: int = db.value(
            "INSERT INTO evaluations (split, settings, summary, version, created)"
            " VALUES (?, ?, ?, ?, ?) RETURNING id",
            (*row, VERSION, int(time.time())),
        )
        # A user may have been forgotten while the methods ran.
        remaining = db.execute("SELECT number FROM split_queries WHERE split = ?", row[:1])
        kept = np.isin(numbers, [number for (number,) in remaining])
        for method, rows in scores.items():
            key = [np.full(kept.sum(), evaluation), np.full(kept.sum(), method), numbers[kept]]
            insert_columns(db, "INSERT INTO query_scores VALUES {rows}", [*key, *rows[kept].T])
    return evaluation


def load_evaluations(db: Database, only: int | None = None) -> list[dict[str, Any]]:
    """Summaries, oldest first."""
    rows = db.execute(
        "SELECT id, created, version, settings, summary FROM evaluations"
        " WHERE id = ifnull(?, id) ORDER BY id",
        (only,),
    )
    return [
        json.loads(summary)
        | {"id": number, "created": created, "version": version, "settings": json.loads(settings)}
        for number, created, version, settings, summary in rows
    ]


def load_query_scores(db: Database, evaluation: int, method: str) -> list[tuple[float, ...]]:
    """In the order of the split's queries."""
    return db.execute(
        "SELECT reciprocal_rank, average_precision, hits_at_5, hits_at_10 FROM query_scores"
        " WHERE evaluation = ? AND method = ? ORDER BY number",
        (evaluation, method),
    ).fetchall()
