"""Flickr's clean form of a tag."""

import re
import unicodedata
from collections.abc import Iterable

_MACHINE_TAG = re.compile(r"\s*[A-Za-z_]\w*:[A-Za-z_]\w*=")


def clean_tag(raw: str) -> str:
    """NFC, lower case, and only letters, digits and combining marks. Machine tags give "".

    Marks stay, or distinct Hindi and Thai words would merge.
    """
    if raw.isascii() and raw.isalnum():
        return raw.lower()
    if _MACHINE_TAG.match(raw):
        return ""
    lowered = unicodedata.normalize("NFC", raw).lower()
    kept = "".join(c for c in lowered if c.isalnum() or unicodedata.category(c)[0] == "M")
    # Dropping a character can leave a mark beside a new letter; composing again keeps the
    # result a fixed point, so an exported tag imports as itself.
    return unicodedata.normalize("NFC", kept)


def clean_tags(raw_tags: Iterable[str]) -> list[str]:
    """The distinct clean tags, in the order given."""
    return list(dict.fromkeys(filter(None, map(clean_tag, raw_tags))))
