"""The compiled loops for contexts of hundreds of thousands of photos, such as many pools."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, scratch
from tagfield.core.prefetch import prefetch
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.counting import CsrCounts

AHEAD = 16  # ranges between asking memory for their tags and reading them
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


def is_large(corpus: Corpus, starts: Array, stops: Array) -> bool:
    """Whether `count_densely` pays for these ranges of photos."""
    return bool(stops.sum() - starts.sum() >= MIN_PHOTOS + len(corpus.tags) // TAGS_PER_PHOTO)


def count_densely(corpus: Corpus, starts: Array, stops: Array) -> CsrCounts:
    """One row of o(s) in these ranges of photos.

    It looks through all the counters afterwards. For a large set, that is faster than
    `count_rows`, which lists each tag as it is met.
    """
    count = len(corpus.tags)
    tags, counts = _count_densely(
        (starts, stops),
        (corpus.photo_tags.offsets, corpus.photo_tags.values),
        scratch("tally", count, np.int32)[:count],
        scratch("touched", count + 1, np.int32),
    )
    return CsrCounts(np.array([0, len(tags)]), tags, counts)


@kernel
def _count_densely(
    ranges: tuple[Array, Array], photo_tags: tuple[Array, Array], tally: Array, touched: Array
) -> tuple[Array, Array]:
    (starts, stops), (offsets, values) = ranges, photo_tags
    for span in range(len(starts)):
        if span + 2 * AHEAD < len(starts):
            prefetch(offsets, starts[span + 2 * AHEAD])
            prefetch(values, offsets[starts[span + AHEAD]])
            prefetch(values, offsets[stops[span + AHEAD]] - 1)
        for entry in range(np.uint64(offsets[starts[span]]), np.uint64(offsets[stops[span]])):
            tally[np.uint32(values[entry])] += 1
    found = np.uint64(0)
    for tag in range(np.uint64(len(tally))):
        touched[found] = tag  # kept only if it was met, without a branch to mispredict
        found += np.uint64(tally[tag] != 0)
    tags, counts = np.empty(found, np.int32), np.empty(found, np.int32)
    for entry in range(found):
        met = np.uint32(touched[entry])
        tags[entry], counts[entry], tally[met] = met, tally[met], 0
    return tags, counts
