"""A file's tag cells in the store's form: tags as given, separated by tabs."""

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import TagSeparator
from tagfield.etl.files.rows import BadValue, count, excerpt, holds, mend_where

# Rarer marks first: in "paris, france|sunset" the comma is part of a tag.
MARKS: dict[TagSeparator, str] = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}
# What other keyboards type for the same marks.
LOOKALIKES = {",": "\uff0c\u3001\uff64\u060c", ";": "\uff1b", "|": "\uff5c", " ": "\xa0\u3000"}
# Of the cells with more than one word, the share that has a mark:
SEPARATING_SHARE = 0.2  # from here up, the mark separates tags
STRAY_SHARE = 0.05  # from here down, it is only part of some tags
TELLING_ROWS = 20  # fewer cannot show that a column headed "tags" has one tag a row


def decide_separator(cells: pa.Array, ids: pa.Array | None, singular: bool) -> TagSeparator | None:
    """What stands between the tags of a file with these cells; None if no cell can tell.

    `singular` says that the column is headed "tag" rather than "tags".
    """
    cells = _in_ascii(cells, *LOOKALIKES)
    several = count(pc.match_substring_regex(cells, r"[\s|;,]"))
    if not several:
        return None
    if ids is not None:
        ids = ids.filter(pc.not_equal(ids, ""))
    # A photo on several rows, with different cells, suggests one tag a row.
    repeated = ids is not None and len(ids.unique()) <= 0.75 * len(ids) > 0
    mostly_words = several < len(cells) / 2
    marked = {name: count(pc.match_substring(cells, mark)) for name, mark in MARKS.items()}
    most = max(marked.values())
    if singular and most < len(cells) / 2 and (repeated or mostly_words):
        return "none"
    name = next(name for name, cell_count in marked.items() if 2 * cell_count >= most)
    if most >= SEPARATING_SHARE * several:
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


def _refuse_rivals(cells: pa.Array, name: TagSeparator) -> None:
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


def separated_tags(cells: pa.Array, separator: TagSeparator | None) -> pa.Array:
    """Tabs and line breaks always separate, since no stored tag can hold them."""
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
        if separator == "comma":
            cells = mend_where(pc.starts_with(cells, "["), cells, _without_list_syntax)
        cells = _with_tabs(_in_ascii(cells, MARKS[separator]), MARKS[separator])
    return tidy_tags(cells)


def joined_tags(lists: pa.Array) -> pa.Array:
    """Cells from an Arrow column of lists."""
    lists = lists.cast(pa.list_(pa.string())).fill_null([])
    filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    return tidy_tags(pc.binary_join(filled, "\t"))


def tidy_tags(cells: pa.Array) -> pa.Array:
    """Without empty tags, spaces around a tag, line breaks or NULs."""
    is_untidy = pc.match_substring_regex(cells, r"[\x00\r\n]|\t[\t ]| \t")
    return pc.utf8_trim_whitespace(mend_where(is_untidy, cells, _tidied))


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


def _without_list_syntax(cells: pa.Array) -> pa.Array:
    """A list that was saved as text: ['new york', 'sunset']."""
    return pc.replace_substring_regex(cells, r"""^\[(?:['"]|\]$)|['"]\]$|['"], ?['"]""", ",")
