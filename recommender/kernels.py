"""The compiled loops that turn counts into ranked lists.

Each returns one row of tags and one of scores for every query, best first and padded with -1.
"""

import math
from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, seek
from tagfield.etl.index.counting import ANY_TAG

LOG_EPSILON = math.log(1e-12)
BLOCK = 128  # candidates scored between two checks of whether the rest can still matter
ADD, KEEP_FIRST = 0, 1


class GivenRows(NamedTuple):
    """The co-occurrence row of each given tag of each query."""

    offsets: Array  # each query's given tags
    tags: Array
    photos: Array  # o(q)
    is_stored: Array
    fresh: tuple[Array, Array, Array]  # rows by place in `tags`
    stored: tuple[Array, Array, Array]  # rows by tag

    def row(self, given: int) -> tuple[Array, Array]:
        return _row(self, given)


class Totals(NamedTuple):
    """The tag counts of each query's context."""

    row_of_query: Array
    offsets: Array
    tags: Array
    counts: Array
    sums: Array
    by_tag: bool  # `counts` is indexed by tag, and so never rises; `tags` is unused


@kernel
def blank_lists(count: int, limit: int) -> tuple[Array, Array]:
    return np.full((count, limit), -1, np.int32), np.full((count, limit), -np.inf)


@kernel
def _outranks(tag: int, score: float, other_tag: int, other_score: float) -> bool:
    """Scores equal to 12 decimals tie, and the lower-numbered, commoner tag wins."""
    rounded, other_rounded = np.rint(score * 1e12), np.rint(other_score * 1e12)
    return bool(rounded > other_rounded or (rounded == other_rounded and tag < other_tag))


@kernel
def _offer(tags: Array, scores: Array, size: int, tag: int, score: float) -> int:
    """Insert into a ranked list of `size` if it earns a place, and return the new size."""
    if size == len(tags):
        if not _outranks(tag, score, tags[size - 1], scores[size - 1]):
            return size
        size -= 1
    place = size
    while place > 0 and _outranks(tag, score, tags[place - 1], scores[place - 1]):
        tags[place], scores[place] = tags[place - 1], scores[place - 1]
        place -= 1
    tags[place], scores[place] = tag, score
    return size + 1


@kernel
def _row(rows: GivenRows, given: int) -> tuple[Array, Array]:
    offsets, tags, counts = rows.stored if rows.is_stored[given] else rows.fresh
    row = rows.tags[given] if rows.is_stored[given] else given
    return tags[offsets[row] : offsets[row + 1]], counts[offsets[row] : offsets[row + 1]]


@kernel
def _occurrences(totals: Totals, query: int, tags: Array, out: Array) -> None:
    """o(s) of ascending tags that all occur in the query's context."""
    row = totals.row_of_query[query]
    present, place = totals.tags[: totals.offsets[row + 1]], totals.offsets[row]
    for entry, tag in enumerate(tags):
        place = tag if totals.by_tag else seek(present, place, tag)
        out[entry] = totals.counts[place]


@kernel
def _is_among(tag: int, tags: Array) -> bool:
    found = False
    for other in tags:
        found |= other == tag
    return found


@kernel
def add_photos(
    rows: tuple[Array, Array, Array],
    photos: Array,
    asked: Array,
    ranges: tuple[Array, Array],
    photo_tags: tuple[Array, Array, Array],
    tally: Array,
) -> tuple[Array, Array, Array]:
    """Count into each row, and into `photos`, those of its range of photos that have its tag.

    `photo_tags` is offsets, values and the distinct values, ascending. `tally` is zeroed scratch.
    """
    (offsets, tags, counts), (starts, stops), (ends, values, distinct) = rows, ranges, photo_tags
    room = len(tags)
    for row in range(len(asked)):
        room += min(ends[stops[row]] - ends[starts[row]], len(distinct))
    new_offsets, size = np.zeros(len(offsets), np.int64), 0
    new_tags, new_counts = np.empty(room, np.int32), np.empty(room, np.int32)
    for row, wanted in enumerate(asked):
        for photo in range(starts[row], stops[row]):
            own = values[ends[photo] : ends[photo + 1]]
            if wanted == ANY_TAG or _is_among(wanted, own):
                photos[row] += 1
                for tag in own:
                    tally[tag] += 1
        entry, place = offsets[row], 0  # merge two ascending lists
        while entry < offsets[row + 1] or place < len(distinct):
            if entry < offsets[row + 1] and (
                place == len(distinct) or tags[entry] <= distinct[place]
            ):
                tag, count = tags[entry], counts[entry]
                entry += 1
            else:
                tag, count = distinct[place], 0
                place += 1
            if count + tally[tag]:
                new_tags[size], new_counts[size] = tag, count + tally[tag]
                tally[tag] = 0
                size += 1
        new_offsets[row + 1] = size
    return new_offsets, new_tags[:size], new_counts[:size]


@kernel
def related_tags(rows: GivenRows, totals: Totals, jaccard: bool, m: int) -> tuple[Array, Array]:
    """Hu eq. 8 and 9: one list for each given tag. Only Jaccard needs a social context's totals."""
    lists, measures = blank_lists(len(rows.tags), m)
    occurrences = np.zeros(BLOCK)
    for query in range(len(rows.offsets) - 1):
        for given in range(rows.offsets[query], rows.offsets[query + 1]):
            tags, counts = _row(rows, given)
            best, scores, photos, size = lists[given], measures[given], rows.photos[given], 0
            for first in range(0, len(tags), BLOCK):
                # Both measures are at most o(s)/o(q), which falls along an ascending row.
                if totals.by_tag and totals.counts[tags[first]] / photos < scores[-1] - 1e-9:
                    break
                block = tags[first : first + BLOCK]
                if jaccard:
                    _occurrences(totals, query, block, occurrences)
                for entry, tag in enumerate(block):
                    both = counts[first + entry]
                    either = photos + occurrences[entry] - both if jaccard else photos
                    if tag != rows.tags[given]:
                        size = _offer(best, scores, size, tag, both / either)
    return lists, measures


@kernel
def rae_scores(rows: GivenRows, totals: Totals, limit: int) -> tuple[Array, Array]:
    """Rae eq. 3, as a log.

    Rows are visited shortest first. A tag first met in the n-th row carries n factors of ε, so
    a long row is rarely read far before nothing left in it can reach the list.
    """
    lists, all_scores = blank_lists(len(rows.offsets) - 1, limit)
    above, below, logs = np.zeros(BLOCK), np.zeros(BLOCK), np.zeros(BLOCK)
    misses = np.zeros(BLOCK, np.int64)
    for query in range(len(lists)):
        best, scores, size = lists[query], all_scores[query], 0
        given = rows.tags[rows.offsets[query] : rows.offsets[query + 1]]
        order = _shortest_first(rows, query)
        total = totals.sums[totals.row_of_query[query]]
        for visit in range(len(order)):
            tags = _row(rows, order[visit])[0]
            cursors = np.zeros(len(order), np.int64)
            for first in range(0, len(tags), BLOCK):
                block = tags[first : first + BLOCK]
                most = totals.counts[block[0]] if totals.by_tag else total
                ceiling = math.log(most / total) + visit * LOG_EPSILON
                for later in order[visit:]:
                    ceiling += math.log(min(1.0, most / rows.photos[later]))
                if ceiling < scores[-1] - 1e-9:
                    break
                # Whole numbers above and below one division make equal scores exactly equal.
                _occurrences(totals, query, block, above)
                for entry in range(len(block)):
                    below[entry], logs[entry], misses[entry] = total, 0, 0
                for other in range(len(order)):
                    others, counts = _row(rows, order[other])
                    cursor = cursors[other]
                    for entry, tag in enumerate(block):
                        cursor = seek(others, cursor, tag)
                        if cursor == len(others) or others[cursor] != tag:
                            misses[entry] += 1
                        elif other < visit:
                            logs[entry] = -np.inf  # scored on that earlier visit
                        else:
                            above[entry] *= counts[cursor]
                            below[entry] *= rows.photos[order[other]]
                            if below[entry] > 1e250:
                                logs[entry] += math.log(above[entry] / below[entry])
                                above[entry] = below[entry] = 1
                    cursors[other] = cursor
                for entry, tag in enumerate(block):
                    known = logs[entry] + misses[entry] * LOG_EPSILON
                    if known > scores[-1] - 1e-9 and not _is_among(tag, given):
                        score = known + math.log(above[entry] / below[entry])
                        size = _offer(best, scores, size, tag, score)
    return lists, all_scores


@kernel
def _shortest_first(rows: GivenRows, query: int) -> Array:
    count = rows.offsets[query + 1] - rows.offsets[query]
    order, keys = np.empty(count, np.int64), np.empty(count)
    for size in range(count):
        given = rows.offsets[query] + size
        _offer(order, keys, size, given, -float(len(_row(rows, given)[0])))
    return order


@kernel
def most_used(totals: Totals, offsets: Array, given: Array, limit: int) -> tuple[Array, Array]:
    """o(s) in each query's context."""
    lists, all_scores = blank_lists(len(offsets) - 1, limit)
    for query in range(len(lists)):
        best, scores, size = lists[query], all_scores[query], 0
        row, excluded = totals.row_of_query[query], given[offsets[query] : offsets[query + 1]]
        for entry in range(totals.offsets[row], totals.offsets[row + 1]):
            tag, count = entry if totals.by_tag else totals.tags[entry], totals.counts[entry]
            if totals.by_tag and (size == limit or count == 0):
                break
            if count > scores[-1] and not _is_among(tag, excluded):
                size = _offer(best, scores, size, tag, float(count))
    return lists, all_scores


@kernel
def merge_points(
    entries: tuple[Array, Array, Array],
    given: tuple[Array, Array],
    rule: int,
    as_log: bool,
    limit: int,
    slots: Array,
) -> tuple[Array, Array]:
    """Rank each query's (tag, points) entries, without -1 and its given tags.

    A repeated tag has its points added, or keeps its first. `slots` is zeroed scratch, one a tag.
    """
    offsets, tags, points = entries
    given_offsets, given_tags = given
    lists, all_scores = blank_lists(len(offsets) - 1, limit)
    for query in range(len(lists)):
        room = min(offsets[query + 1] - offsets[query], len(slots)) + 1
        met, sums, found = np.empty(room, np.int32), np.empty(room), 0
        for entry in range(offsets[query], offsets[query + 1]):
            tag = tags[entry]
            if tag >= 0 and slots[tag] == 0:
                found += 1
                slots[tag], met[found], sums[found] = found, tag, points[entry]
            elif tag >= 0 and rule == ADD:
                sums[slots[tag]] += points[entry]
        for tag in given_tags[given_offsets[query] : given_offsets[query + 1]]:
            if tag >= 0:
                slots[tag] = 0
        best, scores, size = lists[query], all_scores[query], 0
        for slot in range(1, found + 1):
            if slots[met[slot]]:
                score = math.log(sums[slot]) if as_log else sums[slot]
                size = _offer(best, scores, size, met[slot], score)
            slots[met[slot]] = 0
    return lists, all_scores
