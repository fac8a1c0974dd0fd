"""`tagfield spark`: from files to Parquet, with only a few counts a part reaching the driver."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tagfield.config.build import TagSettings
from tagfield.config.spark import SparkSettings
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.etl.files.stop_list import read_stop_list
from tagfield.etl.spark.inputs import by_owner, read_inputs
from tagfield.etl.spark.pairs import Counting, Pairs
from tagfield.etl.spark.parquet import file_rows, write_parquet
from tagfield.etl.spark.paths import drafted
from tagfield.etl.spark.progress import reported
from tagfield.etl.spark.session import spark_session
from tagfield.etl.spark.shuffle import KeyedBlocks, Shuffle, part_count
from tagfield.etl.spark.tags import Part, Tagging, Usage, ranked, summed_usage

TAGS, PHOTO_TAGS, COOCCURRENCE = TABLES = (
    "tags.parquet", "photo_tags.parquet", "cooccurrence.parquet",
)  # fmt: skip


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
        found = read_inputs(session, paths, chosen.format, reading, reporter)
        size = sum(one.size for one in found)
        tagging = Tagging(chosen.partitions or part_count(session, size), rules)
        reporter.note(f"counting in {tagging.parts:,} partition{'s' * (tagging.parts > 1)}")
        parts = stack.enter_context(by_owner(found, tagging.parts).then(tagging.clean).kept())
        if rules.min_users > 1:
            parts = stack.enter_context(tagging.without_rare_tags(parts).kept())
        return _write_tables(parts, tagging, folder, reporter)


def _write_tables(
    parts: Shuffle, tagging: Tagging, folder: str, reporter: Reporter
) -> dict[str, int]:
    session = parts.source.sparkSession

    def write(name: str, shuffle: Shuffle, step: Callable[[list[Any]], Iterator[pa.Table]]) -> int:
        with reported(session, f"writing {name}", reporter):
            return write_parquet(shuffle, step, f"{folder}/{name}")

    with reported(session, "cleaning tags", reporter):
        sizes = parts.then(_sizes).collect()
    photos, users = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    if not photos:
        raise InputError("no photo has a tag that counts; check the inputs and the minimums")
    write(PHOTO_TAGS, parts, _photo_tags)
    counting = Counting(parts.parts, photos)
    with tagging.usage(parts).kept() as usage:
        tags = write(TAGS, usage, _tags)
        counts = counting(ranked(parts, usage))
        pairs = write(COOCCURRENCE, counts, partial(_cooccurrence, counting))
    return {"photos": photos, "users": users, "tags": tags, "pairs": pairs}


def _sizes(parts: list[Part]) -> KeyedBlocks:
    for part in parts:
        yield 0, (len(part.owners), len(np.unique(part.owners)))


def _photo_tags(parts: list[Part]) -> Iterator[pa.Table]:
    for part in parts:
        texts = part.texts.take(part.tags.values)
        lists = pa.LargeListArray.from_arrays(part.tags.offsets, texts)
        table = part.ids.append_column("tags", lists)
        yield from (table[some] for some in file_rows(len(table)))


def _tags(blocks: list[Usage]) -> Iterator[pa.Table]:
    tags, sums = summed_usage(blocks)
    photos, users = sums.T.astype(np.int64)
    table = pa.table({"tag": tags.dictionary, "photos": photos, "users": users}).sort_by("tag")
    return (table[some] for some in file_rows(len(table)))


def _cooccurrence(counting: Counting, blocks: list[Pairs]) -> Iterator[pa.Table]:
    top, _ = counting.finish(blocks)
    texts, tags, rows = top.vocabulary.texts, top.row_tags, top.rows
    ranks = np.arange(1, len(tags) + 1) - np.repeat(rows.offsets[:-1], np.diff(rows.offsets))
    for some in file_rows(len(tags)):
        yield pa.table(
            {
                "tag": texts.take(tags[some]),
                "other": texts.take(rows.tags[some]),
                "count": rows.counts[some].astype(np.int64),
                "rank": ranks[some].astype(np.int32),
            }
        )
