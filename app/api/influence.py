"""A store's users by topological potential."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tagfield.config.build import BuildSettings
from tagfield.config.influence import InfluenceSettings
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.influence import highest_potentials
from tagfield.db.stages import finished_stages
from tagfield.pipeline.build import build


class UserPotential(NamedTuple):
    """A user's id and topological potential."""

    user: str
    potential: float


@dataclass(frozen=True)
class Influence:
    """A ranking of users by topological potential.

    Attributes:
        sigma: The σ of the potential's kernel.
        entropy: Of the potentials at `sigma`, with equal masses.
        on_boundary: Whether the search for σ found no minimum inside its range.
        settings: Those that it was computed with.
        users: Each `user` and their `potential`, highest first.
        curve: Entropy against σ. It is empty if σ was fixed.
    """

    sigma: float
    entropy: float
    on_boundary: bool
    settings: dict[str, Any]
    users: list[UserPotential] = field(repr=False)
    curve: list[dict[str, float]] = field(repr=False)


def influence(
    db: Database, top: int | None, settings: dict[str, Any], reporter: Reporter
) -> Influence:
    """Run the stage first if it is missing or stale, or was built with other `settings`."""
    if top is not None and top < 0:
        raise SettingsError(f"top = {top}: it cannot be negative")
    given = InfluenceSettings.of(**settings).model_dump(exclude_unset=True)
    record = finished_stages(db).get("influence")
    if not (record and record.is_current(db) and given.items() <= record.settings.items()):
        outcome = build(db, BuildSettings.of(only=("influence",), **given), reporter)["influence"]
        if outcome.startswith("skipped"):
            raise DataError(f"influence was {outcome}; crawl or import what it lacks")
    with db.reading():
        record = finished_stages(db)["influence"]
        users = list(map(UserPotential._make, highest_potentials(db, top and int(top))))
    found = {name: record.summary[name] for name in ("sigma", "entropy", "on_boundary", "curve")}
    return Influence(settings=record.settings, users=users, **found)
