"""Tags that are spelled like a given tag, or found in a title."""

import re
from collections.abc import Sequence

import numpy as np

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.cleaning import clean_tag
from tagfield.core.compiled import kernel
from tagfield.recommender.learned.kernels import Pair
from tagfield.recommender.learned.rows import kept, pair, ragged

LONGEST_TEXT = 300  # characters of a title, or of the given tags together
MAX_SPELLED = 4  # given tags
SHORTEST_PIECE, LONGEST_PIECE = 3, 24
SHORTEST_STEM, ENDING = 4, 3
MAX_PER_STEM = 12
_WORD = re.compile(r"[^\s/,_-]+")


def title_words(title: str | None) -> list[str]:
    return list(filter(None, map(clean_tag, _WORD.findall((title or "")[:LONGEST_TEXT]))))


def phrases(words: list[str]) -> list[str]:
    """A tag has no spaces, so "New York" gives new, york and newyork."""
    spans = ((start, start + size) for size in (1, 2, 3) for start in range(len(words) - size + 1))
    return ["".join(words[start:stop]) for start, stop in spans]


def pieces(tags: Sequence[str]) -> list[str]:
    """How the tags begin and end: eiffeltower gives eiffel and tower, among others."""
    return [
        piece
        for tag in tags[:MAX_SPELLED]
        for size in range(SHORTEST_PIECE, min(len(tag), LONGEST_PIECE))
        for piece in (tag[:size], tag[-size:])
    ]


def numbers(names: Vocabulary, texts: list[str]) -> Array:
    """Each text's number, or -1."""
    starts, stops = _between(names, [text.encode() for text in texts], b"\0")
    return np.where(stops > starts, names.by_text.take(starts, mode="clip"), -1).astype(np.int32)


def tags_named(names: Vocabulary, lists: Sequence[Sequence[str]]) -> Ragged:
    """The distinct tags that each list's texts name."""
    texts = [dict.fromkeys(row) for row in lists]
    found = numbers(names, [text for row in texts for text in row])
    return kept(Ragged.of_lengths(np.array([*map(len, texts)]), found), found >= 0)


def tags_alike(names: Vocabulary, lists: Sequence[Sequence[str]]) -> Ragged:
    """For each list of tags, their `pieces` and the commonest tags that begin as they do."""
    stems = [
        [
            tag[: max(SHORTEST_STEM, len(tag) - ENDING)].encode()
            for tag in tags[:MAX_SPELLED]
            if len(tag) >= SHORTEST_STEM
        ]
        for tags in lists
    ]
    spans = zip(*_between(names, [stem for row in stems for stem in row], b"\xff"), strict=True)
    within, rows = tags_named(names, [*map(pieces, lists)]), []
    for query, row in enumerate(stems):
        found = within[query].tolist()
        for _, (start, stop) in zip(row, spans, strict=False):
            found += np.sort(names.by_text[start:stop])[:MAX_PER_STEM].tolist()
        rows.append([*dict.fromkeys(found)])
    return ragged(rows)


def shared_bytes(names: Vocabulary, tags: Ragged, texts: Sequence[str]) -> Array:
    """The most bytes in a row that each tag shares with its query's text."""
    joined = _joined([text[:LONGEST_TEXT].encode() for text in texts])
    return _shared_bytes(pair(tags), (names.offsets, names.utf8), joined)


def byte_lengths(names: Vocabulary, tags: Ragged) -> Array:
    return np.asarray(names.offsets[tags.values + 1] - names.offsets[tags.values])


def _joined(texts: list[bytes]) -> Pair:
    utf8 = np.frombuffer(bytearray().join(texts), np.uint8)
    return pair(Ragged.of_lengths(np.array([*map(len, texts)], np.int64), utf8))


def _between(names: Vocabulary, texts: list[bytes], ending: bytes) -> tuple[Array, Array]:
    """Where in `names.by_text` each text would go, and where it would with that ending."""
    wanted = _joined([*texts, *(text + ending for text in texts)])
    places = _places(wanted, (names.offsets, names.utf8), names.by_text)
    return places[: len(texts)], places[len(texts) :]


@kernel
def _places(texts: Pair, names: Pair, by_text: Array) -> Array:
    """A binary search for each text. A query has dozens, which is too many for `Names.find`."""
    places = np.zeros(len(texts[0]) - 1, np.int64)
    for text in range(len(places)):
        low, high, end = 0, len(by_text), texts[0][text + 1]
        while low < high:
            middle = (low + high) >> 1
            ours, theirs = texts[0][text], names[0][by_text[middle]]
            stop = names[0][by_text[middle] + 1]
            while ours < end and theirs < stop and texts[1][ours] == names[1][theirs]:
                ours, theirs = ours + 1, theirs + 1
            if ours < end and (theirs == stop or names[1][theirs] < texts[1][ours]):
                low = middle + 1
            else:
                high = middle
        places[text] = low
    return places


@kernel
def _shared_bytes(tags: Pair, names: Pair, texts: Pair) -> Array:
    """Only a tag's first 63 bytes count, so that one integer holds a bit for each."""
    longest = np.zeros(len(tags[1]), np.int64)
    places = np.zeros(256, np.int64)  # for each byte, a bit for each place that it has in the tag
    for query in range(len(tags[0]) - 1):
        text = texts[1][texts[0][query] : texts[0][query + 1]]
        chains = np.zeros(len(text), np.int64)
        for entry in range(tags[0][query], tags[0][query + 1] if len(text) else 0):
            name = names[1][names[0][tags[1][entry]] : names[0][tags[1][entry] + 1]][:63]
            for place in range(len(name)):
                places[name[place]] |= 1 << place
            alive = 0
            for start in range(len(text)):
                chains[start] = places[text[start]]
                alive |= chains[start]
            while alive:  # each round keeps the matches that go on for one more byte
                longest[entry] += 1
                alive = 0
                for start in range(len(text) - longest[entry]):
                    chains[start] = chains[start] << 1 & places[text[start + longest[entry]]]
                    alive |= chains[start]
            for byte in name:
                places[byte] = 0
    return longest
