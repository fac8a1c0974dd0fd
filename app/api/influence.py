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
    user: str
    potential: float


@dataclass(frozen=True)
class Influence:
    sigma: float
    entropy: float  # at `sigma`, with equal masses
    on_boundary: bool  # the search found no dip, and stopped at an end of its range
    settings: dict[str, Any]
    users: list[UserPotential] = field(repr=False)  # highest first
    curve: list[dict[str, float]] = field(repr=False)  # entropy against σ; empty if σ was fixed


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
