"""`tagfield spark`: from files to Parquet, with only a few counts a part reaching the driver."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagfield.config.build import TagSettings
from tagfield.config.errors import InputError, SettingsError
from tagfield.config.reporter import SILENT, Reporter
from tagfield.config.spark import SparkSettings
from tagfield.etl.files.stop_list import read_stop_list
from tagfield.etl.spark.inputs import read_inputs
from tagfield.etl.spark.pairs import Counting, Pairs
from tagfield.etl.spark.paths import drafted
from tagfield.etl.spark.post import Addressed, Post, part_count
from tagfield.etl.spark.session import spark_session
from tagfield.etl.spark.tags import Part, Tagging, Usage, summed_usage

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

TAGS, PHOTO_TAGS, COOCCURRENCE = TABLES = (
    "tags.parquet", "photo_tags.parquet", "cooccurrence.parquet",
)  # fmt: skip
ROWS_A_WRITE = 100_000


def count_files(
    *inputs: str | os.PathLike[str],
    out: str | os.PathLike[str],
    reporter: Reporter = SILENT,
    **settings: Any,
) -> dict[str, int]:
    """Write the tag and co-occurrence tables of Parquet or YFCC100M files, and return their sizes.

    Keyword `settings` are the flags of `tagfield spark`, with underscores.
    """
    chosen = SparkSettings.of(**settings)
    paths, out = [os.fspath(path) for path in inputs], os.fspath(out)
    if not (paths and all(paths) and out):
        raise SettingsError("name the files to read, and a folder to write into")
    stop_tags = [*chosen.stop_tag, *(read_stop_list(chosen.stop_list) if chosen.stop_list else ())]
    rules = TagSettings.of(min_tags=chosen.min_tags, min_users=chosen.min_users, stop_tag=stop_tags)
    reading = chosen.reading
    with ExitStack() as stack:
        session = stack.enter_context(spark_session(chosen.master, chosen.properties))
        folder = stack.enter_context(drafted(session, out, TABLES))
        rows, size = read_inputs(session, paths, chosen.format, reading, reporter)
        tagging = Tagging(chosen.partitions or part_count(session, size), rules)
        reporter.note(f"cleaning tags in {tagging.parts:,} partitions")
        parts = Post.from_rows(rows, "user_id", tagging.parts, tagging.clean)
        parts = stack.enter_context(parts.kept())
        if rules.min_users > 1:
            parts = stack.enter_context(tagging.without_rare_tags(parts).kept())
        return _write_tables(parts, tagging, folder, reporter)


def _write_tables(parts: Post, tagging: Tagging, folder: str, reporter: Reporter) -> dict[str, int]:
    from pyspark.sql import Observation
    from pyspark.sql.functions import expr

    def write(name: str, rows: DataFrame) -> int:
        reporter.note(f"writing {name}")
        written = Observation()
        rows.observe(written, expr("count(*) AS rows")).write.parquet(f"{folder}/{name}")
        return int(written.get["rows"])

    sizes = parts.then(_sizes).collect()
    photos, users = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    if not photos:
        raise InputError("no photo has a tag that counts; check the inputs and the minimums")
    write(
        PHOTO_TAGS, parts.rows(_photo_tags, "photo_id string, user_id string, tags array<string>")
    )
    tags = write(TAGS, tagging.usage(parts).rows(_tags, "tag string, photos long, users long"))
    counting = Counting(parts.parts, photos)
    top_lists = counting(tagging.ranked(parts)).rows(
        partial(_cooccurrence, counting), "tag string, other string, count long, rank int"
    )
    return {"photos": photos, "users": users, "tags": tags, "pairs": write(COOCCURRENCE, top_lists)}


def _sizes(parts: list[Part]) -> Addressed:
    for part in parts:
        yield 0, (len(part.owners), len(np.unique(part.owners)))


def _photo_tags(parts: list[Part]) -> Iterator[pa.RecordBatch]:
    for part in parts:
        texts = part.texts.cast(pa.string()).take(part.tags.values)
        lists = pa.ListArray.from_arrays(part.tags.offsets.astype(np.int32), texts)
        yield from part.ids.append_column("tags", lists).to_batches(ROWS_A_WRITE)


def _tags(parcels: list[Usage]) -> Iterator[pa.RecordBatch]:
    tags, sums = summed_usage(parcels)
    photos, users = sums.T.astype(np.int64)
    table = pa.table({"tag": tags.dictionary.cast(pa.string()), "photos": photos, "users": users})
    yield from table.sort_by("tag").to_batches(ROWS_A_WRITE)


def _cooccurrence(counting: Counting, parcels: list[Pairs]) -> Iterator[pa.RecordBatch]:
    top, _ = counting.finish(parcels)
    texts, tags, rows = top.vocabulary.texts.cast(pa.string()), top.row_tags, top.rows
    ranks = np.arange(1, len(tags) + 1) - np.repeat(rows.offsets[:-1], np.diff(rows.offsets))
    for start in range(0, len(tags), ROWS_A_WRITE):
        some = slice(start, start + ROWS_A_WRITE)
        yield pa.record_batch(
            {
                "tag": texts.take(tags[some]),
                "other": texts.take(rows.tags[some]),
                "count": rows.counts[some].astype(np.int64),
                "rank": ranks[some].astype(np.int32),
            }
        )
