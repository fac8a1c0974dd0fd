"""Python values, as JSON, workbooks and programs give them, as text."""

import ast
import json
import warnings
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
lazy import pandas as pd

from tagfield.etl.files.rows import excerpt

SEQUENCES = (list, tuple, set, frozenset, np.ndarray)

# Flickr and others wrap texts, tags and owners in an object. These keys hold the value.
_TEXT_KEYS = ("raw", "tag", "_content", "name", "text", "title", "$date", "$numberLong")
_ID_KEYS = (
    "nsid", "id", "user_id", "_content", "$oid", "$numberLong", "username", "name", "display_name",
)  # fmt: skip


def as_text(value: Any, *, is_id: bool = False) -> str | None:
    """None for a missing value. Raises ValueError for one that is not a single value."""
    match value:
        case str():
            return value if value.isascii() else value.encode(errors="replace").decode()
        case None:
            return None
        case bool() | np.bool_():
            return "true" if value else "false"
        case int():
            return str(value)
        case float() | np.floating():
            if value != value:
                return None
            # A long id has lost digits as a float, and is refused in a spreadsheet's spelling.
            return (
                f"{value:.5E}"
                if is_id and abs(float(value)) > 2**53
                else str(value).removesuffix(".0")
            )
        case date():
            return value.isoformat()
        case bytes():
            return value.decode()
        case Mapping():
            for key in _ID_KEYS if is_id else _TEXT_KEYS:
                if key in value:
                    return as_text(value[key], is_id=is_id)
        case _ if not isinstance(value, SEQUENCES):
            return None if pd.isna(value) else str(value)
    raise ValueError(f"{excerpt(value)} is not text or a number; flatten it")


def as_tags(value: Any) -> list[str] | str | None:
    """A list of tags, if the value is one or wraps one, or else its text."""
    if isinstance(value, Mapping):
        value = value.get("tag", value) if value else []
        value = [value] if isinstance(value, Mapping) else value
    if isinstance(value, SEQUENCES):
        tags = [as_text(tag) or "" for tag in value]
        return sorted(tags) if isinstance(value, set | frozenset) else tags
    return as_text(value)


def parse_literal(text: str) -> Any:
    """What JSON or Python's `repr` wrote as `text`. Raises ValueError if neither did."""
    try:
        try:
            return json.loads(text, parse_float=str)
        except ValueError:
            with warnings.catch_warnings(action="ignore"):  # of an unknown escape
                return ast.literal_eval(text)
    except SyntaxError, TypeError, ValueError, RecursionError, MemoryError:
        raise ValueError(f"{excerpt(text)} is cut short or damaged; mend it") from None
