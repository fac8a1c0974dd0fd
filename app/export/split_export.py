"""`export --split`: what an outside model needs to be trained, tuned and scored as ours are."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.build import KeptSettings
from tagfield.config.export import ExportSettings
from tagfield.config.influence import InfluenceSettings
from tagfield.core.arrays import Array
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.fields import QUERY_FIELDS
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.photos import read_photos
from tagfield.db.results import Json
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.pseudonyms import Pseudonyms
from tagfield.evaluation.testfiles import MANIFEST
from tagfield.evaluation.testset import TestSet
from tagfield.evaluation.trec import query_id, write_qrels
from tagfield.export.exporting import Exporter, exporting
from tagfield.pipeline.build import bring_up_to_date
from tagfield.pipeline.splits import (
    built_corpus,
    obtain_split,
    protocol_rules,
    test_set_of,
    validation_split,
)

PHOTOS_PER_BATCH = 100_000
COLUMNS = {"user": "user_id"} | {key: f.name for key, f in QUERY_FIELDS.items() if key != "tags"}


def export_split(
    db: Database, folder: Path, settings: ExportSettings, reporter: Reporter
) -> list[Path]:
    if settings.format == "graphml":
        raise SettingsError("a split is exported as csv or parquet; leave out --format graphml")
    with db.only_one("build", wait=True):
        built_with = bring_up_to_date(db, ["tags"], reporter)
        splits, corpus = {"test": obtain_split(db, {}, settings.split)}, built_corpus(db)
        try:
            splits["validation"] = validation_split(db, splits["test"])
        except DataError:
            reporter.note("The training part is too small to cut validation queries from.")

    with exporting(db, folder, settings, reporter) as exporter:
        sets = {name: test_set_of(db, corpus, split, built_with) for name, split in splits.items()}
        split, training = splits["test"], sets["test"].training
        left_out = set(built_with.stop_tag)
        if built_with.min_users > 1 or {"core", "within"} & split.settings.keys():
            left_out |= _tags_not_in(training, corpus)
        exporter.write_collected(training.photo_keys, split.cut, left_out)
        for name, test_set in sets.items():
            _write_queries(exporter, name, test_set)
        _write_manifest(exporter, sets, built_with)
        exporter.sheet.notes.append(
            f"These are the training data of split {split.name}. Answer test.jsonl, and score the "
            f"run with `evaluate --split {split.name} --run NAME=FILE`."
        )
        if "validation" in sets:
            held = np.setdiff1d(training.photo_keys, sets["validation"].training.photo_keys)
            _write_holdout(exporter, held)
    return exporter.files


def _tags_not_in(training: Corpus, corpus: Corpus) -> set[str]:
    tags = corpus.tags.to_arrow()
    return set(tags.filter(pc.invert(pc.is_in(tags, training.tags.to_arrow()))).to_pylist())


def _write_holdout(exporter: Exporter, held: Array) -> None:
    def photo_ids(keys: Array) -> pa.Table:
        ids = [photo_id for (photo_id,) in read_photos(exporter.db, keys, ["photo_id"]).values()]
        return pa.table({"photo_id": pa.array(ids, pa.string())})

    parts = np.array_split(held, len(held) // PHOTOS_PER_BATCH + 1)
    exporter.write_table("validation_holdout", map(photo_ids, parts))
    exporter.sheet.notes.append("To tune on validation.jsonl, train without validation_holdout.")


def _write_queries(exporter: Exporter, name: str, test_set: TestSet) -> None:
    pseudonyms, folder, split = exporter.pseudonyms, exporter.folder, test_set.split

    def shared(photos: list[Json]) -> list[Json]:
        return _pseudonymous(photos, pseudonyms) if pseudonyms and photos else photos

    with folder.path(f"{name}.jsonl").open("w", encoding="utf-8") as file:
        rows = zip(split.queries, test_set.queries, shared(test_set.queries), strict=True)
        for query, private, line in rows:
            history = shared(test_set.history(private))
            line = {"id": query_id(split, query)} | line | ({"history": history} if history else {})
            if pseudonyms and not test_set.training.dated:
                del line["time"]  # a rank in the order of the real ids
            file.write(json.dumps(line, ensure_ascii=False) + "\n")
    write_qrels(split, folder.path(f"{name}.qrels"))
    folder.written[f"{name}.jsonl"] = len(split.queries)
    folder.written[f"{name}.qrels"] = sum(len(query.hidden) for query in split.queries)


def _pseudonymous(photos: list[Json], pseudonyms: Pseudonyms) -> list[Json]:
    """Queries or history, treated as the columns of `photos` are."""
    columns = {name: [photo.get(key) for photo in photos] for key, name in COLUMNS.items()}
    rows = pseudonyms.of_table(pa.table(columns)).to_pylist()
    return [
        {key: row[name] for key, name in COLUMNS.items() if row.get(name) is not None}
        | {"tags": photo["tags"]}
        for photo, row in zip(photos, rows, strict=True)
    ]


def _write_manifest(exporter: Exporter, sets: dict[str, TestSet], built_with: KeptSettings) -> None:
    """What `evaluate --test` needs besides the queries, to give the same figures."""
    build = built_with.model_dump(mode="json", include={*InfluenceSettings.model_fields})
    manifest = {
        name: {
            "rules": protocol_rules(test_set.split),
            "build": build,
            "photos": len(test_set.training.owners),
        }
        for name, test_set in sets.items()
    }
    exporter.folder.path(MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
