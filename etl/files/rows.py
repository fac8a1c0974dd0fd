"""What every reader gives, and the error that a bad value raises."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.errors import InputError
from tagfield.etl.files.layouts import Layout

# What people and programs write for a date or a number that they lack, in lower case.
_GAPS = ("", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n")


@dataclass(frozen=True)
class RawRows:
    layout: Layout
    table: pa.Table  # a column for each field of the layout, as the file has it, and `line`
    left_out: dict[str, int] = field(default_factory=dict)  # further rows, by reason
    part: str = ""  # the sheet; each is judged on its own


class BadValue(InputError):
    """A value that cannot be read. The caller knows the file, and the line of `row`."""

    def __init__(self, cause: str, row: int = 0) -> None:
        super().__init__(cause)
        self.row = row


def refuse_any(is_bad: Any, values: Any, cause: str) -> None:
    """Raise for the first bad one of `values`, which takes the place of {} in `cause`."""
    if count(is_bad):
        row = pc.index(is_bad, True).as_py()
        raise BadValue(cause.format(excerpt(values[row].as_py())), row)


def count(mask: Any) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def excerpt(value: object) -> str:
    return repr(value if len(str(value)) <= 60 else f"{str(value)[:57]}...")


def holds(texts: pa.Array, characters: bytes) -> bool:
    """Whether any text may hold one of these bytes: a cheap test that spares a costly step."""
    data = texts.buffers()[2]
    content = data.to_pybytes() if data else b""
    return any(character in content for character in characters)


def mend_where(
    is_wrong: pa.Array, texts: pa.Array, mend: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    """Apply the array function `mend` to just the texts that need it."""
    if not count(is_wrong):
        return texts
    return pc.replace_with_mask(texts, is_wrong, mend(texts.filter(is_wrong)))


def map_distinct(texts: pa.Array, convert: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    """Call `convert` once for each distinct text. Its ValueError says what is wrong with it."""
    encoded, results = texts.dictionary_encode(), []
    for text in encoded.dictionary.to_pylist():
        try:
            results.append(convert(text))
        except ValueError as error:
            raise BadValue(str(error), pc.index(texts, text).as_py()) from None
    return pa.array(results, kind).take(encoded.indices)


def rewrite_where(is_wrong: pa.Array, texts: pa.Array, rewrite: Callable[[str], Any]) -> pa.Array:
    """`map_distinct` for just the texts that need it."""
    if not count(is_wrong):
        return texts
    return pc.coalesce(map_distinct(pc.if_else(is_wrong, texts, None), rewrite, pa.string()), texts)


def without_gaps(values: pa.Array) -> pa.Array:
    """As trimmed texts, with null for each way of writing that there is no value."""
    texts = pc.utf8_trim_whitespace(values.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(_GAPS)), None, texts)
