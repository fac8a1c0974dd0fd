"""Contacts from graph files: Matrix Market, GraphML, GEXF and Pajek."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa
lazy import networkx as nx
lazy import scipy.io
lazy import scipy.sparse

from tagfield.etl.files.formats.markup import xml_elements
from tagfield.etl.files.formats.records import RECORDS_PER_BATCH, text_column
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import Text

type Edge = tuple[Any, Any, bool]  # its two ends, and whether it is directed

# These two formats are held in memory whole.
MATRIX_LIMIT = 30_000_000  # entries
PAJEK_LIMIT = 16 << 20  # bytes

_EDGES_PER_BATCH = 200_000
_LAYOUT = Layout.of("contacts", "user_id", "contact_id", "direction")


def edge_rows(source: Source, edges: Iterable[Edge]) -> Iterator[RawRows]:
    source.unit = "edge"
    for batch in batched(enumerate(edges, 1), RECORDS_PER_BATCH, strict=False):
        lines = [number for number, _ in batch]
        users, contacts, is_directed = zip(*(edge for _, edge in batch), strict=True)
        columns = {
            "user_id": text_column(source, lines, users, "user_id"),
            "contact_id": text_column(source, lines, contacts, "contact_id"),
            "direction": np.where(is_directed, "directed", "undirected"),
        }
        yield RawRows(_LAYOUT, pa.table({**columns, "line": lines}))


def graphml_edges(text: Text) -> Iterator[Edge]:
    for edge, graph in xml_elements(text, "edge"):
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        yield edge.get("source"), edge.get("target"), edge.get("directed", default) in ("true", "1")


def gexf_edges(text: Text, opening: str) -> Iterator[Edge]:
    """`opening` is the start of the text, which says what edges are by default."""
    is_directed = re.search(r"""defaultedgetype\s*=\s*["']directed""", opening)
    for edge, _ in xml_elements(text, "edge"):
        kind = edge.get("type", "directed" if is_directed else "undirected")
        yield edge.get("source"), edge.get("target"), kind == "directed"


def pajek_edges(text: Text) -> Iterator[Edge]:
    """networkx reads one section at a time, since it takes all of a file's edges for one kind."""
    source, content = text.source, text.read(PAJEK_LIMIT)
    if text.has_more():
        raise source.error(f"it is over the limit of {PAJEK_LIMIT:,} bytes; save an edge list")
    lines = (line.strip() for line in content.splitlines())
    _, *sections = re.split(r"(?m)^\*", "\n".join(filter(re.compile("[^%]").match, lines)))
    labels: dict[str, str] = {}
    try:
        for heading, *rows in (section.splitlines() or [""] for section in sections):
            kind, *sizes = heading.lower().split() or [""]
            if kind == "vertices":
                if len(sizes) > 1:
                    raise ValueError("it joins two kinds of vertex, so its edges are not contacts")
                labelled = [row for row in rows if not row.isdecimal()]
                graph = nx.parse_pajek([f"*vertices {len(labelled)}", *labelled])
                if len(graph) < len(labelled):
                    graph = nx.Graph()  # labels that repeat are no ids, so the numbers serve
                labels = {number: label for label, number in graph.nodes(data="id")}
            elif kind in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
                for start, end in _pajek_section(kind, rows):
                    yield labels.get(start, start), labels.get(end, end), "edges" not in kind
    except ValueError as error:
        raise source.error(f"cannot read it as Pajek ({error}); mend it") from None


def _pajek_section(kind: str, rows: list[str]) -> Iterable[tuple[str, str]]:
    if kind == "matrix":
        return [(str(i + 1), str(j + 1)) for i, j in np.argwhere(np.loadtxt(rows, ndmin=2))]
    parse: Any = nx.parse_adjlist if kind.endswith("list") else nx.parse_edgelist
    options = {} if kind.endswith("list") else {"data": False}
    edges: Iterable[tuple[str, str]] = parse(rows, create_using=nx.DiGraph, **options).edges
    return edges


def read_matrix_market(source: Source) -> Iterator[RawRows]:
    """Users are known by their row's number. scipy gives a symmetric matrix both its halves."""
    source.unit = "edge"
    try:
        with source.open() as stream:
            height, width, entries, *_ = scipy.io.mminfo(stream)
        if height != width:
            raise ValueError(f"it has {height:,} rows and {width:,} columns, so it is no graph")
        if entries > MATRIX_LIMIT:
            raise ValueError(f"it is over the limit of {MATRIX_LIMIT:,} entries")
        with source.open() as stream:
            matrix = scipy.sparse.coo_array(scipy.io.mmread(stream, spmatrix=False))
    except (ValueError, OverflowError) as error:
        cause = f"cannot read it as Matrix Market ({error}); mend it, or save an edge list"
        raise source.error(cause) from None
    for start in range(0, matrix.nnz, _EDGES_PER_BATCH):
        entries = start + np.flatnonzero(matrix.data[start : start + _EDGES_PER_BATCH])
        columns = {"user_id": matrix.row[entries] + 1, "contact_id": matrix.col[entries] + 1}
        yield RawRows(Layout.of("contacts", *columns), pa.table({**columns, "line": entries + 1}))
