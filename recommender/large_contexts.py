"""The compiled loops for contexts of hundreds of thousands of photos, such as many pools."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import kernel, scratch
from tagfield.core.prefetch import prefetch
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import CsrCounts

AHEAD = 16  # ranges between asking memory for their tags and reading them
CARRY = 254
MIN_PHOTOS = 20_000
TAGS_PER_PHOTO = 100  # looking through so many counters costs what one photo saves


def pooled_ranges(corpus: Corpus, groups: Array) -> tuple[Array, Array]:
    """The starts and stops of the fewest ranges that hold these groups' photos."""
    blocks = (len(corpus.owners) >> 12) + 1  # of 64 words of 64 bits
    bits = scratch("photo_bits", blocks << 6, np.uint64)
    pools = corpus.pools.offsets, corpus.pools.values
    return _pooled(pools, groups, bits, np.zeros(blocks, np.uint64))


@kernel
def _pooled(
    pools: tuple[Array, Array], groups: Array, bits: Array, used_words: Array
) -> tuple[Array, Array]:
    """`bits` is zeroed scratch with a bit a photo, and `used_words` has a bit a word of it."""
    (offsets, photos), one, room = pools, np.uint64(1), 1
    for group in groups:
        room += offsets[group + 1] - offsets[group]
        for photo in photos[offsets[group] : offsets[group + 1]]:
            bits[np.uint32(photo >> 6)] |= one << np.uint64(photo & 63)
            used_words[np.uint32(photo >> 12)] |= one << np.uint64(photo >> 6 & 63)
    starts, stops, size, stop = np.empty(room, np.int64), np.empty(room, np.int64), 0, -1
    for block, words in enumerate(used_words):
        while words:
            word = block << 6 | np.int64(trailing_zeros(words))
            words &= words - one
            left, bits[word] = bits[word], 0
            while left:
                photo = word << 6 | np.int64(trailing_zeros(left))
                left &= left - one
                starts[np.uint64(size)] = photo  # kept only if it begins a range, without a branch
                size += photo != stop
                stops[np.uint64(size - 1)] = stop = int(photo) + 1
    return starts[:size], stops[:size]


def pool_entries(corpus: Corpus, groups: Array) -> tuple[Array, Array]:
    """Ranges of `corpus.pools.values` that hold each of these groups' photos once."""
    bits = _zeros((len(corpus.owners) >> 3) + 1)
    return _first_entries((corpus.pools.offsets, corpus.pools.values), groups, bits)


@kernel
def _first_entries(pools: tuple[Array, Array], groups: Array, bits: Array) -> tuple[Array, Array]:
    (offsets, photos), room = pools, 0
    for group in groups:
        room += offsets[group + 1] - offsets[group] + 1
    starts, stops, size = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for group in groups:
        starts[size] = offsets[group]
        for entry in range(offsets[group], offsets[group + 1]):
            byte, bit = np.uint32(photos[entry] >> 3), 1 << (photos[entry] & 7)
            if bits[byte] & bit:
                stops[size], starts[size + 1] = entry, entry + 1
                size += 1
            bits[byte] |= bit
        stops[size] = offsets[group + 1]
        size += 1
    return starts[:size], stops[:size]


def _zeros(length: int) -> Array:
    """Bytes that this thread reuses, since the system is slow to hand out megabytes."""
    zeros: Array = scratch("bytes", length, np.uint8)[:length]
    zeros.fill(0)
    return zeros


def is_large(corpus: Corpus, starts: Array, stops: Array) -> bool:
    """Whether `count_densely` pays for these ranges of photos."""
    return bool(stops.sum() - starts.sum() >= MIN_PHOTOS + len(corpus.tags) // TAGS_PER_PHOTO)


def count_densely(lists: Ragged, count: int, starts: Array, stops: Array) -> CsrCounts:
    """One row of o(s) in these ranges of `lists`, whose tags are below `count`.

    It looks through all the counters afterwards. For a large set, that is faster than
    `count_rows`, which lists each tag as it is met.
    """
    tally = _zeros(count)
    carries = _tally(lists.offsets.take(starts), lists.offsets.take(stops), lists.values, tally)
    tags = _nonzero(tally, scratch("touched", count + 1, np.int32)).copy()
    counts = tally.take(tags).astype(np.int32)
    np.add.at(counts, tags.searchsorted(carries), CARRY)
    return CsrCounts(np.array([0, len(tags)]), tags, counts)


@kernel
def _tally(starts: Array, stops: Array, values: Array, tally: Array) -> Array:
    """Count in bytes, which fit the cache. Returns a tag for each CARRY that they overflow by."""
    carries, size = np.empty((stops.sum() - starts.sum()) // CARRY, np.int32), 0
    for span in range(len(starts)):
        prefetch(values, starts[min(span + AHEAD, len(starts) - 1)])
        for entry in range(np.uint64(starts[span]), np.uint64(stops[span])):
            tag = np.uint32(values[entry])
            tally[tag] += 1
            if tally[tag] > CARRY:
                tally[tag], carries[size] = 1, tag
                size += 1
    return carries[:size]


@kernel
def _nonzero(tally: Array, out: Array) -> Array:
    found = np.uint64(0)
    for tag in range(np.uint64(len(tally))):
        out[found] = tag  # kept only if it was met, without a branch to mispredict
        found += np.uint64(tally[tag] != 0)
    return out[:found]
