"""Training data from a store, and the models that a store keeps."""

import inspect
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from tagfield.config.build import KeptSettings, TagSettings
from tagfield.core.arrays import Array, load_arrays
from tagfield.core.errors import DataError, StoreError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.database import Database
from tagfield.db.stages import (
    MODEL_PREFIX,
    StageRecord,
    find_model,
    finished_stages,
    last_build_settings,
    save_model,
)
from tagfield.etl.index.build import Index, build_index
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.interface import Recommender
from tagfield.recommender.models import Models
from tagfield.recommender.potential.field import PotentialField
from tagfield.recommender.registry import Method, Methods
from tagfield.recommender.training_data import Texts, TrainingData
lazy from tagfield.db.photos import read_photos
lazy from tagfield.pipeline.influence import influence_stage


def built_models(db: Database, methods: Methods, reporter: Reporter = SILENT) -> Models:
    """The methods on the last finished build, which is mapped into memory."""
    usable = usable_stages(db)
    try:
        data = built_data(db, usable)
        saved = SavedModels(db, usable["cooccurrence"].inputs, {})
        return Models(data, methods, reporter, saved, {n: r.folder for n, r in usable.items()})
    except (KeyError, OSError, ValueError, EOFError) as error:
        if usable_stages(db) != usable:  # a build replaced the files as we opened them
            return built_models(db, methods, reporter)
        if "cooccurrence" not in usable:
            raise DataError(
                f"{db.path} has no index; run `tagfield build` on it, once it has tagged photos"
            ) from None
        raise DataError(f"the index is damaged: {error}; run `tagfield build`") from None


def usable_stages(db: Database) -> dict[str, StageRecord]:
    records = finished_stages(db).items()
    return {
        n: record for n, record in records if not n.startswith(MODEL_PREFIX) and record.is_usable
    }


def built_data(db: Database, records: Mapping[str, StageRecord]) -> TrainingData:
    index, influence = records["cooccurrence"], records.get("influence")
    return TrainingData(
        load_arrays(Index, index.folder),
        load_arrays(PotentialField, influence.folder) if influence else None,
        last_build_settings(db).get("random_seed", 0),
        TagSettings.of(**index.settings),
        partial(_texts, db.path),
    )


def training_data(
    db: Database,
    corpus: Corpus,
    built_with: KeptSettings,
    potential: PotentialField | None,
    random_seed: int,
    reporter: Reporter,
    at: int | None = None,
) -> TrainingData:
    """Index a part of the store's corpus, such as a split's training photos.

    The stored `potential` is computed anew if it has counted the other photos too, or if the
    graph is wanted as it was `at` a Unix time.
    """
    if built_with.mass == "photos" or at is not None:
        photo_counts = np.bincount(corpus.user_keys, np.diff(corpus.user_photos))
        output = influence_stage(db, built_with, reporter, photo_counts, at)
        potential = output.arrays if output else None
    index = build_index(corpus, reporter)
    return TrainingData(index, potential, random_seed, built_with, partial(_texts, db.path))


def _texts(store: Path, photo_keys: Array) -> Texts:
    with Database(store) as db:
        found = read_photos(db, photo_keys, ["title", "description"])
    rows = (found.get(key, (None, None)) for key in photo_keys.tolist())
    return [(title or None, description or None) for title, description in rows]


class SavedModels:
    """Models kept as stages of a store, for any thread.

    Args:
        inputs: The revisions of the tables that the training data was read from.
        scope: Whatever else tells that data from other data, as JSON, such as a split's name.
    """

    def __init__(self, db: Database, inputs: dict[str, int], scope: dict[str, Any]) -> None:
        self._store, self._inputs, self._scope = db.path, inputs, scope

    def find(self, method: Method, data: TrainingData) -> Path | None:
        if not (key := self._key(method, data)):
            return None
        with Database(self._store) as db:
            record = find_model(db, method.name, self._inputs, key)
        return record.folder if record else None

    def keep(self, method: Method, model: Recommender, summary: dict[str, int]) -> None:
        if key := self._key(method, model.data):
            # A model that cannot be kept, as on a full disk, answers all the same.
            with suppress(OSError, sqlite3.Error, StoreError), Database(self._store) as db:
                save_model(db, method.name, self._inputs, key, model.save, summary)

    def _key(self, method: Method, data: TrainingData) -> dict[str, Any] | None:
        if not (code := code_digest(method)):
            return None
        field = data.potential if method.settings.needs_influence() else None
        return {
            "method": method.described(),
            "code": code,
            "random_seed": data.random_seed,
            "tags": data.tag_settings.model_dump(mode="json", include={*TagSettings.model_fields}),
            "influence": field and sha256(field.potential).hexdigest()[:16],
            "scope": self._scope,
        }


def code_digest(method: Method) -> str | None:
    """Of the files with its function, or its class and its bases. `__init__.py` is its package.

    None if the files do not settle what it does: a script or a function may define it anew from
    variables, and a notebook has no file.
    """
    code: Any = getattr(method.kind, "wrapped", method.kind)
    try:
        if code.__module__ == "__main__" or "<locals>" in code.__qualname__:
            return None
        own = [base for base in getattr(code, "__mro__", ()) if issubclass(base, Recommender)]
        files = {Path(inspect.getfile(part)) for part in [code, *own]}
        files |= {py for f in files if f.name == "__init__.py" for py in f.parent.rglob("*.py")}
        return sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()[:16]
    except AttributeError, OSError, TypeError:
        return None
