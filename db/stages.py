"""The record of finished stages, and the index folders that they name."""

import json
import re
import secrets
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tagfield.core import VERSION
from tagfield.db.database import Database
from tagfield.db.tallies import revisions

DERIVED_TABLES = {
    "tags": ("tags", "photo_tag_lists"),
    "cooccurrence": ("cooccurrence_lists",),
    "influence": ("influence",),
    "ranker": (),
}
# The release that last changed each stage's files, which every later one can use.
LAID_OUT_BY = {"tags": "0.1.0", "cooccurrence": "0.1.0", "influence": "0.1.0", "ranker": "0.2.0"}


@dataclass(frozen=True)
class StageOutput:
    """What a stage computed, ready to be published."""

    arrays: Any  # a dataclass for `save_arrays`
    summary: dict[str, Any]
    write_tables: Callable[[Database], None] = lambda db: None


@dataclass(frozen=True)
class StageRecord:
    name: str
    inputs: dict[str, int]
    settings: dict[str, Any]
    summary: dict[str, Any]
    folder: Path
    version: str
    finished: int

    @property
    def is_usable(self) -> bool:
        """The index is a cache: it may have been deleted, or laid out by another version."""
        oldest, own, newest = map(_numbered, (LAID_OUT_BY[self.name], self.version, VERSION))
        return oldest <= own <= newest and self.folder.is_dir()

    def is_stale(self, db: Database) -> bool:
        """Whether the data that it was built from has changed since."""
        return not self.inputs.items() <= revisions(db).items()

    def is_current(self, db: Database) -> bool:
        return self.is_usable and not self.is_stale(db)


def _numbered(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version))]


def finished_stages(db: Database) -> dict[str, StageRecord]:
    rows = db.execute(
        "SELECT name, inputs, settings, summary, folder, version, finished FROM stages"
    )
    return {
        name: StageRecord(
            name,
            json.loads(inputs),
            json.loads(settings),
            json.loads(summary),
            db.index_folder / Path(folder).name,
            version,
            finished,
        )
        for name, inputs, settings, summary, folder, version, finished in rows
    }


class BuildState(NamedTuple):
    folders: str | None
    revision: int


def build_state(db: Database) -> BuildState:
    """A quick fingerprint that changes with every finished stage and every change to the data."""
    query = "SELECT (SELECT group_concat(folder) FROM stages), sum(revision) FROM tallies"
    return BuildState(*db.execute(query).fetchone())


def publish_stage(
    db: Database, name: str, inputs: dict[str, int], settings: dict[str, Any], output: StageOutput
) -> None:
    """Replace a stage's tables and arrays, or die and leave the old ones. Hold the build lock."""
    from tagfield.core.arrays import save_arrays  # `status` reads this module and needs no numpy

    folder = db.index_folder / f"{name}-{secrets.token_hex(6)}"
    folder.mkdir(parents=True)
    try:
        save_arrays(output.arrays, folder)
        with db.writing():
            drop_stage(db, name)
            output.write_tables(db)
            described = map(json.dumps, (inputs, settings, output.summary))
            db.execute(
                "INSERT INTO stages VALUES (?, ?, ?, ?, ?, ?, ?)",
                (name, *described, folder.name, VERSION, int(time.time())),
            )
    finally:
        remove_unnamed_folders(db)


def drop_stage(db: Database, name: str) -> None:
    """Empty a stage's tables and record, inside the caller's transaction."""
    for table in DERIVED_TABLES[name]:
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM stages WHERE name = ?", (name,))


def remove_unnamed_folders(db: Database) -> None:
    """Delete replaced and half-written arrays. Readers that have mapped them keep working."""
    named = {record.folder for record in finished_stages(db).values()}
    for name in DERIVED_TABLES:
        for folder in set(db.index_folder.glob(f"{name}-*")) - named:
            shutil.rmtree(folder, ignore_errors=True)


def last_build_settings(db: Database) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in db.execute("SELECT * FROM build_settings")}


def remember_build_settings(db: Database, settings: dict[str, Any]) -> None:
    if settings != last_build_settings(db):
        with db.writing():
            db.execute("DELETE FROM build_settings")
            for name, value in settings.items():
                db.execute("INSERT INTO build_settings VALUES (?, ?)", (name, json.dumps(value)))
