"""Spark as a postal service between numbered parts.

A row is one parcel of arrays, so Java moves a few large values and never looks inside them.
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
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagfield.core.arrays import Array, Ragged

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

PHOTOS_PER_PART = 400_000
_SCHEMA = "part int, parcel binary"

Addressed = Iterator[tuple[int, Any]]  # parcels, each with the part that it goes to
Step = Callable[[list[Any]], Addressed]


def part_count(session: SparkSession, photos: int) -> int:
    """Enough to bound a task's memory, and a whole number of tasks for each core."""
    cores: int = session.sparkContext.defaultParallelism
    return cores * (photos // (cores * PHOTOS_PER_PART) + 1)


def homes(texts: pa.Array, parts: int) -> Iterator[tuple[int, Array]]:
    """Each part that is home to some of these texts, and their places. Every process agrees."""
    distinct = texts.cast(pa.large_binary()).dictionary_encode()
    digests = np.fromiter(map(zlib.crc32, distinct.dictionary.to_pylist()), np.int64)
    owning = (digests % parts)[distinct.indices.to_numpy()]
    places = Ragged.of_pairs(owning, np.arange(len(texts), dtype=np.int32), parts)
    return ((part, places[part]) for part in np.flatnonzero(places.lengths).tolist())


@dataclass(frozen=True)
class Shuffle:
    """Parcels on the executors. Nothing runs until they are collected or written."""

    source: DataFrame
    parts: int
    steps: tuple[Step, ...] = ()  # held back to run as one, or each would take its own process

    @classmethod
    def from_driver(cls, session: SparkSession, parcels: Iterable[Any], parts: int) -> Shuffle:
        """Each of the parcels, of which there is at least one, gets a task."""
        table = pa.Table.from_batches(list(_packed(enumerate(parcels))))
        return cls(session.createDataFrame(table), parts)

    @classmethod
    def from_rows(
        cls, rows: DataFrame, step: Callable[[Iterator[pa.RecordBatch]], Addressed], parts: int
    ) -> Shuffle:
        """The parcels that `step` makes of each task's ordinary rows."""
        return cls(rows.mapInArrow(lambda batches: _packed(step(batches)), _SCHEMA), parts)

    @property
    def frame(self) -> DataFrame:
        if not self.steps:
            return self.source
        last = self.steps[-1]
        earlier = replace(self, steps=self.steps[:-1])
        return earlier.rows(lambda parcels: _packed(last(parcels)), _SCHEMA)

    def __add__(self, other: Shuffle) -> Shuffle:
        return Shuffle(self.frame.union(other.frame), self.parts)

    def delivered(self) -> Shuffle:
        """The shuffle: after it, a task holds all that was sent to one part."""
        return Shuffle(self.frame.repartitionById(self.parts, "part"), self.parts)

    def then(self, step: Step) -> Shuffle:
        """Give the parcels that each task holds, if any, to `step`."""
        return replace(self, steps=(*self.steps, step))

    def rows(self, step: Callable[[list[Any]], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        """Like `then`, for a last step that gives ordinary rows."""
        steps = self.steps

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            _spare_the_imports()
            parcels = [parcel for batch in batches for parcel in _unpacked(batch)]
            for earlier in steps:
                parcels = parcels and [parcel for _, parcel in earlier(parcels)]
            if parcels:
                yield from step(parcels)

        return self.source.mapInArrow(run, schema)

    def collect(self) -> list[Any]:
        """Every parcel, in the order of the tasks."""
        return list(_unpacked(self.frame.toArrow()))

    @contextmanager
    def kept(self) -> Iterator[Shuffle]:
        """Worked out once and held on the executors' disks, for several later steps."""
        from pyspark import StorageLevel

        frame = self.frame.persist(StorageLevel.DISK_ONLY)
        yield Shuffle(frame, self.parts)
        frame.unpersist()


@cache
def _spare_the_imports() -> None:
    """Spark collects a worker's garbage after each task, and would search every module for it."""
    gc.freeze()


def _packed(parcels: Iterable[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
    for part, parcel in parcels:
        pickled = pickle.dumps(parcel, protocol=5)  # the first that copies an array only once
        yield pa.record_batch({"part": pa.array([part], pa.int32()), "parcel": [pickled]})


def _unpacked(batch: pa.RecordBatch | pa.Table) -> Iterator[Any]:
    return (pickle.loads(parcel.as_buffer()) for parcel in batch["parcel"])
