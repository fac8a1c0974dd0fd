"""Rows of tag numbers as the JSON that the derived tables hold."""

import numpy as np
import pyarrow as pa

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.compiled import kernel

_QUOTE, _COMMA, _COLON, _ZERO = b'",:0'
_MAX_PUNCTUATION_AND_DIGITS = 14  # of one entry


def json_rows(
    lists: Ragged, rows: Array, tags: Vocabulary, counts: Array | None = None
) -> pa.Array:
    """Each of the `rows` as an array of its tags or, with a count beside each value, an object."""
    brackets = np.array([*b"[]"] if counts is None else [*b"{}"], np.uint8)
    counts = np.zeros(0, np.int32) if counts is None else counts
    texts = _write(lists.offsets, lists.values, counts, rows, tags.offsets, tags.utf8, brackets)
    return pa.LargeStringArray.from_buffers(len(rows), *map(pa.py_buffer, texts))


@kernel
def _write(
    offsets: Array,
    tags: Array,
    counts: Array,
    rows: Array,
    text_offsets: Array,
    utf8: Array,
    brackets: Array,
) -> tuple[Array, Array]:
    """The texts' offsets and bytes. No row is empty, and JSON escapes nothing in a clean tag."""
    size = len(rows)
    for row in rows:
        for tag in tags[offsets[row] : offsets[row + 1]]:
            size += text_offsets[tag + 1] - text_offsets[tag] + _MAX_PUNCTUATION_AND_DIGITS
    ends, out, size = np.zeros(len(rows) + 1, np.int64), np.empty(size, np.uint8), 0
    for place, row in enumerate(rows):
        for entry in range(offsets[row], offsets[row + 1]):
            out[size] = _COMMA if entry > offsets[row] else brackets[0]
            out[size + 1] = _QUOTE
            size += 2
            for byte in range(text_offsets[tags[entry]], text_offsets[tags[entry] + 1]):
                out[size] = utf8[byte]
                size += 1
            out[size] = _QUOTE
            size += 1
            if len(counts):
                out[size] = _COLON
                count, digits = counts[entry], 1
                while count >= 10**digits:
                    digits += 1
                for digit in range(digits):
                    out[size + digits - digit] = _ZERO + count % 10
                    count //= 10
                size += digits + 1
        out[size] = brackets[1]
        size += 1
        ends[place + 1] = size
    return ends, out[:size]
