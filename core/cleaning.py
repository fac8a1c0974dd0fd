"""The clean form of a tag, which is Flickr's except that `c++`, `c#` and `c` stay apart."""

import re
import unicodedata
from collections.abc import Iterable

_MACHINE_TAG = re.compile(r"\s*[A-Za-z_]\w*:[A-Za-z_]\w*=")
# Signs that belong to a name, as in "c++ books" and "notepad++", unlike those of "b+w" and "#x".
_SIGNS = re.compile(r"^[\W_]*+[a-z](\+\+|#)|(?<=[a-z])(\+\+?|#)(?=[\W_]*+$)")
# Letters and marks that show nothing: variation selectors, a joiner and Hangul's fillers.
_INVISIBLE = re.compile(
    "[\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f\u034f\u115f\u1160\u3164\uffa0]"
)


def clean_tag(raw: str) -> str:
    """NFC, lower case, and only letters, digits and the marks on them. Machine tags give "".

    Marks stay, or distinct Hindi and Thai words would merge.
    """
    if raw.isascii() and raw.isalnum():
        return raw.lower()
    if _MACHINE_TAG.match(raw):
        return ""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", raw).lower())
    signs = {
        at for found in _SIGNS.finditer(text) for at in range(*found.span(found.lastindex or 0))
    }
    kept: list[str] = []
    for at, character in enumerate(text):
        if (
            character.isalnum()
            or at in signs
            or (kept and kept[-1] not in "+#" and unicodedata.category(character) in ("Mn", "Mc"))
        ):
            kept.append(character)
    # Dropping a character can leave a mark beside a new letter; composing again keeps the
    # result a fixed point, so an exported tag imports as itself.
    return unicodedata.normalize("NFC", "".join(kept))


def clean_tags(raw_tags: Iterable[str]) -> list[str]:
    """The distinct clean tags, in the order given."""
    return list(dict.fromkeys(filter(None, map(clean_tag, raw_tags))))
