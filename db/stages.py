"""The record of finished stages, and the index folders that they name.

A stage is whatever is derived from the collected tables and kept: a step of `build`, or a saved
model. Its `inputs` are the revisions of the tables that it was derived from.
"""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from tagfield.core import VERSION
from tagfield.db import index_files
from tagfield.db.database import Database
from tagfield.db.removals import forget_was_killed, predates, removals
from tagfield.db.tallies import revisions
lazy from tagfield.core.arrays import save_arrays

DERIVED_TABLES = {
    "tags": ("tags", "photo_tag_lists"),
    "cooccurrence": ("cooccurrence_lists",),
    "influence": ("influence",),
}
# Raise it when any stage's files change, so that `build` makes them again.
LAYOUT = 2
MODEL_PREFIX = "model:"
MAX_MODELS_PER_METHOD = 32


@dataclass(frozen=True)
class StageOutput:
    """What a stage computed, ready to be published."""

    arrays: Any  # a dataclass for `save_arrays`, or a function that fills a folder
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
    files: str | None  # the manifest as JSON, or None if the files must not be used

    @property
    def is_usable(self) -> bool:
        """The index is a cache: its files may be missing, cut short or of another layout."""
        return self._has_its_files(checksums=False)

    @property
    def is_intact(self) -> bool:
        """Like `is_usable`, but it reads each file that was touched since it was written."""
        return self._has_its_files(checksums=True)

    def _has_its_files(self, *, checksums: bool) -> bool:
        return bool(
            self.files
            and index_files.matches(self.folder, json.loads(self.files), checksums=checksums)
        )

    def is_stale(self, db: Database) -> bool:
        """Whether the data that it was built from has changed since."""
        return not self.inputs.items() <= revisions(db).items()

    def is_current(self, db: Database) -> bool:
        return self.is_usable and not self.is_stale(db)


def finished_stages(db: Database) -> dict[str, StageRecord]:
    """Every stage by name, oldest first. One that a killed `forget` left has no usable files."""
    barred = removals(db) if forget_was_killed(db) else {}
    rows = db.execute(
        "SELECT name, inputs, settings, summary, folder, version, finished,"
        " iif(layout = ?, files, NULL) FROM stages ORDER BY rowid",
        (LAYOUT,),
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
            None if predates(json.loads(inputs), barred) else files,
        )
        for name, inputs, settings, summary, folder, version, finished, files in rows
    }


class BuildState(NamedTuple):
    folders: str | None
    revision: int


def build_state(db: Database) -> BuildState:
    """It changes with every finished step of a build, and with every change to the data."""
    query = """SELECT (SELECT group_concat(folder) FROM stages WHERE name NOT LIKE ? || '%'),
        sum(revision) FROM tallies"""
    folders, revision = db.execute(query, (MODEL_PREFIX,)).fetchone()
    return BuildState(f"{folders}, some barred" if forget_was_killed(db) else folders, revision)


def publish_stage(
    db: Database, name: str, inputs: dict[str, int], settings: dict[str, Any], output: StageOutput
) -> None:
    """Replace a stage's tables and files, or die and leave the old ones."""
    with db.only_one("index", wait=True):
        _publish(db, name, inputs, settings, output)


def _publish(
    db: Database, name: str, inputs: dict[str, int], settings: dict[str, Any], output: StageOutput
) -> None:
    folder = index_files.new_folder(db, name)
    try:
        if callable(output.arrays):
            output.arrays(folder)
        else:
            save_arrays(output.arrays, folder)
        files = json.dumps(index_files.seal(db, folder))
        with db.writing():
            drop_stage(db, name)
            output.write_tables(db)
            described = map(json.dumps, (inputs, settings, output.summary))
            db.execute(
                "INSERT INTO stages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (name, *described, folder.name, VERSION, int(time.time()), LAYOUT, files),
            )
    finally:
        index_files.remove_unnamed_folders(db)


def drop_stage(db: Database, name: str) -> None:
    """Empty a stage's tables and record, inside the caller's transaction."""
    for table in DERIVED_TABLES.get(name, ()):
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM stages WHERE name = ?", (name,))


def discard_stages(db: Database, names: Iterable[str]) -> list[Path]:
    """Delete stages with their files. Returns any index folder that could not be cleared."""
    with db.only_one("index", wait=True):
        with db.writing():
            for name in names:
                drop_stage(db, name)
        return index_files.remove_unnamed_folders(db)


def find_model(
    db: Database, method: str, inputs: dict[str, int], settings: dict[str, Any]
) -> StageRecord | None:
    """The model that `save_model` kept for just these arguments, if its files are whole."""
    record = finished_stages(db).get(_model_name(method, settings))
    return record if record and record.inputs == inputs and record.is_intact else None


def save_model(
    db: Database,
    method: str,
    inputs: dict[str, int],
    settings: dict[str, Any],
    save: Callable[[Path], None],
    summary: dict[str, Any] | None = None,
) -> None:
    """Keep a fitted model, unless the store is read-only or has since lost some of its data.

    Models of older data go, and so do all but the method's newest. It needs no build lock.

    Args:
        method: the method's name.
        inputs: the revisions of the data that it was fitted to.
        settings: all else that it depends on, as JSON: hyperparameters, seed, split.
        save: writes the model's files into the folder that it is given.
    """
    if db.is_read_only:
        return
    with db.only_one("index", wait=True):
        if predates(inputs, removals(db)):
            return
        with db.writing():
            for name in _outdated_models(db, method, inputs):
                drop_stage(db, name)
        output = StageOutput(save, summary or {})
        _publish(db, _model_name(method, settings), inputs, settings, output)


def _model_name(method: str, settings: dict[str, Any]) -> str:
    digest = sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    return f"{MODEL_PREFIX}{method}:{digest[:16]}"


def _outdated_models(db: Database, method: str, inputs: dict[str, int]) -> set[str]:
    models = [s for s in finished_stages(db).values() if s.name.startswith(MODEL_PREFIX)]
    older = {m.name for m in models if any(m.inputs.get(t, n) < n for t, n in inputs.items())}
    own = [m.name for m in models if m.name.rpartition(":")[0] == MODEL_PREFIX + method]
    return older | set(own[: 1 - MAX_MODELS_PER_METHOD])


def last_build_settings(db: Database) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in db.execute("SELECT * FROM build_settings")}


def remember_build_settings(db: Database, settings: dict[str, Any]) -> None:
    if settings != last_build_settings(db):
        with db.writing():
            db.execute("DELETE FROM build_settings")
            for name, value in settings.items():
                db.execute("INSERT INTO build_settings VALUES (?, ?)", (name, json.dumps(value)))
