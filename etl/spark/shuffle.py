"""Shuffling blocks of arrays between numbered parts (partitions) through Spark.

A row is one block of arrays, so Java moves a few large values and never looks inside them.
Spark may run a step again after a failure, and delivers in any order. So what a step sends to
each part must not depend on the order of what it received.
"""

import gc
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyspark import StorageLevel
lazy from pyspark.sql import DataFrame, SparkSession

from tagfield.core.arrays import Array, Ragged

PHOTOS_PER_PART = 400_000
_SCHEMA = "part int, block binary"

type KeyedBlocks = Iterator[tuple[int, Any]]  # blocks, each with the part that it goes to
type Step = Callable[[list[Any]], KeyedBlocks]


def part_count(session: SparkSession, photos: int) -> int:
    """Enough to bound a task's memory, and a whole number of tasks for each core."""
    cores: int = session.sparkContext.defaultParallelism
    return cores * (photos // (cores * PHOTOS_PER_PART) + 1)


def hash_partitions(texts: pa.Array, parts: int) -> Iterator[tuple[int, Array]]:
    """Each part that some of these texts hash to, and their places. Every process agrees."""
    distinct = texts.cast(pa.large_binary()).dictionary_encode()
    digests = np.fromiter(map(zlib.crc32, distinct.dictionary.to_pylist()), np.int64)
    owning = (digests % parts)[distinct.indices.to_numpy()]
    places = Ragged.of_pairs(owning, np.arange(len(texts), dtype=np.int32), parts)
    return ((part, places[part]) for part in np.flatnonzero(places.lengths).tolist())


@dataclass(frozen=True)
class Shuffle:
    """Blocks on the executors. Nothing runs until they are collected or written."""

    source: DataFrame
    parts: int
    steps: tuple[Step, ...] = ()  # held back to run as one, or each would take its own process

    @classmethod
    def from_driver(cls, session: SparkSession, blocks: Iterable[Any], parts: int) -> Shuffle:
        """Each of the blocks, of which there is at least one, gets a task."""
        table = pa.Table.from_batches(list(_packed(enumerate(blocks))))
        return cls(session.createDataFrame(table), parts)

    @classmethod
    def from_rows(
        cls, rows: DataFrame, step: Callable[[Iterator[pa.RecordBatch]], KeyedBlocks], parts: int
    ) -> Shuffle:
        """The blocks that `step` makes of each task's ordinary rows."""
        return cls(rows.mapInArrow(lambda batches: _packed(step(batches)), _SCHEMA), parts)

    @property
    def frame(self) -> DataFrame:
        if not self.steps:
            return self.source
        last = self.steps[-1]
        earlier = replace(self, steps=self.steps[:-1])
        return earlier.rows(lambda blocks: _packed(last(blocks)), _SCHEMA)

    def __add__(self, other: Shuffle) -> Shuffle:
        return Shuffle(self.frame.union(other.frame), self.parts)

    def exchanged(self) -> Shuffle:
        """The shuffle: after it, a task holds all that was sent to one part."""
        return Shuffle(self.frame.repartitionById(self.parts, "part"), self.parts)

    def then(self, step: Step) -> Shuffle:
        """Give the blocks that each task holds, if any, to `step`."""
        return replace(self, steps=(*self.steps, step))

    def rows(self, step: Callable[[list[Any]], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        """Like `then`, for a last step that gives ordinary rows."""
        steps = self.steps

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            _spare_the_imports()
            blocks = [block for batch in batches for block in _unpacked(batch)]
            for earlier in steps:
                blocks = blocks and [block for _, block in earlier(blocks)]
            if blocks:
                yield from step(blocks)

        return self.source.mapInArrow(run, schema)

    def collect(self) -> list[Any]:
        """Every block, in the order of the tasks."""
        return list(_unpacked(self.frame.toArrow()))

    @contextmanager
    def kept(self) -> Iterator[Shuffle]:
        """Worked out once and held on the executors' disks, for several later steps."""
        frame = self.frame.persist(StorageLevel.DISK_ONLY)
        yield Shuffle(frame, self.parts)
        frame.unpersist()


@cache
def _spare_the_imports() -> None:
    """Spark collects a worker's garbage after each task, and would search every module for it."""
    gc.freeze()


def _packed(blocks: Iterable[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
    for part, block in blocks:
        pickled = pickle.dumps(block, protocol=5)  # the first that copies an array only once
        yield pa.record_batch({"part": pa.array([part], pa.int32()), "block": [pickled]})


def _unpacked(batch: pa.RecordBatch | pa.Table) -> Iterator[Any]:
    return (pickle.loads(block.as_buffer()) for block in batch["block"])
