"""Co-occurrence across parts, for a store and for files alike.

Each part counts its own photos and sends each tag's row to the tag's home, which adds the rows up.
No process needs the whole vocabulary: a parcel names its tags, and each part numbers those that
it meets by falling photo count, then text. So a tie goes to the lower number, as in one process.

A heavy tag, one on more photos than a part holds, would swamp its home. But counts are symmetric,
so the homes of the light tags already have the rest of its row. It sends only its counts with other
heavy tags, and each home then passes on its best candidates for the heavy tags' lists.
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
from tagfield.etl.spark.post import Addressed, Shuffle, homes


class Vocabulary(NamedTuple):
    texts: pa.Array
    photos: Array  # in the whole collection

    def take(self, tags: Array) -> Vocabulary:
        return Vocabulary(self.texts.take(tags), self.photos[tags])

    def ranked(self) -> tuple[Vocabulary, Array]:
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

    vocabulary: Vocabulary
    tags: Ragged
    owners: Array


class Pairs(NamedTuple):
    """Row i holds the counts of `tags[i]`."""

    vocabulary: Vocabulary
    tags: Array
    rows: CsrCounts

    @classmethod
    def packed(cls, vocabulary: Vocabulary, tags: Array, rows: CsrCounts) -> Self:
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
        """From parcels of Photos, the parcels that `finish` takes."""
        return photos.then(self.count).delivered().then(self.add_up).delivered()

    def count(self, parcels: list[Photos]) -> Addressed:
        for vocabulary, photo_tags, owners in parcels:
            heavy = self._heavy(vocabulary)
            postings = invert(photo_tags, owners, len(vocabulary.texts))
            photos = PhotoSets.first(len(owners))
            for home, tags in homes(vocabulary.texts, self.parts):
                sets = np.zeros(len(tags), np.int64)
                rows, _ = count_rows(photo_tags, postings, tags, photos, sets)
                is_sent = np.repeat(tags >= heavy, np.diff(rows.offsets)) | (rows.tags < heavy)
                yield home, Pairs.packed(vocabulary, tags, _filtered(rows, is_sent))

    def add_up(self, parcels: list[Pairs]) -> Addressed:
        vocabulary, counts = _summed(parcels)
        heavy, size = self._heavy(vocabulary), len(vocabulary.texts)
        mirrored = sparse.hstack(
            [sparse.csr_array((heavy, heavy), dtype=np.int32), counts[heavy:, :heavy].T], "csr"
        )
        mirrored.resize(size, size)
        counts += mirrored
        whole = vocabulary.count_from(self.whole_from)
        filled = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
        for home, places in homes(vocabulary.texts.take(filled), self.parts):
            tags = filled[places]
            common, rare = np.split(tags, [np.searchsorted(tags, whole)])
            rows = CsrCounts.joined([_rows(counts[common]), _best(counts, rare)])
            yield home, Pairs.packed(vocabulary, tags, rows)

    def finish(self, parcels: list[Pairs]) -> tuple[Pairs, Pairs]:
        """The top lists of one home's tags, and the whole rows of those that keep them."""
        vocabulary, counts = _summed(parcels)
        tags = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
        common = tags[tags < vocabulary.count_from(self.whole_from)]
        return (
            Pairs(vocabulary, tags, _best(counts, tags)),
            Pairs(vocabulary, common, _rows(counts[common])),
        )

    def _heavy(self, vocabulary: Vocabulary) -> int:
        return vocabulary.count_from(self.photo_count / self.parts)


def _summed(parcels: list[Pairs]) -> tuple[Vocabulary, sparse.csr_array]:
    """The parcels' counts as one square matrix. It empties the list to keep the peak low."""
    met = pa.concat_arrays([parcel.vocabulary.texts for parcel in parcels]).dictionary_encode()
    codes, size = met.indices.to_numpy(), len(met.dictionary)
    photos = np.empty(size, np.int64)
    photos[codes] = np.concatenate([parcel.vocabulary.photos for parcel in parcels])
    vocabulary, numbers = Vocabulary(met.dictionary, photos).ranked()
    ends = np.cumsum([len(parcel.vocabulary.texts) for parcel in parcels])
    entries = []
    for renamed in reversed(np.split(numbers[codes], ends[:-1])):
        parcel = parcels.pop()
        entries.append((renamed[parcel.row_tags], renamed[parcel.rows.tags], parcel.rows.counts))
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
