"""Co-occurrence across parts, for a store and for files alike.

Each part counts its own photos and sends each tag's row to the tag's reducer, the part that it
hashes to, which adds the rows up. No process needs the whole vocabulary: a block names its tags,
and each part numbers those that it meets by falling photo count, then text. So a tie goes to the
lower number, as in one process.

A heavy tag, one on more photos than a part holds, would overload its reducer. But counts are
symmetric, so the reducers of the light tags already have the rest of its row. It sends only its
counts with other heavy tags, and each reducer then passes on its best candidates for their lists.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.build import TOP
from tagfield.etl.index.counting import CsrCounts, PhotoSets, count_rows, invert
from tagfield.etl.index.top_lists import best_of_rows
from tagfield.etl.spark.shuffle import KeyedBlocks, Shuffle, hash_partitions


class CountedTags(NamedTuple):
    texts: pa.Array
    photos: Array  # in the whole collection

    def take(self, tags: Array) -> CountedTags:
        return CountedTags(self.texts.take(tags), self.photos[tags])

    def ranked(self) -> tuple[CountedTags, Array]:
        """By falling photo count, then text; and each tag's new number."""
        keys = pa.record_batch({"photos": self.photos, "text": self.texts})
        order = pc.sort_indices(keys, [("photos", "descending"), ("text", "ascending")]).to_numpy()
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.arange(len(order))
        return self.take(order), numbers

    def count_from(self, photos: float) -> int:
        return int(np.count_nonzero(self.photos >= photos))


class Photos(NamedTuple):
    """One part's photos, by owner."""

    vocabulary: CountedTags
    tags: Ragged
    owners: Array


class Pairs(NamedTuple):
    """Row i holds the counts of `tags[i]`."""

    vocabulary: CountedTags
    tags: Array
    rows: CsrCounts

    @classmethod
    def packed(cls, vocabulary: CountedTags, tags: Array, rows: CsrCounts) -> Self:
        """With only as much of the vocabulary as the rows use."""
        is_used = np.zeros(len(vocabulary.texts), np.bool_)
        is_used[tags] = is_used[rows.tags] = True
        used, numbers = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
        numbers[used] = np.arange(len(used))
        rows = CsrCounts(rows.offsets, numbers[rows.tags], rows.counts)
        return cls(vocabulary.take(used), numbers[tags], rows)

    @property
    def row_tags(self) -> Array:
        """Whose row each entry is in."""
        return np.repeat(self.tags, np.diff(self.rows.offsets))


@dataclass(frozen=True)
class Counting:
    parts: int
    photo_count: int
    whole_from: float = np.inf  # a tag on this many photos keeps its whole row

    def __call__(self, photos: Shuffle) -> Shuffle:
        """From blocks of Photos, the blocks that `finish` takes."""
        return photos.then(self.count).exchanged().then(self.add_up).exchanged()

    def count(self, blocks: list[Photos]) -> KeyedBlocks:
        for vocabulary, photo_tags, owners in blocks:
            heavy = self._heavy(vocabulary)
            postings = invert(photo_tags, owners, len(vocabulary.texts))
            photos = PhotoSets.first(len(owners))
            for reducer, tags in hash_partitions(vocabulary.texts, self.parts):
                sets = np.zeros(len(tags), np.int64)
                rows, _ = count_rows(photo_tags, postings, tags, photos, sets)
                is_sent = np.repeat(tags >= heavy, np.diff(rows.offsets)) | (rows.tags < heavy)
                yield reducer, Pairs.packed(vocabulary, tags, _filtered(rows, is_sent))

    def add_up(self, blocks: list[Pairs]) -> KeyedBlocks:
        vocabulary, counts = _summed(blocks)
        heavy, size = self._heavy(vocabulary), len(vocabulary.texts)
        mirrored = sparse.hstack(
            [sparse.csr_array((heavy, heavy), dtype=np.int32), counts[heavy:, :heavy].T], "csr"
        )
        mirrored.resize(size, size)
        counts += mirrored
        whole = vocabulary.count_from(self.whole_from)
        filled = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
        for reducer, places in hash_partitions(vocabulary.texts.take(filled), self.parts):
            tags = filled[places]
            common, rare = np.split(tags, [np.searchsorted(tags, whole)])
            rows = CsrCounts.joined([_rows(counts[common]), _best(counts, rare)])
            yield reducer, Pairs.packed(vocabulary, tags, rows)

    def finish(self, blocks: list[Pairs]) -> tuple[Pairs, Pairs]:
        """The top lists of one reducer's tags, and the whole rows of those that keep them."""
        vocabulary, counts = _summed(blocks)
        tags = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
        common = tags[tags < vocabulary.count_from(self.whole_from)]
        return (
            Pairs(vocabulary, tags, _best(counts, tags)),
            Pairs(vocabulary, common, _rows(counts[common])),
        )

    def _heavy(self, vocabulary: CountedTags) -> int:
        return vocabulary.count_from(self.photo_count / self.parts)


def _summed(blocks: list[Pairs]) -> tuple[CountedTags, sparse.csr_array]:
    """The blocks' counts as one square matrix. It empties the list to keep the peak low."""
    met = pa.concat_arrays([block.vocabulary.texts for block in blocks]).dictionary_encode()
    codes, size = met.indices.to_numpy(), len(met.dictionary)
    photos = np.empty(size, np.int64)
    photos[codes] = np.concatenate([block.vocabulary.photos for block in blocks])
    vocabulary, numbers = CountedTags(met.dictionary, photos).ranked()
    ends = np.cumsum([len(block.vocabulary.texts) for block in blocks])
    entries = []
    for renamed in reversed(np.split(numbers[codes], ends[:-1])):
        block = blocks.pop()
        entries.append((renamed[block.row_tags], renamed[block.rows.tags], block.rows.counts))
    tags, others, counts = map(np.concatenate, zip(*entries, strict=True))
    del entries
    return vocabulary, sparse.csr_array((counts, (tags, others)), shape=(size, size))


def _rows(counts: sparse.csr_array) -> CsrCounts:
    offsets, others = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    return CsrCounts(offsets, others, counts.data)


def _best(counts: sparse.csr_array, tags: Array) -> CsrCounts:
    # `best_of_rows` expects each row to hold its own tag, which a piece of a row may not.
    rows, places = counts[tags], np.arange(len(tags) + 1, dtype=np.int32)
    own = sparse.csr_array((np.ones(len(tags), np.int32), tags, places), shape=rows.shape)
    return best_of_rows(_rows(rows + own), tags, TOP)


def _filtered(rows: CsrCounts, keep: Array) -> CsrCounts:
    kept = np.flatnonzero(keep)
    return CsrCounts(np.searchsorted(kept, rows.offsets), rows.tags[kept], rows.counts[kept])
