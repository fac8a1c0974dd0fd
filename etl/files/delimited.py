"""CSV and TSV.

Arrow parses the blocks that are beyond doubt. Python's `csv` takes any other: it is slower, but
it notices a quote left open, and knows the line.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tagfield.config.files import ImportSettings
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout
from tagfield.etl.files.rows import RawRows, excerpt
from tagfield.etl.files.spreadsheets import unguard_formulas
from tagfield.etl.files.text import LINE_LIMIT, Text

LINES_ABOVE_HEADER = 50
_DELIMITERS = ",\t;|"

FindLayout = Callable[[list[str]], Layout]


def read_delimited(text: Text, settings: ImportSettings) -> Iterator[RawRows]:
    find = partial(find_layout, settings=settings)
    return read_columns(text, find, quoted=not settings.literal_quotes)


def read_columns(text: Text, find: FindLayout, *, quoted: bool) -> Iterator[RawRows]:
    """The columns that `find` picks from the header."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE_LIMIT))
    layout, delimiter = _find_header(text, find)
    parser = _Parser(text, layout, delimiter, quoted)
    yield RawRows(layout, parser.table([], []))  # a file without rows still has a layout
    for first, block in text.blocks():
        yield RawRows(layout, parser.parse(first, block))


def _find_header(text: Text, find: FindLayout) -> tuple[Layout, str]:
    """The first line that names a table's columns. A title may stand above it."""
    problems = []
    for line in islice(text, LINES_ABOVE_HEADER + 1):
        if not line.strip():
            continue
        try:
            delimiter = csv.Sniffer().sniff(line[:2000].strip("\r\n"), _DELIMITERS).delimiter
        except csv.Error:
            delimiter = ","
        headers = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        try:
            return find(headers), delimiter
        except HeaderProblem as problem:
            problems.append((problem.matched, len(headers), -text.line, str(problem)))
    if not problems:
        raise text.source.error("the file is empty; save or fetch it again")
    *_, line_above, cause = max(problems)
    raise text.source.error(cause, -line_above)


@dataclass
class _Parser:
    text: Text
    layout: Layout
    delimiter: str
    quoted: bool

    def parse(self, first: int, block: str) -> pa.Table:
        table = self.parse_quickly(first, block)
        return self.parse_carefully(first, block) if table is None else table

    def parse_quickly(self, first: int, block: str) -> pa.Table | None:
        """None unless every quote is in its place, and every row is as wide as the header."""
        content = block.encode()
        if self.quoted and b'"' in content and not self._is_well_quoted(content):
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
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            return None
        lines = np.arange(first, first + len(table))
        if lines[-1] != self.text.line:  # some values hold line breaks
            for column in table.columns:
                lines[1:] += np.cumsum(pc.count_substring_regex(column, r"\r\n|\r|\n"))[:-1]
        return self.table([column.combine_chunks() for column in table.columns], lines)

    def _is_well_quoted(self, content: bytes) -> bool:
        end = f"{self.delimiter}\r\n"
        field = f'(?:"(?:[^"]|"")*"| *(?:[^ "{end}][^{end}]*)?)'
        whole = pa.array([content], pa.binary())
        return bool(pc.match_substring_regex(whole, rf"\A(?:{field}[{end}])*{field}\z")[0].as_py())

    def parse_carefully(self, first: int, block: str) -> pa.Table:
        texts = io.StringIO(block, newline="").readlines()
        reader = csv.reader(
            chain(texts, self.text),  # the last record may run on past the block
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
        return f"the row has {len(record)} field(s) and the header has {width}; {remedy}"

    def _fits(self, record: list[str]) -> bool:
        """Whether the row and the header differ only by empty cells at the end."""
        headers = self.layout.headers
        return not "".join([*record[len(headers) :], *headers[len(record) :]]).strip()

    def table(self, columns: list[Any], lines: Any) -> pa.Table:
        """The layout's fields, without repeats of the header, which joined files have."""
        fields, is_header = {}, pa.repeat(True, len(lines))
        for field, position in self.layout.positions.items():
            values = pa.array(columns[position] if columns else [], pa.string())
            is_header = pc.and_(is_header, pc.equal(values, self.layout.headers[position]))
            fields[field] = unguard_formulas(values)
        table = pa.table({**fields, "line": pa.array(lines, pa.int64())})
        return table.filter(pc.invert(is_header)) if is_header.true_count else table
