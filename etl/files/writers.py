"""Writing batches as CSV or Parquet, and a graph as GraphML."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
lazy import networkx as nx
lazy import pyarrow.parquet as pq

from tagfield.core.compiled import in_threads
from tagfield.etl.files.rows import holds, mend_where
from tagfield.etl.files.spreadsheets import guard_formulas

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(path: Path, batches: Iterator[pa.Table]) -> None:
    """Arrow's own writer quotes every text, which makes files larger and harder to read."""
    first = next(batches)
    with path.open("wb") as file:
        file.write(f"{','.join(first.column_names)}\n".encode())
        file.writelines(in_threads(_lines, filter(len, chain([first], batches))))


def _lines(batch: pa.Table) -> pa.Buffer:
    columns, ending = batch.columns, "\n"
    while len(columns) > 1 and columns[-1].null_count == len(batch):
        columns, ending = columns[:-1], f",{ending}"
    *cells, last = (_cells(column.combine_chunks()) for column in columns)
    lines = pc.binary_join_element_wise(*cells, pc.binary_join_element_wise(last, ending, ""), ",")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _cells(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string()).fill_null("")
    if not pa.types.is_string(values.type):
        return texts
    texts = guard_formulas(texts)
    needs_quotes = pc.starts_with(texts, " ")
    # Some spreadsheets also split at tabs and semicolons, which could start a cell with a formula.
    if holds(texts, b'",;\t\r\n'):
        needs_quotes = pc.or_(needs_quotes, pc.match_substring_regex(texts, r'[",;\t\r\n]'))
    return mend_where(needs_quotes, texts, _quoted)


def _quoted(texts: pa.Array) -> pa.Array:
    doubled = pc.replace_substring(texts, '"', '""') if holds(texts, b'"') else texts
    return pc.binary_join_element_wise('"', doubled, '"', "")


def write_parquet(path: Path, batches: Iterator[pa.Table]) -> None:
    first = next(batches)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
    ):
        for batch in chain([first], batches):
            writer.write_table(batch)


def write_graphml(path: Path, graph: nx.Graph) -> None:
    """XML cannot hold some characters. Names lose them, and ids spell them out, as \\ufffe."""
    for _, details in graph.nodes(data=True):
        if "name" in details:
            details["name"] = _NOT_IN_XML.sub("", details["name"])
    for node in list(filter(_NOT_IN_XML.search, graph)):
        spelled = _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", node)
        while spelled in graph:
            spelled += "_"
        nx.relabel_nodes(graph, {node: spelled}, copy=False)
    nx.write_graphml(graph, path, named_key_ids=True)
