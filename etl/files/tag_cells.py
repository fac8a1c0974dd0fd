"""A file's tag cells in the store's form: tags as given, separated by tabs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.cells import texts_of
from tagfield.etl.files.list_cells import are_lists, is_list, listed_tags
from tagfield.etl.files.rows import BadValue, count, excerpt, holds, mend_where, refuse_any

# Rarer marks first: in "paris, france|sunset" the comma is part of a tag.
MARKS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}
# What other keyboards type for the same marks.
LOOKALIKES = {",": "\uff0c\u3001\uff64\u060c", ";": "\uff1b", "|": "\uff5c", " ": "\xa0\u3000"}
# Of the cells with more than one word, the share that has a mark:
SEPARATING_SHARE = 0.2  # from here up, the mark separates tags
STRAY_SHARE = 0.05  # from here down, it is only part of some tags
TELLING_ROWS = 20  # fewer cannot show that a column headed "tags" has one tag a row
LONG_TAG = 24  # characters; few real tags are longer
SAMPLE_ROWS = 20_000  # enough to decide from

_MANY_WORDS = r"^[^\s|;,]+( +[^\s|;,]+){3,}$"
_NAMES = {mark: name for name, mark in MARKS.items()} | {" ": "space", "\\t": "tab"}


class TagReader:
    """Reads one column of tags. The first cells that show the separator settle it for the rest."""

    def __init__(self, separator: str | None = None) -> None:
        self.settle(separator)

    def settle(self, separator: str | None) -> None:
        self.separator = separator and _NAMES.get(separator, separator)

    def __call__(
        self,
        values: pa.Array,
        ids: pa.Array | None = None,
        *,
        singular: bool = False,
        per_item: bool = False,
    ) -> pa.Array:
        """Split the cells.

        Args:
            ids: Each row's photo.
            singular: Whether the header is "tag", not "tags".
            per_item: Whether a row names a user and an item, but no photo.
        """
        if pa.types.is_nested(values.type):
            return joined_tags(values)
        cells = pc.utf8_trim_whitespace(texts_of(values))
        if self.separator:
            return separated_tags(cells, self.separator)
        is_spread = ids is not None and has_repeats(ids)
        if per_item and singular:
            is_spread |= 2 * _count_matches(cells, _MANY_WORDS) < len(cells)
        self.separator = decide_separator(cells, is_spread, singular)
        tags = separated_tags(cells, self.separator)
        if self.separator != "list":
            _refuse_unsplit(tags, cells)
        return tags


def has_repeats(ids: pa.Array) -> bool:
    """Whether photos are spread over rows, which suggests one tag a row."""
    ids = ids.filter(pc.not_equal(ids, ""))
    return len(ids.unique()) <= 0.75 * len(ids) > 0


def decide_separator(cells: pa.Array, is_spread: bool, singular: bool) -> str | None:
    """What stands between the tags of a file with these cells; None if no cell can tell.

    `is_spread` says that a photo seems to take several rows.
    """
    if are_lists(cells):
        return "list"
    hashtags = count(pc.starts_with(cells, "#"))
    if 2 * hashtags > count(pc.not_equal(cells, "")) and _count_matches(cells, r"^#\pL[^\s,]*#\pL"):
        return "#"
    cells = _in_ascii(pc.if_else(is_list(cells, among_lists=False), "", cells), *LOOKALIKES)
    several = _count_matches(cells, r"[\s|;,]")
    marked = {name: _count_marked(cells, mark) for name, mark in MARKS.items()}
    strays = [name for name in marked if marked[name] == 1]
    # One stray character decides nothing, given many rows, or some with more words than a tag has.
    if strays and (len(cells) >= TELLING_ROWS or _count_matches(cells, _MANY_WORDS) >= 2):
        cells = pc.replace_substring_regex(
            cells, f"[{''.join(map(MARKS.__getitem__, strays))}]", ""
        )
        return decide_separator(cells, is_spread, singular)
    if not several:
        return None
    most, mostly_words = max(marked.values()), several < len(cells) / 2
    repeated = (singular or mostly_words) and is_spread
    if singular and most < len(cells) / 2 and (repeated or mostly_words):
        return "none"
    name = next(name for name, cell_count in marked.items() if 2 * cell_count >= most)
    if most >= SEPARATING_SHARE * several and (most > 1 or several <= 2):
        _refuse_rivals(cells, name)
        return name
    if repeated and mostly_words and len(cells) >= TELLING_ROWS:
        return "none"
    if most > STRAY_SHARE * several and name != "tab":
        row = pc.index(pc.match_substring(cells, MARKS[name]), True).as_py()
        raise BadValue(
            f"a few rows, such as {excerpt(cells[row].as_py())}, have a {name} among their tags, "
            f"and most have only spaces; pass --tag-separator {name} or --tag-separator space",
            row,
        )
    return "space"


def _count_matches(cells: pa.Array, pattern: str) -> int:
    return count(pc.match_substring_regex(cells, pattern))


def _count_marked(cells: pa.Array, mark: str) -> int:
    return count(pc.match_substring(cells, mark)) if holds(cells, mark.encode()) else 0


def _refuse_unsplit(tags: pa.Array, cells: pa.Array) -> None:
    """Stop if the tags as read look like lists in a notation that was not recognised."""
    tags = tags[:SAMPLE_ROWS]
    tagged = count(pc.not_equal(tags, ""))
    is_wrong = pc.match_substring_regex(tags, r"""(?s)^\w*[\[({<].*[\])}>]$|['"]:\s""")
    if tagged >= 3 and count(pc.match_substring(tags, "\t")) <= 0.1 * tagged:
        is_long = pc.and_not(pc.greater(pc.utf8_length(tags), LONG_TAG), pc.utf8_is_alnum(tags))
        is_compound = pc.match_substring_regex(tags, r"[\pL\d][_/+:#&~^*]+\pL")
        is_wrong = pc.or_(is_wrong, pc.or_(is_long, pc.and_(is_compound, tagged >= TELLING_ROWS)))
    if 2 * count(is_wrong) > tagged >= 2:
        refuse_any(
            is_wrong,
            cells,
            "most rows would get one long tag, or tags with brackets, such as {}; name what "
            "stands between tags with --tag-separator, or pass --tag-separator none",
        )


def _refuse_rivals(cells: pa.Array, name: str) -> None:
    """Where many rows use another mark instead, each of those would become one long tag."""
    chosen = pc.match_substring(cells, MARKS[name])
    for rival, mark in MARKS.items():
        marked = pc.match_substring(cells, mark)
        instead = pc.and_not(marked, chosen)
        is_common = 2 * count(instead) >= count(chosen)
        is_alternative = count(instead) > count(pc.and_(marked, chosen))
        if is_common and is_alternative and "tab" not in (rival, name):
            row = pc.index(instead, True).as_py()
            raise BadValue(
                f"some rows have a {name} between their tags, and others, such as "
                f"{excerpt(cells[row].as_py())}, a {rival}; use one mark throughout, or pass "
                f"--tag-separator {name} or --tag-separator {rival}",
                row,
            )


def separated_tags(cells: pa.Array, separator: str | None) -> pa.Array:
    """Tabs and line breaks always separate, since no stored tag can hold them."""
    if separator == "list":  # a missing list, as Python or R prints it
        cells = pc.if_else(pc.is_in(cells, pa.array(["nan", "None", "NULL"])), "", cells)
    if separator not in ("none", "tab") and holds(cells, b"[{(<"):
        lists = is_list(cells, among_lists=separator == "list")
        if count(lists):
            others = _split(pc.if_else(lists, "", cells), separator)
            return tidy_tags(pc.coalesce(listed_tags(pc.if_else(lists, cells, None)), others))
    return tidy_tags(_split(cells, separator))


def _split(cells: pa.Array, separator: str | None) -> pa.Array:
    if separator == "space":
        cells = _in_ascii(cells, " ")
        # Flickr's own way to give a tag of several words is in quotation marks.
        quoted = pc.match_substring(cells, '"') if holds(cells, b'"') else None
        spaced, cells = cells, _with_tabs(cells, " ")
        if quoted is not None:
            words = pc.replace_substring_regex(
                spaced.filter(quoted), r'"([^"]*)"|(\S+)', "\\1\\2\t"
            )
            cells = pc.replace_with_mask(cells, quoted, words)
    elif separator in MARKS:
        cells = _with_tabs(_in_ascii(cells, MARKS[separator]), MARKS[separator])
    elif separator and separator not in ("none", "list"):
        cells = pc.replace_substring(cells, separator, "\t")
    return cells


def joined_tags(lists: pa.Array) -> pa.Array:
    """Cells from an Arrow column of lists."""
    lists = lists.cast(pa.list_(pa.string())).fill_null([])
    filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    return tidy_tags(pc.binary_join(filled, "\t"))


def tidy_tags(cells: pa.Array) -> pa.Array:
    """Without empty tags, spaces around a tag, line breaks or NULs."""
    is_blank = np.frombuffer(cells.buffers()[2] or b"", np.uint8) <= ord(" ")
    if (is_blank[1:] & is_blank[:-1]).any() or holds(cells, b"\0\r\n"):
        is_untidy = pc.match_substring_regex(cells, r"[\x00\r\n]|\t[\t ]| \t")
        cells = mend_where(is_untidy, cells, _tidied)
    return pc.utf8_trim_whitespace(cells)


def _tidied(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring(cells, "\0", "") if holds(cells, b"\0") else cells
    cells = _with_tabs(_with_tabs(cells, "\r"), "\n")
    for untidy in ("\t ", " \t", "\t\t"):
        # Plain replacement is many times faster than a regex, but takes a pass for each repeat.
        cells = pc.replace_substring(cells, untidy, "\t")
    is_untidy = pc.match_substring_regex(cells, r"\t[\t ]| \t")
    return mend_where(
        is_untidy, cells, lambda rest: pc.replace_substring_regex(rest, r" *\t[\t ]*", "\t")
    )


def _in_ascii(cells: pa.Array, *marks: str) -> pa.Array:
    """With each of these marks in place of its lookalikes."""
    for mark in marks:
        for lookalike in LOOKALIKES.get(mark, ""):
            if holds(cells, lookalike.encode()[:1]):
                cells = pc.replace_substring(cells, lookalike, mark)
    return cells


def _with_tabs(cells: pa.Array, mark: str) -> pa.Array:
    """Swap one ASCII character for tabs throughout the array's buffer, which is quickest."""
    validity, offsets, data = cells.buffers()
    swapped = pa.py_buffer((data.to_pybytes() if data else b"").replace(mark.encode(), b"\t"))
    return pa.Array.from_buffers(
        cells.type, len(cells), [validity, offsets, swapped], offset=cells.offset
    )
