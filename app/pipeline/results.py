"""Past evaluations: listing them, scoring them under further metrics, and comparing them."""

from collections.abc import Sequence

lazy import numpy as np

from tagfield.config.evaluate import USUAL_METRICS
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.wording import counted
from tagfield.db.database import Database
from tagfield.db.results import Json, load_evaluations, load_query_ranks, load_query_scores
from tagfield.db.splits import Split, load_split
from tagfield.evaluation.result import Evaluation
lazy from tagfield.core.arrays import Array
lazy from tagfield.evaluation.metrics import is_per_query, parse_metric
lazy from tagfield.evaluation.outcomes import Outcomes, SplitOutcomes, sample_of
lazy from tagfield.evaluation.statistics import summarise

# What an evaluation that was stored without its ranks did not record.
_UNRECORDED: Json = {
    "shown_metrics": [], "validation": False, "inputs": {}, "calibration": {}, "tuning": {},
}  # fmt: skip
_TESTS = ("baseline", "p_values", "difference_intervals")


def past_evaluations(db: Database, metrics: Sequence[str] = ()) -> list[Evaluation]:
    with db.reading():
        return [_evaluation(db, summary, metrics) for summary in load_evaluations(db)]


def past_evaluation(db: Database, number: int, metrics: Sequence[str] = ()) -> Evaluation:
    """Any of `metrics` that it lacks is worked out from its stored ranks."""
    with db.reading():
        return _evaluation(db, stored_summary(db, number), metrics)


def stored_summary(db: Database, number: int) -> Json:
    if 0 < number < 2**63 and (found := load_evaluations(db, number)):
        return found[0]
    raise DataError(f"there is no evaluation {number}; `tagfield results` lists them")


def _evaluation(db: Database, summary: Json, metrics: Sequence[str]) -> Evaluation:
    has = list(next(iter(summary["methods"].values()), USUAL_METRICS))
    if wanted := [metric for metric in metrics if metric not in has]:
        outcomes = stored_outcomes(db, summary, wanted)
        if gone := summary["queries"] - len(outcomes.split.queries):
            note = f"Scored again without {counted(gone, 'test photo')} that left the store."
            summary = summary | {"notes": [*summary["notes"], note]}
        summary = summary | outcomes.scored(
            [*has, *wanted], summary["baseline"], summary["presets"]
        )
    elif "curves" not in summary:
        summary = _tested_over_users(db, summary)
    public = {key: value for key, value in summary.items() if key not in ("curves", "request")}
    return Evaluation(public | ({"shown_metrics": list(metrics)} if metrics else {}))


def stored_outcomes(db: Database, summary: Json, metrics: Sequence[str]) -> SplitOutcomes:
    """The ranks of a `stored_summary`, which `metrics` need."""
    for metric in metrics:
        parse_metric(metric)
    if "curves" not in summary:
        raise DataError(
            f"evaluation {summary['id']} was stored without its ranks, so it has only "
            f"{', '.join(USUAL_METRICS)}; run `evaluate --split {summary['split']}` again"
        )
    if not (rows := load_query_ranks(db, summary["id"])):
        raise DataError(f"every test photo of evaluation {summary['id']} has left the store")
    return SplitOutcomes.restored(load_split(db, summary["split"]), rows, summary["curves"])


def _tested_over_users(db: Database, summary: Json) -> Json:
    """One stored without ranks holds tests over photos. Its breakdowns cannot be tested again."""
    split = load_split(db, summary["split"])
    values = {name: _usual_scores(db, summary["id"], name) for name in summary["methods"]}

    def untested(parts: list[Json]) -> list[Json]:
        return [part | {"p_values": {}} for part in parts]

    def retested(block: Json) -> Json:
        if "parts" in block:
            return block | {"parts": untested(block["parts"])}
        if not block.get("p_values"):
            return block
        rows = {name: values[name] for name in block["methods"]}
        return block | {"p_values": _tests(split, rows, block["baseline"])["p_values"]}

    return (_UNRECORDED | retested(summary)) | {
        "breakdowns": {by: untested(parts) for by, parts in summary["breakdowns"].items()},
        "presets": {name: retested(block) for name, block in summary["presets"].items()},
        "settings": {"without": []} | summary["settings"],
    }


def _usual_scores(db: Database, evaluation: int, method: str) -> Array:
    """(queries, USUAL_METRICS), from `query_scores`, which every evaluation has."""
    rows = np.array(load_query_scores(db, evaluation, method)).reshape(-1, 4)
    reciprocal, precision, at_5, at_10 = rows.T
    successes = [reciprocal >= 1 / k for k in (1, 3, 5)]
    return np.column_stack([reciprocal, precision, at_5 / 5, at_10 / 10, *successes])


def _tests(split: Split, values: dict[str, Array], baseline: str) -> Json:
    if not split.queries:
        return {"p_values": {}}
    seed = split.settings["random_seed"]
    return summarise(values, USUAL_METRICS, sample_of(split), baseline, seed)


def compare(
    db: Database, numbers: Sequence[int], baseline: str | None, metrics: Sequence[str] = ()
) -> Evaluation:
    """One row for each ID:METHOD. Only rows that answered the same queries can be paired."""
    if not numbers:
        raise SettingsError("name the evaluations to compare")
    with db.reading():
        summaries = [past_evaluation(db, number, metrics).summary for number in numbers]
        merged = _side_by_side(summaries, metrics)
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
        tests = _paired(db, numbers, merged, baseline or first)
        return Evaluation(merged | {key: tests[key] for key in _TESTS if key in tests})


def _side_by_side(summaries: list[Json], metrics: Sequence[str]) -> Json:
    def prefixed(key: str) -> Json:
        return {f"{s['id']}:{name}": value for s in summaries for name, value in s[key].items()}

    order = list(dict.fromkeys(f"{s['id']}:{name}" for s in summaries for name in s["order"]))
    untested: Json = {"baseline": None, "p_values": {}, "difference_intervals": {}}
    keys = ("methods", "intervals", "lacks", "inputs", "calibration", "tuning")
    rows = {key: prefixed(key) for key in keys}
    withheld = {
        f"{s['id']}:{name}": s["settings"]["without"] for s in summaries for name in s["order"]
    }
    rest = {"order": order, "presets": {}, "breakdowns": {}, "shown_metrics": list(metrics)}
    return summaries[0] | untested | rows | rest | {"withheld": withheld}


def _paired(db: Database, numbers: Sequence[int], merged: Json, baseline: str) -> Json:
    metrics = list(dict.fromkeys([*USUAL_METRICS, *filter(is_per_query, merged["shown_metrics"])]))
    if len(metrics) == len(USUAL_METRICS):
        rows = {row: row.split(":") for row in merged["methods"]}
        values = {row: _usual_scores(db, int(id_), name) for row, (id_, name) in rows.items()}
        return _tests(load_split(db, merged["split"]), values, baseline)
    runs = {
        number: stored_outcomes(db, stored_summary(db, number), metrics).whole for number in numbers
    }
    answers = {f"{n}:{name}": ranks for n in runs for name, ranks in runs[n].answers.items()}
    first = runs[numbers[0]]
    return Outcomes(first.sample, answers, first.random_seed).scored([*answers], metrics, baseline)
