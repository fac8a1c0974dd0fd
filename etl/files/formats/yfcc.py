"""The YFCC100M dump: tab-separated, without a header, and with form-encoded text."""

from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings
from tagfield.etl.files.fields import FieldReader
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import BadValue, RawRows, refuse_any, rewrite_where
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import open_text

# Each field's place in the layout of 23 columns. That of 25 has a row number and a hash too.
_PLACES = {
    "photo_id": 0, "user_id": 1, "taken": 3, "uploaded": 4, "title": 6, "description": 7,
    "tags": 8, "longitude": 10, "latitude": 11, "accuracy": 12, "url": 14, "license": 16,
    "media": 22,
}  # fmt: skip
_MACHINE_TAGS = 9
_LAYOUT = Layout.of("photos", *_PLACES)


def yfcc_photos(lines: pa.Array) -> pa.Table:
    """Each photo's id, owner and tags, from lines of the dump that are not blank."""
    layout = Layout.of("photos", "photo_id", "user_id", "tags")
    return FieldReader(ImportSettings.of())(layout, _fields(lines, layout))


def read_yfcc(source: Source, settings: ImportSettings) -> Iterator[RawRows]:
    with open_text(source, settings.encoding or "utf-8") as text:
        for first, block in text.blocks():
            lines = pa.array(block.splitlines(), pa.string())
            is_filled = pc.not_equal(pc.ascii_trim_whitespace(lines), "")
            numbers = np.flatnonzero(is_filled) + first
            try:
                fields = _fields(lines.filter(is_filled), _LAYOUT)
            except BadValue as error:
                raise source.error(str(error), int(numbers[error.row])) from None
            yield RawRows(_LAYOUT, fields.append_column("line", pa.array(numbers)))


def _fields(lines: pa.Array, layout: Layout) -> pa.Table:
    rows = pc.split_pattern(lines.cast(pa.string()), "\t")
    widths = pc.list_value_length(rows)
    refuse_any(
        pc.invert(pc.is_in(widths, pa.array([23, 25], widths.type))),
        widths,
        "the row has {} tab-separated columns, and YFCC100M has 23 or 25; mend it",
    )
    starts, is_wide = rows.offsets.to_numpy()[:-1], widths.to_numpy() == 25

    def column(place: int) -> pa.Array:
        return rows.values.take(starts + place + is_wide * (2 if place else 1))

    fields = {field: column(_PLACES[field]) for field in layout.positions}
    tags = pc.binary_join_element_wise(fields["tags"], column(_MACHINE_TAGS), ",")
    # Split before decoding, since a comma inside a tag is encoded.
    fields["tags"] = pc.replace_substring(tags, ",", "\t")
    for field in fields.keys() & {"tags", "title", "description"}:
        fields[field] = _decoded(fields[field])
    if "media" in fields:
        is_video = pc.starts_with(fields["media"], "1")
        fields["media"] = pc.if_else(is_video, "video", "photo")
    return pa.table(fields)


def _decoded(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring(texts, "+", " ")
    return rewrite_where(pc.match_substring(texts, "%"), texts, unquote)
