"""Lists of tags that a program saved as text: Python, JSON, numpy, R, Postgres or <a><b>."""

import csv
import re

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.rows import count, excerpt, mend_where, rewrite_where
from tagfield.etl.files.values import as_tags, parse_literal

_R_LIST = r"""(?:c|list)\((?:"|NA\b)|(?:character\(0\)|list\(\))$"""
# Starts that only a list has. Other brackets make a list only if most cells of the file agree.
_SURE_LIST = rf"""^(?:\[\s*(?:u?['"]|\{{|\]$)|\{{u?['"]tag['"]:|array\(\[|{_R_LIST})"""
_LIKELY_LIST = r"""(?s)^(?:\[.*\]|\{.*\}|<.*>|\(u?['"].*\)|\(\)|set\(\))$"""
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRING_AND_SPACE = re.compile(rf"""({_STRING})(\s+(?=u?['"]))?""")


def are_lists(cells: pa.Array) -> bool:
    """Whether a column holds lists, so that any other cell of it is a single tag."""
    if not count(pc.match_substring_regex(cells, r"^(?:[\[{<(]|\w+\()")):
        return False
    lists = count(pc.match_substring_regex(cells, f"{_SURE_LIST}|{_LIKELY_LIST}"))
    is_from_r = count(pc.match_substring_regex(cells, f"^(?:{_R_LIST})"))  # writes one tag bare
    return bool(is_from_r) or 2 * lists > count(pc.not_equal(cells, ""))


def is_list(cells: pa.Array, *, among_lists: bool) -> pa.Array:
    pattern = f"{_SURE_LIST}|{_LIKELY_LIST}" if among_lists else rf"(?s){_SURE_LIST}(.*[\])}}])?$"
    return pc.match_substring_regex(cells, pattern)


def listed_tags(lists: pa.Array) -> pa.Array:
    """With tabs between the tags. Nulls stay. Only unusual lists go through Python."""
    is_unusual = lists.is_valid()
    for opening, between, closing, reserved in (
        ("['", "', '", "']", r"'\\"),
        ('["', '", "', '"]', r'"\\'),
        ('["', '","', '"]', r'"\\'),
        ('c("', '", "', '")', r'"\\'),
        ("['", "' '", "']", r"'\\"),
        ("<", "><", ">", "<>"),
    ):
        if not count(pc.and_(is_unusual, pc.starts_with(lists, opening))):
            continue
        start, mark, end = map(re.escape, (opening, between, closing))
        pattern = f"^{start}[^{reserved}]*(?:{mark}[^{reserved}]*)*{end}$"
        is_plain = pc.and_kleene(is_unusual, pc.match_substring_regex(lists, pattern))
        inner = pc.utf8_slice_codeunits(lists.filter(is_plain), len(opening), -len(closing))
        lists = mend_where(is_plain, lists, lambda _: pc.replace_substring(inner, between, "\t"))  # noqa: B023
        is_unusual = pc.and_not(is_unusual, is_plain)
    return rewrite_where(is_unusual, lists, lambda cell: "\t".join(_tags_in(cell)))


def _tags_in(cell: str) -> list[str]:
    if cell.startswith("<"):
        return re.split(r">\s*<", cell[1:-1])
    if re.match(r"\[\w+\(\w+=", cell):  # objects as Python prints them: [Tag(id=1, text='fog')]
        texts = re.findall(rf"[(,] ?(?:text|name|tag)=({_STRING})", cell)
        cell = f"[{', '.join(texts)}]" if texts else cell
    elif match := re.fullmatch(r"(?s)(?:c|list|set|character)\(0?(.*)\)", cell):
        cell = "[" + re.sub(rf"({_STRING})|\bNA\b", lambda m: m[1] or "None", match[1]) + "]"
    elif match := re.fullmatch(r"(?s)array\((\[.*\]),\s*dtype=.*\)|array\((\[.*\])\)", cell):
        cell = match[1] or match[2]
    elif cell.startswith("{") and not re.match(rf"\{{\s*(?:{_STRING}\s*:|u?'[^']*'[,}}])", cell):
        (items,) = csv.reader(
            [cell[1:-1].replace("\n", " ")], escapechar="\\", skipinitialspace=True
        )
        return [tag for tag in items if tag != "NULL"]
    elif re.fullmatch(
        r"""(?s)\[(?!\s*(?:u?['"]|[{\[]|<\w+[ :.]|\(u?['"]))(?!.*, u?['"]).*\]""", cell
    ):
        return cell[1:-1].split("," if "," in cell else None)  # as Spark and Java print one
    # numpy leaves out the commas, and Python would join such neighbours into one text.
    value = parse_literal(_STRING_AND_SPACE.sub(lambda m: m[1] + "," * bool(m[2]), cell))
    if isinstance(value, set):
        value = [parse_literal(tag) for tag in re.findall(_STRING, cell)]
    if not isinstance(tags := as_tags(value), list):
        raise ValueError(f"{excerpt(cell)} is not a list of tags; mend it")
    return tags
