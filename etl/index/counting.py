"""Counting the tags of "photos with tag q, within these ranges of photos".

This one count serves the co-occurrence table and every context of every method.
"""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads, kernel, scratch, seek, thread_count
from tagfield.core.prefetch import prefetch
from tagfield.etl.index.tag_sets import run_lengths

ANY_TAG = -2  # asks for the tags of all the photos; -1, an unknown tag, is on none
SHORT_ROW = 160
AHEAD = 6  # runs between asking memory for a photo and reading it


@dataclass(frozen=True)
class Postings:
    """Where each tag occurs. A bulk upload is listed once, and counted with a weight."""

    tag_runs: Ragged  # for each tag, the last photo of each run that has it, ascending
    runs: Array  # at the last photo of a run of equal tag sets, its length; elsewhere 0


@dataclass(frozen=True)
class CsrCounts:
    """For each tag asked about, tags and on how many photos they occur with it."""

    offsets: Array
    tags: Array
    counts: Array

    @classmethod
    def joined(cls, parts: list[CsrCounts]) -> CsrCounts:
        """All the parts' rows, emptying the list to keep the peak low."""
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        offsets = np.cumsum(lengths, dtype=np.int64)
        end = offsets[-1]
        rows = cls(offsets, np.empty(end, np.int32), np.empty(end, np.int32))
        while parts:
            part = parts.pop()
            start = end - len(part.tags)
            rows.tags[start:end], rows.counts[start:end], end = part.tags, part.counts, start
        return rows

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> tuple[Array, Array]:
        entries = slice(self.offsets[row], self.offsets[row + 1])
        return self.tags[entries], self.counts[entries]


@dataclass(frozen=True)
class PhotoSets:
    """Sets of photos: set i is the ascending, disjoint ranges from offsets[i] to offsets[i + 1]."""

    offsets: Array
    starts: Array
    stops: Array

    @classmethod
    def first(cls, photo_count: int) -> PhotoSets:
        return cls(np.array([0, 1]), np.array([0]), np.array([photo_count]))


def invert(photo_tags: Ragged, owners: Array, tag_count: int) -> Postings:
    offsets, values = photo_tags.offsets, photo_tags.values
    runs = run_lengths(offsets, values, owners)
    parts = np.array_split(np.flatnonzero(runs), min(thread_count(), 4))
    sizes = np.zeros((len(parts), tag_count), np.int64)
    nowhere = np.empty(0, np.int32)

    def scatter(places: Array, out: Array) -> None:
        list(
            in_threads(
                lambda i: _scatter(offsets, values, parts[i], places[i], out), range(len(parts))
            )
        )

    scatter(sizes, nowhere)
    lengths = sizes.sum(axis=0)
    tag_runs = Ragged.of_lengths(lengths, np.empty(lengths.sum(), np.int32))
    scatter(sizes.cumsum(axis=0) - sizes + tag_runs.offsets[:-1], tag_runs.values)
    return Postings(tag_runs, runs)


@kernel
def _scatter(offsets: Array, values: Array, photos: Array, places: Array, out: Array) -> None:
    """Advance each tag's place once for each of its photos, writing the photo there if asked."""
    for photo in photos:
        for entry in range(offsets[photo], offsets[photo + 1]):
            tag = np.uint32(values[entry])
            if len(out):
                out[places[tag]] = photo
            places[tag] += 1


def count_rows(
    photo_tags: Ragged, postings: Postings, tags: Array, sets: PhotoSets, set_of_row: Array
) -> tuple[CsrCounts, Array]:
    """Row i counts the photos with `tags[i]` in set `set_of_row[i]`; also returns how many.

    A row is in ascending order of tag, and includes `tags[i]` itself.
    """
    tag_count = len(postings.tag_runs)
    offsets, others, counts, photos = _count_rows(
        tags,
        set_of_row,
        (sets.offsets, sets.starts, sets.stops),
        (postings.tag_runs.offsets, postings.tag_runs.values, postings.runs),
        (photo_tags.offsets, photo_tags.values),
        scratch("tally", tag_count, np.int32),
        scratch("touched", tag_count + 1, np.int32),
        scratch("tag_bits", (tag_count >> 6) + 1, np.uint64),
        scratch("word_bits", (tag_count >> 12) + 1, np.uint64)[: (tag_count >> 12) + 1],
    )
    return CsrCounts(offsets, others, counts), photos


@kernel
def _count_rows(
    tags: Array,
    set_of_row: Array,
    sets: tuple[Array, Array, Array],
    postings: tuple[Array, Array, Array],
    photo_tags: tuple[Array, Array],
    tally: Array,
    touched: Array,
    tag_bits: Array,
    word_bits: Array,
) -> tuple[Array, Array, Array, Array]:
    set_offsets, all_starts, all_stops = sets
    runs = postings[2]
    offsets = np.zeros(len(tags) + 1, np.int64)
    photos = np.zeros(len(tags), np.int64)
    others, counts = np.empty(1024, np.int32), np.empty(1024, np.int32)
    for row, tag in enumerate(tags):
        first, last = set_offsets[set_of_row[row]], set_offsets[set_of_row[row] + 1]
        starts, stops = all_starts[first:last], all_stops[first:last]
        found = 0
        if tag == ANY_TAG:
            found, photos[row] = _tally_all(starts, stops, runs, photo_tags, tally, touched)
        elif tag >= 0:
            found, photos[row] = _tally(tag, postings, starts, stops, photo_tags, tally, touched)
        size = offsets[row]
        offsets[row + 1] = size + found
        if size + found > len(others):
            others, counts = _grown(others, size, found), _grown(counts, size, found)
        _sort(touched[:found], others[size:], tag_bits, word_bits)
        for entry in range(size, size + found):
            counts[entry] = tally[others[entry]]
            tally[others[entry]] = 0
    return offsets, others[: offsets[-1]], counts[: offsets[-1]], photos


@kernel
def _grown(array: Array, used: int, wanted: int) -> Array:
    bigger = np.empty(2 * (used + wanted), np.int32)
    for entry in range(used):
        bigger[entry] = array[entry]
    return bigger


@kernel
def _add_photo(
    photo: int,
    weight: int,
    photo_tags: tuple[Array, Array],
    tally: Array,
    touched: Array,
    found: int,
) -> int:
    offsets, values = photo_tags
    for entry in range(np.uint64(offsets[photo]), np.uint64(offsets[photo + 1])):
        tag = np.uint32(values[entry])
        touched[np.uint64(found)] = tag  # kept only if it is new, without a branch to mispredict
        found += tally[tag] == 0
        tally[tag] += weight
    return found


@kernel
def _tally(
    tag: int,
    postings: tuple[Array, Array, Array],
    starts: Array,
    stops: Array,
    photo_tags: tuple[Array, Array],
    tally: Array,
    touched: Array,
) -> tuple[int, int]:
    """Walk a tag's runs and the set's ranges together, each leaping over gaps in the other."""
    tag_offsets, tag_runs, runs = postings
    lasts, run = tag_runs[: tag_offsets[tag + 1]], tag_offsets[tag]
    found = photos = span = 0
    while run < len(lasts) and span < len(starts):
        last = lasts[run]
        if last < starts[span]:
            run = seek(lasts, run, starts[span])
            continue
        has_more = run + 2 * AHEAD < len(tag_runs)  # the next tag's too, which a build reads next
        if has_more:
            prefetch(runs, tag_runs[run + 2 * AHEAD])
        first = last + 1 - runs[last]
        if first >= stops[span]:
            span = seek(stops, span, first + 1)
            continue
        if has_more:
            prefetch(photo_tags[0], tag_runs[run + 2 * AHEAD])
            prefetch(photo_tags[1], photo_tags[0][tag_runs[run + AHEAD]])
        weight = min(last + 1, stops[span]) - max(first, starts[span])
        found = _add_photo(last, weight, photo_tags, tally, touched, found)
        photos += weight
        if last < stops[span]:
            run += 1
        else:
            span += 1
    return found, photos


@kernel
def _tally_all(
    starts: Array,
    stops: Array,
    runs: Array,
    photo_tags: tuple[Array, Array],
    tally: Array,
    touched: Array,
) -> tuple[int, int]:
    found = photos = 0
    for span in range(len(starts)):
        if span + 4 * AHEAD < len(starts):  # pools are many short ranges, far apart
            prefetch(runs, starts[span + 4 * AHEAD])
            prefetch(photo_tags[0], starts[span + 4 * AHEAD])
            prefetch(photo_tags[1], photo_tags[0][starts[span + 2 * AHEAD]])
            ahead = starts[span + AHEAD]
            for entry in range(photo_tags[0][ahead], photo_tags[0][ahead + 1]):
                prefetch(tally, photo_tags[1][entry])
        photo = stops[span] - 1
        photos += stops[span] - starts[span]
        while photo >= starts[span]:
            weight = min(max(runs[photo], 1), photo + 1 - starts[span])
            found = _add_photo(photo, weight, photo_tags, tally, touched, found)
            photo -= weight
    return found, photos


@kernel
def _sort(tags: Array, out: Array, tag_bits: Array, word_bits: Array) -> None:
    """Write distinct `tags` in ascending order: by vector comparisons if few, else by bit sets."""
    if len(tags) <= SHORT_ROW:
        for tag in tags:
            lower = np.int32(0)
            for other in range(len(tags)):
                lower = np.int32(lower + (tags[other] < tag))
            out[lower] = tag
        return
    one = np.uint64(1)
    for tag in tags:
        tag_bits[tag >> 6] |= one << np.uint64(tag & 63)
        word_bits[tag >> 12] |= one << np.uint64(tag >> 6 & 63)
    size = 0
    for block in range(len(word_bits)):
        words, word_bits[block] = word_bits[block], 0
        while words:
            word = block << 6 | np.int64(trailing_zeros(words))
            words &= words - one
            bits, tag_bits[word] = tag_bits[word], 0
            while bits:
                out[size] = word << 6 | np.int64(trailing_zeros(bits))
                bits &= bits - one
                size += 1
