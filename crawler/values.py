"""Flickr's values, in which any number may be a string and any field may be missing."""

import html
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from tagfield.core.fields import FLICKR_FIELDS, PLACE, Kind, Value

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LINE_BREAK = re.compile(r"<br ?/?>\n?", re.IGNORECASE)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")


def number(value: Any) -> int | None:
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("_content")
    written = "" if value is None else str(value)
    return written if written.isprintable() else _UNSTORABLE.sub("", written)


def identifier(value: Any) -> str:
    written = str(value)
    if value is None or not written or not written.isprintable():
        raise ValueError("not an id")
    return written


def is_set(flag: Any) -> bool:
    return flag in (1, "1")


def _date(value: Any) -> int | None:
    """Unix seconds, or a clock's reading as UTC."""
    if (seconds := number(value)) is not None:
        return seconds
    return int(datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp())


def _plain(markup: Any) -> str:
    return text(html.unescape(_MARKUP.sub("", _LINE_BREAK.sub("\n", text(markup)))))


_READERS: dict[Kind, Callable[[Any], Any]] = {
    "id": identifier,
    "text": text,
    "html": _plain,
    "date": _date,
    "integer": number,
    "degrees": float,
}
_FIELDS = [(field, _READERS[field.kind], field.type is str) for field in FLICKR_FIELDS]


def photo_fields(entry: dict[str, Any]) -> dict[str, Value]:
    """Each of `FLICKR_FIELDS`. One that is absent, impossible or not public is unknown."""
    fields: dict[str, Value] = {}
    for field, read, is_text in _FIELDS:
        try:
            value = read(entry[field.flickr_key or ""])
            is_known = value if is_text else field.bounds[0] <= value <= field.bounds[1]
        except KeyError, TypeError, ValueError:
            is_known = False
        fields[field.name] = value if is_known else field.missing
    fields["tags"] = "\t".join(str(fields["tags"]).split())
    if is_set(entry.get("datetakenunknown")):
        fields["taken"] = None
    place = fields["latitude"], fields["longitude"]
    if None in place or place == (0, 0) or not is_set(entry.get("geo_is_public", 1)):
        fields |= dict.fromkeys(PLACE)
    return fields
