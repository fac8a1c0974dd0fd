"""The index that methods answer from: a corpus, its postings and its co-occurrence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import even_spans, in_threads
from tagfield.core.reporter import SILENT, Reporter
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import CsrCounts, PhotoSets, Postings, count_rows, invert
from tagfield.etl.index.lookups import Lookups
from tagfield.etl.index.top_lists import best_of_rows

TOP = 100
# Counting the row of a tag on fewer photos than this takes well under a millisecond.
COMMON_TAG_PHOTOS = 4000
RUNS_PER_CHUNK = 20_000
TAGS_PER_RUN = 100  # a photo with more costs as much as several runs


@dataclass(frozen=True)
class Index:
    corpus: Corpus
    postings: Postings
    lookups: Lookups
    pool_tags: Ragged  # those of each of `corpus.pools.values`, so that a pool is read in one piece
    top: CsrCounts  # each tag's TOP co-occurring tags, best first
    common: CsrCounts  # the whole rows of the first, commonest, tags


# Gives `top` and `common` for a corpus, its postings and the number of common tags.
type Counter = Callable[[Corpus, Postings, int, Reporter], tuple[CsrCounts, CsrCounts]]


def count_locally(
    corpus: Corpus, postings: Postings, common: int, reporter: Reporter
) -> tuple[CsrCounts, CsrCounts]:
    tops, wholes = [], []
    chunks = cooccurrence(corpus.photo_tags, postings, corpus.photo_count, common, reporter)
    for top, whole in chunks:
        tops.append(top)
        wholes.append(whole)
    return CsrCounts.joined(tops), CsrCounts.joined(wholes)


def build_index(
    corpus: Corpus, reporter: Reporter = SILENT, counter: Counter = count_locally
) -> Index:
    postings = invert(corpus.photo_tags, corpus.owners, len(corpus.tags))
    common = int(np.count_nonzero(corpus.tag_photos >= COMMON_TAG_PHOTOS))
    counts = counter(corpus, postings, common, reporter)
    return Index(corpus, postings, Lookups.of(corpus), _pool_tags(corpus), *counts)


def _pool_tags(corpus: Corpus) -> Ragged:
    tags, photos = corpus.photo_tags, corpus.pools.values
    chunks = np.array_split(photos, len(photos) // RUNS_PER_CHUNK + 1)  # `take` needs much memory
    values = np.concatenate([tags.take(chunk).values for chunk in chunks])
    return Ragged.of_lengths(tags.offsets[photos + 1] - tags.offsets[photos], values)


def cooccurrence(
    photo_tags: Ragged, postings: Postings, photo_count: int, common: int, reporter: Reporter
) -> Iterator[tuple[CsrCounts, CsrCounts]]:
    """Chunk by chunk: the tags' top lists, and the whole rows of those numbered below `common`."""
    photos = PhotoSets.first(photo_count)

    def count(span: tuple[int, int]) -> tuple[CsrCounts, CsrCounts]:
        tags = np.arange(*span, dtype=np.int32)
        rows, _ = count_rows(photo_tags, postings, tags, photos, np.zeros(len(tags), np.int64))
        kept = rows.offsets[: max(common - span[0], 0) + 1]
        whole = CsrCounts(kept, rows.tags[: kept[-1]].copy(), rows.counts[: kept[-1]].copy())
        return best_of_rows(rows, tags, TOP), whole

    spans = even_spans(row_costs(photo_tags, postings), RUNS_PER_CHUNK)
    for done, chunk in enumerate(in_threads(count, spans), 1):
        reporter.progress("counting co-occurrence", done, len(spans))
        yield chunk


def row_costs(photo_tags: Ragged, postings: Postings) -> Array:
    """The cost of counting each tag's row, in runs. It bounds the row's length too."""
    costs = postings.tag_runs.lengths
    long = photo_tags.lengths > TAGS_PER_RUN
    for photo in np.flatnonzero(long & (postings.runs > 0)).tolist():
        costs[photo_tags[photo]] += len(photo_tags[photo]) // TAGS_PER_RUN
    return costs
