"""`build --engine spark`: the driver reads and writes the store, and executors split and count."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import SparkSession

from tagfield.core.arrays import Array, Ragged, spanned
from tagfield.core.reporter import Reporter
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import CsrCounts, Postings
from tagfield.etl.index.engine import Engine
from tagfield.etl.index.tag_lists import TagLists, split_tags
from tagfield.etl.spark.pairs import CountedTags, Counting, Pairs, Photos
from tagfield.etl.spark.progress import reported
from tagfield.etl.spark.session import spark_session
from tagfield.etl.spark.shuffle import KeyedBlocks, Shuffle, part_count


@contextmanager
def spark_engine(master: str) -> Iterator[Engine]:
    with spark_session(master) as session:
        yield Engine(partial(_split, session), partial(_count, session))


def _split(session: SparkSession, columns: Iterable[pa.Array]) -> list[TagLists]:
    def split(columns: list[pa.Array]) -> KeyedBlocks:
        return ((0, split_tags(column)) for column in columns)

    return Shuffle.from_driver(session, columns, 1).then(split).collect()


def _count(
    session: SparkSession, corpus: Corpus, postings: Postings, common: int, reporter: Reporter
) -> tuple[CsrCounts, CsrCounts]:
    if not corpus.photo_count:
        return _assembled([], [], len(corpus.tags)), _assembled([], [], 0)
    vocabulary = CountedTags(corpus.tags.to_arrow(), corpus.tag_photos)
    parts = part_count(session, corpus.photo_count)
    whole_from = corpus.tag_photos[common - 1] if common else np.inf
    counting = Counting(parts, corpus.photo_count, whole_from)

    def part_of(photos: Array) -> Photos:
        tags = corpus.photo_tags.take(photos)
        is_used = np.bincount(tags.values) > 0
        numbers = np.cumsum(is_used, dtype=np.int32) - 1
        tags = Ragged(tags.offsets, numbers[tags.values])
        return Photos(vocabulary.take(np.flatnonzero(is_used)), tags, corpus.owners[photos])

    def finish(blocks: list[Pairs]) -> KeyedBlocks:
        yield 0, counting.finish(blocks)

    photos = map(part_of, np.array_split(np.arange(corpus.photo_count), parts))
    with reported(session, "counting co-occurrence", reporter):
        finished = counting(Shuffle.from_driver(session, photos, parts)).then(finish).collect()
    tops, wholes = [top for top, _ in finished], [whole for _, whole in finished]
    texts = pa.chunked_array([top.vocabulary.texts for top in tops], vocabulary.texts.type)
    ends = np.cumsum([len(top.vocabulary.texts) for top in tops], dtype=np.int64)
    numbers = np.split(pc.index_in(texts, vocabulary.texts).to_numpy(), ends)[:-1]
    return _assembled(tops, numbers, len(corpus.tags)), _assembled(wholes, numbers, common)


def _assembled(pieces: list[Pairs], numbers: list[Array], row_count: int) -> CsrCounts:
    """The reducers' rows in the corpus's order, where `numbers` gives each piece's tags there."""
    lengths = np.zeros(row_count, np.int64)
    for piece, renamed in zip(pieces, numbers, strict=True):
        lengths[renamed[piece.tags]] = np.diff(piece.rows.offsets)
    others = Ragged.of_lengths(lengths, np.empty(lengths.sum(), np.int32))
    rows = CsrCounts(others.offsets, others.values, np.empty_like(others.values))
    for piece, renamed in zip(pieces, numbers, strict=True):
        tags = renamed[piece.tags]
        entries = spanned(rows.offsets[tags], lengths[tags])
        rows.tags[entries], rows.counts[entries] = renamed[piece.rows.tags], piece.rows.counts
    return rows
