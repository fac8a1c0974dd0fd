"""Finding the header among the first rows of a text file or a sheet."""

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.layouts import HeaderProblem, Layout
from tagfield.etl.files.sources import Source

LINES_ABOVE_HEADER = 50

type FindLayout = Callable[[list[str]], Layout]


def find_header(
    source: Source, rows: Iterable[tuple[int, list[str], str]], find: FindLayout
) -> tuple[Layout, str]:
    """The first row that names a table's columns, and its delimiter. A title may stand above it.

    Args:
        rows: A line's number, its cells, and the delimiter that gave them.
    """
    problems = []
    for line, cells, delimiter in rows:
        try:
            if "".join(cells).strip():
                return find(cells), delimiter
        except HeaderProblem as problem:
            problems.append((problem.matched, len(cells), -line, str(problem)))
    if not problems:
        raise source.error("the file is empty; save or fetch it again")
    matched, _, line, cause = max(problems)
    raise source.error(cause if matched else f"{cause}; without a header, pass --no-header", -line)


def without_headers(layout: Layout, table: pa.Table) -> pa.Table:
    """Without repeats of the header, which joined files have."""
    is_header = pa.repeat(True, len(table))
    for field, header in layout.columns.items():
        is_header = pc.and_(is_header, pc.equal(table[field], header)).fill_null(False)
        if not pc.any(is_header).as_py():
            return table
    return table.filter(pc.invert(is_header))
