"""Past evaluations: listing and comparing them."""

from collections.abc import Sequence
from typing import Any

from tagfield.core.errors import DataError, SettingsError
from tagfield.db.database import Database
from tagfield.db.results import load_evaluations, load_query_scores
from tagfield.db.splits import load_split
from tagfield.evaluation.result import Evaluation


def past_evaluations(db: Database) -> list[Evaluation]:
    return [Evaluation(summary) for summary in load_evaluations(db)]


def past_evaluation(db: Database, number: int) -> Evaluation:
    if 0 < number < 2**63 and (found := load_evaluations(db, number)):
        return Evaluation(found[0])
    raise DataError(f"there is no evaluation {number}; `tagfield results` lists them")


def compare(db: Database, numbers: Sequence[int], baseline: str | None) -> Evaluation:
    """One row for each ID:METHOD. Only rows that answered the same queries can be paired."""
    if not numbers:
        raise SettingsError("name the evaluations to compare")
    with db.reading():
        summaries = [past_evaluation(db, number).summary for number in numbers]
        merged = _side_by_side(summaries)
        if baseline and baseline not in merged["methods"]:
            raise SettingsError(f"the baseline must be one of {', '.join(merged['methods'])}")
        if len({summary["split"] for summary in summaries}) > 1:
            merged["notes"] = [
                f"Evaluation {s['id']} is on split {s['split']}: {s['queries']:,} queries, "
                f"{s['users']:,} users, {s['unseen_users']:,} unseen in training."
                for s in summaries[1:]
            ] + ["Their splits differ, so nothing is paired or tested."]
            return Evaluation(merged)
        first = f"{numbers[0]}:{summaries[0]['baseline']}"
        return Evaluation(merged | _paired(db, merged, baseline or first))


def _side_by_side(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    def prefixed(key: str) -> dict[str, Any]:
        return {f"{s['id']}:{name}": value for s in summaries for name, value in s[key].items()}

    order = list(dict.fromkeys(f"{s['id']}:{name}" for s in summaries for name in s["order"]))
    untested: dict[str, Any] = {"baseline": None, "p_values": {}, "difference_intervals": {}}
    rows = {key: prefixed(key) for key in ("methods", "intervals", "lacks")}
    return summaries[0] | untested | rows | {"order": order, "presets": {}, "breakdowns": {}}


def _paired(db: Database, merged: dict[str, Any], baseline: str) -> dict[str, Any]:
    import numpy as np

    from tagfield.evaluation.metrics import metrics
    from tagfield.evaluation.statistics import Sample, intervals, summarise

    split = load_split(db, merged["split"])
    if not split.queries:
        return {}
    users = np.unique([query.user for query in split.queries], return_inverse=True)[1]
    sample = Sample(users, np.array([q.sample for q in split.queries]), np.zeros(len(users), bool))
    values = {}
    for row in merged["methods"]:
        number, method = row.split(":")
        values[row] = metrics(np.array(load_query_scores(db, int(number), method)))
    tests = summarise(values, sample, baseline)
    tests |= intervals(values, sample, baseline, split.settings["random_seed"])
    return {key: tests[key] for key in ("baseline", "p_values", "difference_intervals")}
