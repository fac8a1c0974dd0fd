"""The YFCC100M dump: tab-separated, without a header, and with form-encoded text."""

import io
from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings
from tagfield.etl.files.fields import FieldReader
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import BadValue, RawRows, mend_where, refuse_any
from tagfield.etl.files.text import Text

# Each field's place in the layouts of 23 and of 25 columns.
_PLACES = {
    "photo_id": (0, 1),
    "user_id": (1, 3),
    "uploaded": (4, 6),
    "title": (6, 8),
    "tags": (8, 10),
    "machine_tags": (9, 11),
}
_LAYOUT = Layout.of("photos", "photo_id", "user_id", "uploaded", "title", "tags")


def yfcc_photos(lines: pa.Array) -> pa.Table:
    """The store's photo columns, from lines of the dump that are not blank."""
    return FieldReader(ImportSettings.of())(_LAYOUT, _fields(lines))


def read_yfcc(text: Text) -> Iterator[RawRows]:
    for first, block in text.blocks():
        lines = pa.array(io.StringIO(block, newline=None), pa.string())
        is_filled = pc.not_equal(pc.ascii_trim_whitespace(lines), "")
        numbers = np.flatnonzero(is_filled) + first
        try:
            fields = _fields(lines.filter(is_filled))
        except BadValue as error:
            raise text.source.error(str(error), int(numbers[error.row])) from None
        yield RawRows(_LAYOUT, fields.append_column("line", pa.array(numbers)))


def _fields(lines: pa.Array) -> pa.Table:
    rows = pc.split_pattern(lines.cast(pa.string()), "\t")
    widths = pc.list_value_length(rows)
    refuse_any(
        pc.invert(pc.is_in(widths, pa.array([23, 25], widths.type))),
        widths,
        "the row has {} tab-separated columns, and YFCC100M has 23 or 25; mend it",
    )
    starts, is_wide = rows.offsets.to_numpy()[:-1], widths.to_numpy() == 25
    fields = {
        field: rows.values.take(starts + np.where(is_wide, wide, narrow))
        for field, (narrow, wide) in _PLACES.items()
    }
    tags = pc.binary_join_element_wise(fields["tags"], fields.pop("machine_tags"), ",")
    # Split before decoding, since a comma inside a tag is encoded.
    fields["tags"] = _decoded(pc.replace_substring(tags, ",", "\t"))
    fields["title"] = _decoded(fields["title"])
    return pa.table(fields)


def _decoded(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring(texts, "+", " ")
    return mend_where(pc.match_substring(texts, "%"), texts, _unquoted)


def _unquoted(texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()  # a bulk upload repeats its text
    return pa.array(map(unquote, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
