"""The `influence` stage: the topological potential of a store's contact graph."""

import numpy as np

from tagfield.config.influence import InfluenceSettings
from tagfield.core.arrays import Array
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import StageOutput
lazy from tagfield.db.influence import count_photos, read_graph, write_influence
lazy from tagfield.recommender.potential.solve import solve


def influence_stage(
    db: Database,
    settings: InfluenceSettings,
    reporter: Reporter,
    photo_counts: Array | None = None,
    at: int | None = None,
) -> StageOutput | None:
    """None if there is no contact. `photo_counts`, indexed by users.id, replaces the store's.

    `at` is a Unix time, for the graph as it was then.
    """
    with db.reading():
        user_keys, user_ids, followers, followed = read_graph(db, at)
        masses = None
        if settings.mass == "photos":
            masses = count_photos(db) if photo_counts is None else photo_counts
            masses = np.pad(masses, (0, max(0, user_keys.max(initial=0) + 1 - len(masses))))
    solution = solve(user_keys, followers, followed, settings, masses, reporter)
    if solution is None:
        return None

    field, search = solution.field, solution.search
    if search.on_boundary:
        reporter.note(
            f"influence: entropy is least at an end of the range searched, σ = {search.sigma:.4g}"
        )
    summary = {
        "sigma": search.sigma,
        "entropy": solution.entropy,
        "on_boundary": search.on_boundary,
        "users": len(field.user_keys),
        "edges": solution.edges,
        "curve": search.curve,
    }
    order = np.argsort(field.rank)
    ranked_ids = user_ids.filter(np.isin(user_keys, field.user_keys)).take(order)
    return StageOutput(
        field, summary, lambda db: write_influence(db, ranked_ids, field.potential[order])
    )
