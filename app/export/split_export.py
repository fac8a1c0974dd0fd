"""`export --split`: what an outside model needs to be trained, tuned and scored as ours are."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.build import TagSettings
from tagfield.config.export import ExportSettings
from tagfield.core.arrays import Array
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.corpus import describe_photos
from tagfield.db.database import Database
from tagfield.db.splits import Split
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.splits import cut_split, holdout_of
from tagfield.evaluation.trec import query_id, write_qrels
from tagfield.export.exporting import Exporter, exporting
from tagfield.pipeline.build import bring_up_to_date
from tagfield.pipeline.splits import built_corpus, obtain_split

DAY = 86_400
PHOTOS_PER_BATCH = 100_000


def export_split(
    db: Database, folder: Path, settings: ExportSettings, reporter: Reporter
) -> list[Path]:
    if settings.format == "graphml":
        raise SettingsError("a split is exported as csv or parquet; leave out --format graphml")
    with db.only_one("build", wait=True):
        built_with = bring_up_to_date(db, ["tags"], reporter)
        split, corpus = obtain_split(db, {}, settings.split), built_corpus(db)
    training = holdout_of(db, corpus, split).training(corpus, built_with)

    with exporting(db, folder, settings, reporter) as exporter:
        left_out = _tags_left_out(corpus, training, built_with)
        exporter.write_collected(training.photo_keys, split.cut, left_out)
        _write_queries(exporter, "test", split, corpus.dated)
        exporter.sheet.notes.append(
            f"These are the training data of split {split.name}. Answer test.jsonl, and score the "
            f"run with `evaluate --split {split.name} --run NAME=FILE`."
        )
        try:
            _write_validation(exporter, split, training)
        except DataError:
            reporter.note("The training part is too small to cut validation queries from.")
    return exporter.files


def _tags_left_out(corpus: Corpus, training: Corpus, settings: TagSettings) -> set[str]:
    """The tags of training photos that the built-in methods never see."""
    left_out = set(settings.stop_tag)
    if settings.min_users > 1:
        tags = corpus.tags.to_arrow()
        is_rare = pc.invert(pc.is_in(tags, training.tags.to_arrow()))
        left_out.update(tags.filter(is_rare).to_pylist())
    return left_out


def _write_validation(exporter: Exporter, split: Split, training: Corpus) -> None:
    """The same protocol once more, inside the training part."""
    db, rules = exporter.db, {key: value for key, value in split.settings.items() if key != "cut"}
    validation = replace(cut_split(db, training, rules), name=f"{split.name}-validation")
    held = training.photo_keys[~holdout_of(db, training, validation).training_mask(training)]

    def photo_ids(keys: Array) -> pa.Table:
        ids = [photo_id for photo_id, _ in describe_photos(db, keys).values()]
        return pa.table({"photo_id": pa.array(ids, pa.string())})

    _write_queries(exporter, "validation", validation, training.dated)
    parts = np.array_split(np.sort(held), len(held) // PHOTOS_PER_BATCH + 1)
    exporter.write_table("validation_holdout", map(photo_ids, parts))
    exporter.sheet.notes.append("To tune on validation.jsonl, train without validation_holdout.")


def _write_queries(exporter: Exporter, name: str, split: Split, dated: bool) -> None:
    pseudonyms, folder = exporter.pseudonyms, exporter.folder
    lines = []
    for query in split.queries:
        line = {"id": query_id(split, query), "user": query.user, "tags": query.given}
        time, title = query.time, query.title
        if pseudonyms:
            line["user"], time, title = pseudonyms(query.user), time - time % DAY, ""
        extras = ({"time": time} if dated else {}) | ({"title": title} if title else {})
        lines.append(json.dumps(line | extras, ensure_ascii=False) + "\n")
    folder.path(f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    write_qrels(split, folder.path(f"{name}.qrels"))
    folder.written[f"{name}.jsonl"] = len(lines)
    folder.written[f"{name}.qrels"] = sum(len(query.hidden) for query in split.queries)
