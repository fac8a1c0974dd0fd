"""Making one row of the sorted rows that speak of the same thing."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array, Ragged
from tagfield.core.fields import PHOTO_FIELDS, PLACE
from tagfield.etl.files.rows import count
from tagfield.etl.index.tag_lists import join_words, split_tags


class TwoOwners(Exception):
    def __init__(self, first: dict[str, Any], second: dict[str, Any]) -> None:
        self.first, self.second = first, second


def merge_photos(rows: pa.Table) -> pa.Table:
    """A photo gets all its rows' tags, the earliest upload time, and the first of other values.

    Rows also have `file` and `line`, and `derived` where `photo_id` is a digest of the row.
    """
    if count(rows["derived"]):
        rows = _number_equal_rows(rows)
    if _starts(rows["photo_id"]).all():
        return rows
    rows = _in_file_order(rows, "photo_id")
    starts = _starts(rows["photo_id"])
    if (clashes := np.flatnonzero(_starts(rows["user_id"]) & ~starts)).size:
        raise TwoOwners(*rows.slice(clashes[0] - 1, 2).to_pylist())
    photo = np.cumsum(starts) - 1
    merged = {"tags": _joined_tags(rows["tags"].combine_chunks(), photo)}
    for name in PHOTO_FIELDS.keys() & set(rows.column_names) - {"tags"}:
        values = rows["latitude" if name in PLACE else name]
        is_unknown = pc.equal(values, "") if name == "title" else values.is_null()
        preference = values.fill_null(2**62) if name == "uploaded" else is_unknown
        merged[name] = rows[name].take(_first_least(preference.to_numpy(), starts, photo))
    return with_columns(rows.filter(starts), **merged)


def _first_least(values: Array, starts: Array, group: Array) -> Array:
    """For each group of adjacent rows, the first row that has its least value."""
    least = np.flatnonzero(values == np.minimum.reduceat(values, np.flatnonzero(starts))[group])
    return least[np.diff(group[least], prepend=-1) > 0]


def first_of_each(rows: pa.Table, key: str) -> pa.Table:
    rows = _in_file_order(rows, key)
    return rows.filter(_starts(rows[key]))


def with_columns(table: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def _in_file_order(rows: pa.Table, key: str) -> pa.Table:
    if (starts := _starts(rows[key])).all():
        return rows
    return rows.take(np.lexsort((rows["line"], rows["file"], np.cumsum(starts))))


def _starts(values: pa.ChunkedArray) -> Array:
    """Where a value differs from the one before it."""
    return np.append(True, pc.not_equal(values[1:], values[:-1]).to_numpy())


def _number_equal_rows(rows: pa.Table) -> pa.Table:
    """Equal rows without ids are separate photos, as after a bulk upload."""
    rows = _in_file_order(rows, "photo_id")  # they may differ in fields that the id leaves out
    places = np.arange(len(rows))
    numbers = places - np.maximum.accumulate(places * _starts(rows["photo_id"])) + 1
    numbered = pc.binary_join_element_wise(
        rows["photo_id"], pa.array(numbers).cast(pa.string()), "-"
    )
    ids = pc.if_else(rows["derived"], numbered, rows["photo_id"])
    return with_columns(rows, photo_id=ids).sort_by("photo_id")


def _joined_tags(cells: pa.Array, photo: Array) -> pa.Array:
    """Each photo's distinct tags, in the order of its rows. A lone row stays as it is."""
    words, lists = split_tags(cells)
    merged = distinct_joined(words, lists.values, photo[lists.rows], photo[-1] + 1, "\t")
    sizes = np.bincount(photo)
    return pc.if_else(sizes == 1, cells.take(np.cumsum(sizes) - 1), merged)


def distinct_joined(
    words: pa.Array, codes: Array, rows: Array, row_count: int, separator: str
) -> pa.Array:
    """One text a row: its words in order, once each, and none empty. `rows` is ascending."""
    pairs = rows.astype(np.int64) << 32 | codes
    keep = pc.not_equal(words, "").to_numpy(zero_copy_only=False)[codes]
    # Few rows repeat a word, and a plain sort finds them much faster than `unique` would.
    ordered = np.sort(pairs)
    has_repeat = np.zeros(row_count, bool)
    has_repeat[ordered[1:][ordered[1:] == ordered[:-1]] >> 32] = True
    checked = np.flatnonzero(has_repeat[rows])
    keep[np.delete(checked, np.unique(pairs[checked], return_index=True)[1])] = False
    lists = Ragged.of_lengths(np.bincount(rows[keep], minlength=row_count), codes[keep])
    return join_words(lists, words, separator)
