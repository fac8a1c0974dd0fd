"""Parquet that Arrow encodes and Spark stores, which is several times as fast as Spark alone.

Spark writes to any path, and keeps one attempt of each task. It has no writer of plain bytes, but
its text writer copies them untouched. So each file goes as one line, whose ending is Parquet's.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
lazy from pyspark.sql import Observation, functions

from tagfield.etl.spark.paths import change_suffixes
from tagfield.etl.spark.shuffle import Shuffle

ROWS_PER_FILE = 1_000_000
_ENDING = "PAR1"
_DICTIONARY = 2**24  # bytes: room for all of a file's tags, which saves a third of its size


def write_parquet(
    shuffle: Shuffle, step: Callable[[list[Any]], Iterable[pa.Table]], folder: str
) -> int:
    """Write a file for each table that `step` makes of the blocks, and count the rows."""

    def lines(blocks: list[Any]) -> Iterator[pa.RecordBatch]:
        for table in step(blocks):
            file = pa.BufferOutputStream()
            pq.write_table(table, file, store_schema=False, dictionary_pagesize_limit=_DICTIONARY)
            line = pa.array([file.getvalue().to_pybytes().removesuffix(_ENDING.encode())])
            yield pa.record_batch({"line": line.view(pa.string()), "rows": [len(table)]})

    written = Observation()
    files = shuffle.rows(lines, "line string, rows long").observe(written, functions.sum("rows"))
    writer = files.select("line").write.option("maxRecordsPerFile", 1)
    writer.text(folder, compression="none", lineSep=_ENDING)
    change_suffixes(files.sparkSession, folder, ".txt", ".parquet")
    return int(written.get["sum(rows)"])


def file_rows(row_count: int) -> list[slice]:
    """Which rows go in each file. A table without rows still gets one, which holds its columns."""
    return [
        slice(start, start + ROWS_PER_FILE) for start in range(0, row_count or 1, ROWS_PER_FILE)
    ]
