"""Giving a store's ids Flickr's form. The mapping is reversible, so nothing is kept in memory."""

import re

_FLICKR_ID = re.compile(r"\d+@N\d+", re.ASCII)
_DIGITS = re.compile(r"\d+", re.ASCII)


def _as_number(text: str) -> str:
    return str(int.from_bytes(text.encode()))


def flickr_id(stored: str) -> str:
    """A user's or group's id: "12@N01" stays, "12" is "12@N00", other text ends in "@N99"."""
    if _FLICKR_ID.fullmatch(stored):
        return stored
    return f"{stored}@N00" if _DIGITS.fullmatch(stored) else f"{_as_number(stored)}@N99"


def stored_ids(served: str) -> list[str]:
    """The stored ids that `flickr_id` turns into this one."""
    if not _FLICKR_ID.fullmatch(served):
        return []
    number = served.partition("@")[0]
    text = int(number).to_bytes(len(number)).lstrip(b"\0").decode(errors="replace")
    return [stored for stored in (served, number, text) if flickr_id(stored) == served]


def photo_id(stored: str) -> str:
    """Digits stay. Other text becomes a number too long to be one of Flickr's."""
    return stored if _DIGITS.fullmatch(stored) else "9" * 12 + _as_number(stored)
