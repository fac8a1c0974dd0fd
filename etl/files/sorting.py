"""Sorting more rows than fit in memory.

Sorted rows bring a photo's duplicates together, and reach SQLite's indexes in order.
"""

import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array

BYTES_PER_RUN = 12 << 20  # a longer run no longer fits the cache
BYTES_PER_CHUNK = 1 << 17
CHUNKS_PER_STEP = 128


class _Chunk(NamedTuple):
    first_key: str
    offset: int
    size: int
    schema: pa.Schema


class Sorter:
    """Takes tables, and gives their rows back in order of the text column `key`."""

    def __init__(self, key: str, folder: Path) -> None:
        self.key = key
        self.rows = 0
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._chunks: list[_Chunk] = []
        # The file has no name, so not even a killed process leaves it behind.
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, table: pa.Table) -> None:
        if not len(table):
            return
        self.rows += len(table)
        self._waiting.append(table)
        self._waiting_bytes += table.nbytes
        if self._waiting_bytes >= BYTES_PER_RUN:
            self._spill()

    def __iter__(self) -> Iterator[pa.Table]:
        """Rows with one key come in one table, in no set order."""
        if self._chunks and self._waiting:
            self._spill()
        held, chunks = self._waiting, sorted(self._chunks)
        for start in range(0, len(chunks), CHUNKS_PER_STEP):
            end = start + CHUNKS_PER_STEP
            held = [*held, *map(self._read, chunks[start:end])]
            if end < len(chunks):
                # No unread chunk has a key below the first key of the next one.
                rows = _concatenated(held)
                is_ready = pc.less(rows[self.key], chunks[end].first_key)
                held = [rows.filter(pc.invert(is_ready)).combine_chunks()]
                if len(ready := rows.filter(is_ready)):
                    yield self._sorted([ready])
        if held:
            yield self._sorted(held)

    def _sorted(self, tables: list[pa.Table]) -> pa.Table:
        rows = _concatenated(tables).combine_chunks()
        return rows.take(_order(rows[self.key].chunk(0)))

    def _spill(self) -> None:
        run = self._sorted(self._waiting)
        self._waiting, self._waiting_bytes = [], 0
        schema = run.schema
        for batch in run.to_batches(max(1, len(run) * BYTES_PER_CHUNK // run.nbytes)):
            content = batch.serialize()
            first_key = batch[self.key][0].as_py()
            self._chunks.append(_Chunk(first_key, self._file.tell(), len(content), schema))
            self._file.write(content)

    def _read(self, chunk: _Chunk) -> pa.Table:
        self._file.seek(chunk.offset)
        content = pa.py_buffer(self._file.read(chunk.size))
        return pa.table(pa.ipc.read_record_batch(content, chunk.schema))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()


def _order(keys: pa.Array) -> Array:
    """Numbers sort much faster than texts, so Arrow sorts only keys whose first 8 bytes tie."""
    padded = pc.binary_join_element_wise(keys.cast(pa.binary()), bytes(8), b"")
    heads = pc.binary_slice(padded, 0, 8).buffers()[2]
    numbers = np.frombuffer(heads, ">u8", len(keys)).astype(np.uint64)
    order = numbers.argsort()
    ties = np.diff(numbers[order]) == 0
    tied = np.flatnonzero(np.append(ties, False) | np.append(False, ties))
    order[tied] = order[tied][pc.sort_indices(keys.take(order[tied]))]
    return order


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    """A column that only some tables have is null in the others."""
    return pa.concat_tables(tables, promote_options="default")


def one_ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """Prepare the next item on another core while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
