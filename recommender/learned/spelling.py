"""Tags that a text names, or that are spelled like a given tag."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.cleaning import clean_tag
from tagfield.core.compiled import kernel
from tagfield.recommender.learned.kernels import Pair
from tagfield.recommender.learned.queries import Queries, padded

MAX_TEXT = 300  # characters of a title, of a description, or of the given tags together
MAX_NAMED = 24  # tags in a text
PIECE_SIZES = np.arange(3, 15)  # bytes at either end of a given tag
NEARBY = np.arange(-5, 7)  # places in the alphabet, from a given tag
_NO_BYTES = np.zeros(0, np.uint8)
_WORD = re.compile(r"[^\s/,_-]+")
_clean_word = lru_cache(10_000)(clean_tag)


def words(text: str | None) -> list[str]:
    return [*filter(None, map(_clean_word, _WORD.findall(text[:MAX_TEXT])))] if text else []


def phrases(words: list[str]) -> list[str]:
    """A tag has no spaces, so "New York" gives new, york and newyork."""
    spans = ((start, start + size) for start in range(len(words)) for size in (1, 2, 3))
    return ["".join(words[start:stop]) for start, stop in spans if stop <= len(words)]


def numbers(names: Vocabulary, texts: Pair) -> Array:
    """Each text's number, or -1."""
    offsets, utf8 = texts
    return _find(utf8, offsets[:-1], offsets[1:], (names.offsets, names.utf8), names.by_text)[0]


def tags_named(names: Vocabulary, lists: Sequence[Sequence[str]]) -> Array:
    """(lists, MAX_NAMED) The distinct tags among each list of texts, then -1."""
    distinct = [dict.fromkeys(row) for row in lists]
    found = numbers(names, encoded([text for row in distinct for text in row]))
    ends = np.cumsum([0, *map(len, distinct)])
    known = np.flatnonzero(found >= 0)
    return padded(Ragged(known.searchsorted(ends), found[known]), MAX_NAMED)


def tags_alike(names: Vocabulary, texts: Sequence[str]) -> Array:
    """For each text, the tags that it begins or ends with and those beside it in the alphabet."""
    offsets, utf8 = encoded(texts)
    start, stop = offsets[:-1, None], offsets[1:, None]
    sizes = PIECE_SIZES * (stop - start > PIECE_SIZES)
    starts = np.hstack([start, start + 0 * sizes, stop - sizes])
    stops = np.hstack([stop, start + sizes, stop + 0 * sizes])
    found = _find(utf8, starts.ravel(), stops.ravel(), (names.offsets, names.utf8), names.by_text)
    pieces, places = (array.reshape(starts.shape) for array in found)
    return np.hstack([pieces[:, 1:], names.by_text.take(places[:, :1] + NEARBY, mode="clip")])


def spelled(queries: Queries, tags: Array) -> tuple[Array, Array, Array]:
    """The UTF-8 of `tags` (queries, n), which no build need have seen: starts, lengths, bytes."""
    names = queries.corpus.tags
    starts = names.offsets.take(tags, mode="clip")
    lengths = np.minimum(names.offsets.take(tags + 1, mode="clip") - starts, 63)
    is_new, new_utf8 = tags >= len(names), _NO_BYTES
    if is_new.any():
        new_offsets, new_utf8 = encoded(queries.batch.tags.texts(tags[is_new].tolist()))
        starts[is_new] = new_offsets[:-1] + len(names.utf8)
        lengths[is_new] = np.minimum(np.diff(new_offsets), 63)
    offsets = np.append(0, lengths.cumsum())
    utf8 = _copy(names.utf8, new_utf8, starts.ravel(), offsets)
    return offsets, lengths, utf8


def encoded(texts: Sequence[str]) -> Pair:
    parts = [text[:MAX_TEXT].encode() for text in texts]
    return np.array([0, *accumulate(map(len, parts))]), np.frombuffer(
        bytearray().join(parts), np.uint8
    )


@kernel
def _copy(utf8: Array, further: Array, starts: Array, offsets: Array) -> Array:
    copied = np.zeros(offsets[-1] + 1, np.uint8)
    for row, start in enumerate(starts):
        for step in range(offsets[row + 1] - offsets[row]):
            place = start + step
            copied[offsets[row] + step] = (
                utf8[place] if place < len(utf8) else further[place - len(utf8)]
            )
    return copied


@kernel
def _find(utf8: Array, starts: Array, stops: Array, names: Pair, by_text: Array) -> Pair:
    """Each text's number or -1, and its place in `by_text`, by binary search."""
    numbers, places = np.full(len(starts), -1, np.int32), np.zeros(len(starts), np.int32)
    for text, end in enumerate(stops):
        low, high = 0, len(by_text) if end > starts[text] else 0
        while low < high:
            middle = (low + high) >> 1
            ours, theirs = starts[text], names[0][by_text[middle]]
            stop = names[0][by_text[middle] + 1]
            while ours < end and theirs < stop and utf8[ours] == names[1][theirs]:
                ours, theirs = ours + 1, theirs + 1
            if ours == end and theirs == stop:
                numbers[text] = by_text[middle]
            if ours < end and (theirs == stop or names[1][theirs] < utf8[ours]):
                low = middle + 1
            else:
                high = middle
        places[text] = low
    return numbers, places


@kernel
def shared_bytes(names: Pair, texts: Pair) -> Array:
    """(texts, n) The most bytes in a row that each text shares with each of its n names."""
    count = len(texts[0]) - 1
    longest = np.zeros((count, (len(names[0]) - 1) // count), np.float32)
    places = np.zeros(256, np.int64)  # for each byte, a bit for each place that it has in the text
    chains = np.zeros(65, np.int64)
    for row in range(count):
        for first in range(texts[0][row], texts[0][row + 1], 32):  # windows of 63 that overlap
            text = texts[1][first : min(first + 63, texts[0][row + 1])]
            for place, byte in enumerate(text):
                places[byte] |= 1 << place
            for column in range(longest.shape[1]):
                name = row * longest.shape[1] + column
                best = 0  # chains[k] has a bit for each end of a match of k bytes
                for entry in range(names[0][name], names[0][name + 1]):
                    here = places[names[1][entry]]
                    for size in range(best, 0, -1):
                        chains[size + 1] = chains[size] << 1 & here
                    chains[1] = here
                    best += chains[best + 1] != 0
                longest[row, column] = max(longest[row, column], best)
            for byte in text:
                places[byte] = 0
            if first + 63 >= texts[0][row + 1]:
                break
    return longest
