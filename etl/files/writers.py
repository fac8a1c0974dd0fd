"""Writing batches as CSV or Parquet, and a graph as GraphML."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.rows import holds, mend_where
from tagfield.etl.files.spreadsheets import guard_formulas

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(path: Path, batches: Iterator[pa.Table]) -> None:
    """Arrow's own writer quotes every text, which makes files larger and harder to read."""
    first = next(batches)
    with path.open("wb") as file:
        file.write(f"{','.join(first.column_names)}\n".encode())
        for batch in chain([first], batches):
            *cells, last = (_cells(column.combine_chunks()) for column in batch.columns)
            lines = pc.binary_join_element_wise(
                *cells, pc.binary_join_element_wise(last, "\n", ""), ","
            )
            if len(lines):
                file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _cells(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string()).fill_null("")
    if not pa.types.is_string(values.type):
        return texts
    texts = guard_formulas(texts)
    if not holds(texts, b'",;\t\r\n '):
        return texts
    # Some spreadsheets also split at tabs and semicolons, which could start a cell with a formula.
    return mend_where(pc.match_substring_regex(texts, r'[",;\t\r\n]|^ '), texts, _quoted)


def _quoted(texts: pa.Array) -> pa.Array:
    doubled = pc.replace_substring(texts, '"', '""') if holds(texts, b'"') else texts
    return pc.binary_join_element_wise('"', doubled, '"', "")


def write_parquet(path: Path, batches: Iterator[pa.Table]) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
    ):
        for batch in chain([first], batches):
            writer.write_table(batch)


def write_graphml(path: Path, graph: Any) -> None:
    import networkx as nx

    for _, details in graph.nodes(data=True):
        if "name" in details:
            details["name"] = _NOT_IN_XML.sub("", details["name"])
    nx.write_graphml(graph, path, named_key_ids=True)
