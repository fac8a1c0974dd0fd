"""From a file's columns to the store's. Nothing here needs a store or a file."""

from hashlib import blake2b
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings, Kind
from tagfield.etl.files.dates import DateReader
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import BadValue, count, holds, refuse_any
from tagfield.etl.files.tag_cells import decide_separator, joined_tags, separated_tags

FIELDS: dict[Kind, tuple[str, ...]] = {
    "users": ("user_id", "name", "hop", "gone", "contacts_state", "photos_state", "groups_state"),
    "groups": ("group_id", "name", "members", "pool_count", "pool_state"),
    "photos": ("photo_id", "user_id", "uploaded", "source", "tags", "title"),
    "contacts": ("user_id", "contact_id"),
    "memberships": ("user_id", "group_id"),
    "pools": ("group_id", "photo_id", "added"),
}
DATES = ("uploaded", "added")
NUMBERS = ("hop", "gone", "members", "pool_count")
STATES = ("complete", "capped", "not fetched")
ID_LIMIT = 2000  # bytes
TAG_LIMIT = 10_000  # on one photo; a build's time and memory grow with the square of its tags


class FieldReader:
    """Turns one file's batches into rows of the store, remembering what was decided for the file.

    A batch is an Arrow table with a column, of any type, for each field of the layout.
    A bad value raises BadValue.
    """

    def __init__(self, settings: ImportSettings) -> None:
        self.separator = settings.tag_separator
        self._dates = DateReader(settings.date_format)
        self._were_floats: dict[str, bool] = {}

    def __call__(self, layout: Layout, batch: pa.Table) -> pa.Table:
        given = {name: batch[name].combine_chunks() for name in layout.positions}
        given = {name: _decoded(column) for name, column in given.items()}
        if layout.tags_are_tabbed or layout.is_own_export:
            self.separator, self._dates.numbers = "tab", self._dates.numbers or "unix"
        columns: dict[str, pa.Array] = {}
        for field in FIELDS[layout.kind]:
            try:
                if field == "tags":
                    columns[field] = self._tags(layout, given, columns["photo_id"])
                else:
                    columns[field] = self._field(
                        layout, field, given.get(field, pa.nulls(len(batch)))
                    )
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise BadValue(f"cannot read {field} ({error}); save it as text") from None
        return pa.table(columns)

    def _field(self, layout: Layout, field: str, values: pa.Array) -> pa.Array:
        if field in DATES:
            return self._dates(values)
        if field.endswith("_id"):
            ids = _ids(field, values, required=(layout.kind, field) != ("photos", "photo_id"))
            return ids if layout.is_own_export else self._as_typed(field, ids)
        texts = _texts(values)
        if field == "name":
            return pc.if_else(pc.equal(texts, ""), None, texts)
        if field == "title":
            return texts if layout.is_own_export else _tidy_titles(texts)
        texts = pc.utf8_trim_whitespace(texts)
        if field == "source":
            return pc.if_else(pc.is_in(texts, pa.array(["crawl", "pool"])), texts, "import")
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
        if field in NUMBERS:
            is_whole = pc.match_substring_regex(texts, r"^\d{1,15}(\.0)?$")
            refuse_any(pc.invert(is_whole), texts, f"{field} is {{}}; write a whole number")
            return texts.cast(pa.float64()).cast(pa.int64())
        is_known = pc.is_in(texts, pa.array([*STATES, None]))
        refuse_any(pc.invert(is_known), texts, f"{field} is {{}}; write one of {', '.join(STATES)}")
        return texts

    def _as_typed(self, field: str, ids: pa.Array) -> pa.Array:
        """pandas saves a column of whole numbers that has a gap as 1.0, 2.0, ..."""
        if len(ids) and field not in self._were_floats:
            is_float = pc.match_substring_regex(ids, r"^([1-9]\d*\.0|0\.0|)$")
            self._were_floats[field] = count(is_float) == len(ids) and len(ids.unique()) > 1
        if self._were_floats.get(field):
            return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
        return ids

    def _tags(self, layout: Layout, given: dict[str, pa.Array], ids: pa.Array) -> pa.Array:
        values = given["raw_tags" if "raw_tags" in given else "tags"]
        if pa.types.is_nested(values.type):
            cells = joined_tags(values)
        else:
            cells = pc.utf8_trim_whitespace(_texts(values))
            self.separator = self.separator or decide_separator(
                cells, ids if "photo_id" in given else None, layout.tag_header_is_singular
            )
            cells = separated_tags(cells, self.separator)
        if given.keys() >= {"tags", "raw_tags"} and count(is_bare := pc.equal(cells, "")):
            clean = given["tags"].filter(is_bare)  # rows that were added to an export by hand
            is_list = pa.types.is_nested(clean.type)
            filled = joined_tags(clean) if is_list else separated_tags(_texts(clean), "space")
            cells = pc.replace_with_mask(cells, is_bare, filled)
        return cells


def is_blank(layout: Layout, batch: pa.Table) -> pa.Array:
    """Which rows have nothing in any field."""
    blank = pa.repeat(True, len(batch))
    for field in layout.positions:
        values = batch[field].combine_chunks()
        if pa.types.is_string(values.type):
            is_empty = pc.or_(pc.equal(values, ""), pc.utf8_is_space(values)).fill_null(True)
        else:
            is_empty = values.is_null()
        if not count(blank := pc.and_(blank, is_empty)):
            break
    return blank


def derived_ids(photos: pa.Table) -> pa.Array:
    """A digest of each photo's content, so that a file gives the same ids however it is saved."""
    parts = [photos[name].cast(pa.string()) for name in ("user_id", "uploaded", "tags", "title")]
    rows = pc.binary_join_element_wise(*parts, "\n", null_handling="replace").cast(pa.binary())
    return pa.array([blake2b(row, digest_size=8).hexdigest() for row in rows.to_pylist()])


def _decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _texts(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):  # pandas turns whole numbers into these beside a gap
        values = pc.if_else(pc.is_nan(values), None, values).cast(pa.int64())
    return values.cast(pa.string()).fill_null("")


def _ids(field: str, values: pa.Array, *, required: bool) -> pa.Array:
    ids = pc.utf8_trim_whitespace(_texts(values))
    lengths = pc.binary_length(ids)
    checks: list[tuple[Any, str]] = [
        (pc.and_(pc.equal(lengths, 0), required), "is empty; fill it in, or remove the row"),
        (pc.greater(lengths, ID_LIMIT), f"{{}} is over {ID_LIMIT:,} bytes long; shorten it"),
    ]
    if holds(ids, bytes([*range(32), 127])):
        is_bad = pc.match_substring_regex(ids, r"[\x00-\x1f\x7f]")
        checks.append((is_bad, "{} holds a control character; remove it"))
    if holds(ids, b"+"):
        is_bad = pc.match_substring_regex(ids, r"^\d([.,]\d+)?E\+\d+$")
        checks.append((is_bad, "{} was rounded by a spreadsheet; save that column as text"))
    for is_bad, cause in checks:
        refuse_any(is_bad, ids, f"{field} {cause}")
    return ids


def _tidy_titles(titles: pa.Array) -> pa.Array:
    for untidy, tidy in (("\0", ""), ("\r\n", "\n"), ("\r", "\n"), ("\xa0", " ")):
        if holds(titles, untidy.encode("latin-1")[:1]):
            titles = pc.replace_substring(titles, untidy, tidy)
    return pc.utf8_trim_whitespace(titles)
