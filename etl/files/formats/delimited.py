"""CSV, TSV and edge lists.

Arrow parses the blocks that are beyond doubt. Python's `csv` takes any other: it is slower, but
it notices a quote left open, and knows the line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tagfield.config.files import ImportSettings
from tagfield.etl.files.formats.headers import (
    LINES_ABOVE_HEADER,
    FindLayout,
    find_header,
    without_headers,
)
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout, numbered_layout
from tagfield.etl.files.rows import RawRows, excerpt
from tagfield.etl.files.spreadsheets import unguard_formulas
from tagfield.etl.files.text import LINE_LIMIT, Text

_DELIMITERS = ("\t", "::", ";", "|", ",")
_GAPS = ("NA", "\\N")  # without quotation marks, as R and databases write a missing value
_COMMENT = re.compile(r"(?<![^\r\n])[#%][^\r\n]*")
_UNDIRECTED = re.compile(r"(?i)^% ?sym\b|\bundirected\b")  # KONECT's words, and SNAP's
_SPACED_HEADER = re.compile(r"(?i)\W*(source|from\w*|user\w*)\W+(target|to\w*|friend\w*)\b[^,;]*")
_EDGE_ATTRIBUTES = re.compile(r"[ \t]\{[^\r\n]*\}(?![^\r\n])")  # as networkx writes them
# MovieLens's double colon becomes a character that the parsers can split at.
_STAND_IN = "\x1f"


def read_delimited(text: Text, settings: ImportSettings) -> Iterator[RawRows]:
    quoted = not settings.literal_quotes
    if not settings.no_header:
        yield from read_columns(text, partial(find_layout, settings=settings), quoted=quoted)
        return
    blocks = text.blocks()
    if not (start := next(blocks, None)):
        raise text.source.error("the file is empty; save or fetch it again")
    opening = start[1][: 1 << 18].decode(errors="ignore")
    try:
        delimiter, cells = _first_row(opening, settings)
        layout = numbered_layout(len(cells), settings)
    except HeaderProblem as problem:
        raise text.source.error(str(problem)) from None
    _refuse_header(text, cells, layout)
    parser = _Parser(text, _described(text, layout, opening), delimiter, quoted, False)
    yield from parser.rows(chain([start], blocks))


def read_columns(text: Text, find: FindLayout, *, quoted: bool) -> Iterator[RawRows]:
    """The columns that `find` picks from the header."""
    above: list[str] = []

    def candidates() -> Iterator[tuple[int, list[str], str]]:
        for line in islice(text, LINES_ABOVE_HEADER + 1):
            above.append(line)
            delimiters = sorted(_DELIMITERS, key=line.count, reverse=True)
            for delimiter in [mark for mark in delimiters if mark in line] or [","]:
                yield text.line, _cells(line, delimiter), delimiter
            if _SPACED_HEADER.fullmatch(line):
                yield text.line, _cells(line.lstrip("#% "), " "), " "

    layout, delimiter = find_header(text.source, candidates(), find)
    parser = _Parser(text, _described(text, layout, "".join(above)), delimiter, quoted, True)
    blocks = text.blocks()
    start = list(islice(blocks, 1))
    if start and above[-1].startswith('"'):
        parser.layout = _with_row_names(parser.layout, start[0][1], delimiter)
    yield from parser.rows(chain(start, blocks))


def _with_row_names(layout: Layout, block: bytes, delimiter: str) -> Layout:
    """R's `write.table` numbers the rows, and gives that column no header."""
    row = re.match(rb'"\d+"[^\r\n]*', block)
    if not row or len(_cells(row[0].decode(), delimiter)) != len(layout.headers) + 1:
        return layout
    positions = {field: at + 1 for field, at in layout.positions.items()}
    return replace(layout, headers=["", *layout.headers], positions=positions)


def _cells(line: str, delimiter: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), LINE_LIMIT))
    if delimiter in (" ", "::"):
        return line.split(delimiter.strip() or None)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _first_row(start: str, settings: ImportSettings) -> tuple[str, list[str]]:
    """The delimiter that most often gives the same number of cells, and a row of that many."""
    if settings.format == "contacts":
        start = _EDGE_ATTRIBUTES.sub("", _COMMENT.sub("", start))
    lines = list(islice(filter(str.strip, start.splitlines()), LINES_ABOVE_HEADER)) or [""]
    needed = max((int(at) for at in settings.headers.values() if at.isdecimal()), default=2)
    choices = []
    for delimiter in _DELIMITERS:
        rows = [_cells(line, delimiter) for line in lines]
        ((width, times),) = Counter(map(len, rows)).most_common(1)
        if width >= max(2, needed):
            row = next(row for row in rows if len(row) == width)
            choices.append((times, -_DELIMITERS.index(delimiter), delimiter, row))
    if choices and 2 * max(choices)[0] > len(lines):
        return max(choices)[2:]
    widths = {len(line.split()) for line in lines if '"' not in line}
    if settings.format == "contacts" and not settings.column and len(widths) > 2:
        raise HeaderProblem(
            "the rows differ in length, as in an adjacency list, which import does not read; "
            "write one edge a row, or pass --column user_id=1 --column contact_id=2",
            0,
        )
    return " ", lines[0].split()[:needed]


def _refuse_header(text: Text, cells: list[str], layout: Layout) -> None:
    try:
        find_layout(cells, ImportSettings.of(format=layout.kind))
    except HeaderProblem:
        return
    raise text.source.error("the first row is a header; leave out --no-header")


def _described(text: Text, layout: Layout, comments: str) -> Layout:
    """With what the comments above an edge list say of it."""
    if layout.kind == "contacts" and re.match(r"% ?bip\b", comments):
        raise text.source.error(
            "its edges join two kinds of node, so they are not contacts; "
            "if they join users to groups, pass --format memberships"
        )
    is_undirected = any(map(_UNDIRECTED.search, _COMMENT.findall(comments)))
    return replace(layout, is_undirected=is_undirected)


@dataclass
class _Parser:
    text: Text
    layout: Layout
    delimiter: str
    quoted: bool
    has_header: bool

    def rows(self, blocks: Iterator[tuple[int, bytes]]) -> Iterator[RawRows]:
        yield RawRows(self.layout, self.table([], []))  # a file without rows still has a layout
        is_spaced, has_colons = self.delimiter == " ", self.delimiter == "::"
        if has_colons:
            self.delimiter, self.quoted = _STAND_IN, False
        for first, block in blocks:
            has_comments = is_spaced or (self.layout.kind != "photos" and not self.has_header)
            if has_comments and (b"#" in block or b"%" in block):
                block = _COMMENT.sub("", block.decode()).encode()
            if is_spaced:
                yield RawRows(self.layout, self.parse_spaced(first, block))
                continue
            block = block.replace(b"::", _STAND_IN.encode()) if has_colons else block
            table = self.parse_quickly(first, block)
            yield RawRows(
                self.layout, self.parse_carefully(first, block) if table is None else table
            )

    def parse_spaced(self, first: int, block: bytes) -> pa.Table:
        """Edges may have weights or other values after them. Tags take the rest of the line."""
        lines = pc.utf8_trim_whitespace(pa.array(block.splitlines(), pa.string()))
        numbers = np.flatnonzero(pc.not_equal(lines, ""))
        last = max(self.layout.positions.values())
        has_tags_last = self.layout.positions.get("tags") == last
        rows = pc.ascii_split_whitespace(lines.take(numbers), max_splits=last + (not has_tags_last))
        if (
            short := np.flatnonzero(pc.less(pc.list_value_length(rows), last + (not has_tags_last)))
        ).size:
            raise self.text.source.error(
                self._wrong_width(rows[short[0]].as_py()), first + int(numbers[short[0]])
            )
        padded = pc.list_slice(rows, 0, last + 1, return_fixed_size_list=True)
        columns = [pc.list_element(padded, at).fill_null("") for at in range(last + 1)]
        if self.quoted and b'"' in block:
            columns = [pc.replace_substring_regex(cells, '^"([^"]*)"$', r"\1") for cells in columns]
        return self.table(columns, first + numbers)

    def parse_quickly(self, first: int, content: bytes) -> pa.Table | None:
        """None unless every quote is in its place, and every row is as wide as the header."""
        if self.quoted and b'"' in content and not self._is_well_quoted(content):
            return None
        if not content:
            return None
        names = [str(position) for position in range(len(self.layout.headers))]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.quoted and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=self._gaps,
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        columns = [cells.fill_null("") if cells.null_count else cells for cells in columns]
        lines = np.arange(first, first + len(table))
        if lines[-1] != self.text.line:  # some values hold line breaks
            for column in columns:
                lines[1:] += np.cumsum(pc.count_substring_regex(column, r"\r\n|\r|\n"))[:-1]
        return self.table(columns, lines)

    @property
    def _gaps(self) -> tuple[str, ...]:
        return () if self.layout.is_own_export or not self.quoted else _GAPS

    def _is_well_quoted(self, content: bytes) -> bool:
        end = f"{self.delimiter}\r\n"
        # In most files the marks only open and close values, which is quicker to see.
        text = np.frombuffer(b"\n%b\n" % content, np.uint8)
        marks = np.flatnonzero(text == ord('"'))
        outside = np.append(text[marks[::2] - 1], text[marks[1::2] + 1])
        if len(marks) % 2 == 0 and np.isin(outside, [*f'{end}"'.encode()]).all():
            return True
        field = f'(?:"(?:[^"]|"")*"| *(?:[^ "{end}][^{end}]*)?)'
        whole = pa.array([content], pa.binary())
        return bool(pc.match_substring_regex(whole, rf"\A(?:{field}[{end}])*{field}\z")[0].as_py())

    def parse_carefully(self, first: int, block: bytes) -> pa.Table:
        texts = io.StringIO(block.decode(), newline="").readlines()
        reader = csv.reader(
            chain(texts, self.text.quoted_lines()),  # the last record may run on past the block
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        records, lines = [], []
        while (at := reader.line_num) < len(texts):
            try:
                record = next(reader)
            except csv.Error as error:
                record = self._split_plainly(texts[at])
                is_one_line = reader.line_num == at + 1 and "expected after" in str(error)
                if not (is_one_line and self._fits(record)):
                    raise self.text.source.error(
                        "a quotation mark is left open or out of place; "
                        "mend it, or read such marks as text with --literal-quotes",
                        first + at,
                    ) from None
            if len(record) == len(self.layout.headers) or self._fits(record):
                for gap in self._gaps:
                    if gap in record and f'"{gap}"' not in "".join(texts[at : reader.line_num]):
                        record = ["" if cell == gap else cell for cell in record]
                records.append(record)
                lines.append(first + at)
            elif "".join(record).strip():
                raise self.text.source.error(self._wrong_width(record), first + at)
        return self.table(list(zip(*records, strict=False)), lines)

    def _split_plainly(self, line: str) -> list[str]:
        """For a cell that only starts with a quotation, such as: "new york" sunset."""
        return [re.sub(r'^"([^"]*)"$', r"\1", cell.strip()) for cell in line.split(self.delimiter)]

    def _wrong_width(self, record: list[str]) -> str:
        width = len(self.layout.headers)
        if len(record) < width:
            remedy = f"mend or remove {excerpt(self.delimiter.join(record))}"
        else:
            remedy = f"put quotation marks around the value that holds {self.delimiter!r}"
        return f"the row has {len(record)} field(s) where {width} are expected; {remedy}"

    def _fits(self, record: list[str]) -> bool:
        """Whether the row and the header differ only by empty cells at the end."""
        headers = self.layout.headers
        return not "".join([*record[len(headers) :], *headers[len(record) :]]).strip()

    def table(self, columns: list[Any], lines: Any) -> pa.Table:
        fields = {
            field: unguard_formulas(pa.array(columns[at] if columns else [], pa.string()))
            for field, at in self.layout.positions.items()
        }
        table = pa.table({**fields, "line": pa.array(lines, pa.int64())})
        return without_headers(self.layout, table) if self.has_header else table
