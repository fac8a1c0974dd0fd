"""How stored evaluations relate to one another, and how a chart names and cites them."""

from itertools import pairwise

from tagfield.evaluation.tables import Json
from tagfield.report.charts import Estimate

DIVIDED_EQUALS = (
    "This evaluation put users with equal counts into different buckets. "
    "Run `tagfield evaluate` again to fill it."
)


def estimate(block: Json, name: str, metric: str) -> Estimate:
    value = block["methods"][name][metric]
    return Estimate(value, *block.get("intervals", {}).get(name, {}).get(metric, (value, value)))


def citation(run: Json) -> str:
    age = "" if run["current"] else ", of older data"
    return f"Evaluation {run['id']}{age}, {run['queries']:,} queries."


def bucket_ends(parts: list[Json]) -> list[list[str]]:
    """The lowest and the highest count of each part, which is labelled "N: LOW to HIGH"."""
    return [part["label"].partition(": ")[2].split(" to ") for part in parts]


def divides_equals(parts: list[Json]) -> bool:
    """Whether two buckets share a count, so that their difference is partly chance."""
    return any(lower[-1] == upper[0] != "" for lower, upper in pairwise(bucket_ends(parts)))


def best_first(run: Json, metric: str) -> list[str]:
    return sorted(run["order"], key=lambda name: -run["methods"].get(name, {}).get(metric, -1))


def is_ablation_of(run: Json, whole: Json) -> bool:
    """Whether `run` differs from `whole` by withholding sources from its methods."""
    ours, theirs = run["settings"], whole["settings"]
    return bool(
        ours["without"]
        and not theirs["without"]
        and (run["split"], run["queries"]) == (whole["split"], whole["queries"])
        and all(ours[key] == theirs[key] for key in ("build", "titles"))
        and shared_methods(run, whole)
    )


def shared_methods(run: Json, other: Json) -> list[str]:
    """The methods that both scored, defined alike."""
    defined = [one["settings"]["methods"] for one in (run, other)]
    both = (name for name in run["methods"] if name in other["methods"])
    return [
        n
        for n in both
        if all(n in d for d in defined) and definition(run, n) == definition(other, n)
    ]


def definition(run: Json, name: str) -> object:
    method = run["settings"]["methods"][name]
    return method, [definition(run, part) for part in method.get("parts", ())]
