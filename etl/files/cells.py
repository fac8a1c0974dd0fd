"""Columns of ids, texts and numbers, from a file's spelling to the store's."""

import html
import re
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.fields import LICENSES, PhotoField
from tagfield.etl.files.layouts import plain
from tagfield.etl.files.rows import (
    count,
    excerpt,
    holds,
    map_distinct,
    mend_where,
    refuse_any,
    rewrite_where,
    without_gaps,
)
from tagfield.etl.files.values import as_text, parse_literal

ID_LIMIT = 2000  # bytes

_CONTROLS = r"[\x00-\x1f\x7f]"
_MARKUP = r"</?[A-Za-z][A-Za-z0-9]*(\s[^<>]*)?/?>"
_DEGREES = re.compile(
    r"""([\d.]+)\s*(?:deg|°)?\s*(?:([\d.]+)\s*['\u2032]\s*)?(?:([\d.]+)\s*["\u2033]\s*)?([NSEW]?)"""
)
_LICENSE_TERMS = {
    "by": r"\bby\b|attribution",
    "nc": r"\bnc\b|non-?commercial",
    "sa": r"\bsa\b|share-?alike",
    "nd": r"\bnd\b|no-?deriv",
}
_LICENSE_NUMBERS = {plain(name): number for number, name in LICENSES.items()}


def texts_of(values: pa.Array) -> pa.Array:
    """With "" for a missing value."""
    if pa.types.is_floating(values.type):  # pandas turns whole numbers into these beside a gap
        values = pc.if_else(pc.is_nan(values), None, values)
        if count(pc.not_equal(pc.floor(values), values)) == 0:
            values = values.cast(pa.int64())
    return values.cast(pa.string()).fill_null("")


def unwrapped(texts: pa.Array, *, is_id: bool = False) -> pa.Array:
    """pandas saves Flickr's nested values as Python prints them: {'_content': 'A title'}."""
    if not count(pc.starts_with(texts, "{")):
        return texts
    is_object = pc.match_substring_regex(texts, r"""(?s)^\{.*['"](_content|nsid)['"]:.*\}$""")
    return rewrite_where(is_object, texts, lambda text: as_text(parse_literal(text), is_id=is_id))


def ids_of(field: str, values: pa.Array, *, required: bool) -> pa.Array:
    ids = pc.utf8_trim_whitespace(unwrapped(texts_of(values), is_id=True))
    if field == "item_id":  # a bookmark's address can be a whole program
        is_unfit = pc.greater(pc.binary_length(ids), ID_LIMIT)
        is_unfit = pc.or_(is_unfit, pc.match_substring_regex(ids, _CONTROLS))
        ids = rewrite_where(is_unfit, ids, lambda id: blake2b(id.encode()).hexdigest()[:32])
    lengths = pc.binary_length(ids)
    checks: list[tuple[Any, str]] = [
        (pc.and_(pc.equal(lengths, 0), required), "is empty; fill it in, or remove the row"),
        (pc.greater(lengths, ID_LIMIT), f"{{}} is over {ID_LIMIT:,} bytes long; shorten it"),
    ]
    if holds(ids, bytes([*range(32), 127])):
        is_bad = pc.match_substring_regex(ids, _CONTROLS)
        checks.append((is_bad, "{} holds a control character; remove it"))
    if holds(ids, b"+"):
        is_bad = pc.match_substring_regex(ids, r"^\d([.,]\d+)?E\+\d+$")
        checks.append((is_bad, "{} was rounded by a spreadsheet; save that column as text"))
    for is_bad, cause in checks:
        refuse_any(is_bad, ids, f"{field} {cause}")
    return ids


def tidy_texts(texts: pa.Array) -> pa.Array:
    for untidy, tidy in (("\0", ""), ("\r\n", "\n"), ("\r", "\n"), ("\xa0", " ")):
        if holds(texts, untidy.encode("latin-1")[:1]):
            texts = pc.replace_substring(texts, untidy, tidy)
    return pc.utf8_trim_whitespace(texts)


def without_markup(texts: pa.Array) -> pa.Array:
    if holds(texts, b"<"):
        texts = pc.replace_substring_regex(texts, r"(?i)<br\s*/?>\n?", "\n")
        texts = pc.replace_substring_regex(texts, _MARKUP, "")
    # Only whole entities: `html.unescape` would also take the "&copy" of an address.
    unescape = partial(re.compile(r"&#?\w+;").sub, lambda entity: html.unescape(entity[0]))
    return rewrite_where(pc.match_substring_regex(texts, r"&#?\w+;"), texts, unescape)


def whole_numbers(texts: pa.Array) -> pa.Array:
    """Null for a text that is not a whole number."""
    if count(pc.ascii_is_decimal(texts)) < len(texts) - texts.null_count:
        is_grouped = pc.match_substring_regex(texts, r"^[1-9]\d{0,2}([,.'\pZ]\d{3})+$")
        digits = partial(pc.replace_substring_regex, pattern=r"\D", replacement="")
        texts = mend_where(is_grouped.fill_null(False), texts, digits)
        texts = pc.if_else(pc.match_substring_regex(texts, r"^\d+([.,]0+)?$"), texts, None)
        texts = pc.replace_substring(texts, ",", ".")
    texts = pc.if_else(pc.less_equal(pc.binary_length(texts), 15), texts, None)
    return texts.cast(pa.float64()).cast(pa.int64())


def license_number(name: str) -> int | None:
    """Flickr's number for a licence that is given by name or address."""
    name = name.lower()
    if terms := [term for term, words in _LICENSE_TERMS.items() if re.search(words, name)]:
        version = re.search(r"\d\.\d", name)
        name = f"cc {' '.join(terms)} {version[0] if version else '2.0'}"
    elif re.search(r"\bcc0\b|/zero/", name):
        name = "cc0"
    name = name.removeprefix("(c)")
    return _LICENSE_NUMBERS.get(plain(name.replace("domain work", "domain mark")))


def degrees_of(field: PhotoField, values: pa.Array) -> pa.Array:
    if not pa.types.is_floating(values.type):
        values = without_gaps(values)
        with suppress(pa.ArrowInvalid):
            mark_is_comma = holds(values, b",")
            numbers = pc.replace_substring(values, ",", ".") if mark_is_comma else values
            values = numbers.cast(pa.float64())
        if pa.types.is_string(values.type):
            values = map_distinct(values, partial(_degrees, field.name), pa.float64())
    degrees = pc.if_else(pc.is_nan(values), None, values).cast(pa.float64())
    least, greatest = field.bounds
    refuse_any(
        pc.greater(pc.abs(degrees), greatest),
        degrees,
        f"{field.name} is {{}}, outside {least} to {greatest}; {_place_remedy(field.name)}",
    )
    return degrees


def _degrees(name: str, text: str) -> float:
    """Also in exiftool's spelling: 48 deg 51' 30.00" N."""
    number = text.replace(",", ".").replace("\u2212", "-")
    try:
        if not (match := _DEGREES.fullmatch(number)):
            return float(number.removesuffix("°"))
        degrees = sum(float(part or 0) / 60**at for at, part in enumerate(match.groups()[:3]))
        return -degrees if match[4] in ("S", "W") else degrees
    except ValueError:
        raise ValueError(f"{name} is {excerpt(text)}; {_place_remedy(name)}") from None


def _place_remedy(name: str) -> str:
    return f"write degrees, name the right column with --column {name}=HEADER, or leave it empty"
