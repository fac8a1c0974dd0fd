"""Which reader a file needs, judged by how it starts."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from tagfield.config.files import ImportSettings
from tagfield.core.reporter import Reporter
from tagfield.etl.files.formats import graphs, markup
from tagfield.etl.files.formats.delimited import read_delimited
from tagfield.etl.files.formats.json_files import is_json_lines, read_json, read_json_lines
from tagfield.etl.files.formats.records import read_records
from tagfield.etl.files.formats.tables import read_parquet
from tagfield.etl.files.formats.workbooks import read_workbook
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import Text, detect_encoding, open_text

_OPENING_BYTES = 1 << 14
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_XML_ROOT = re.compile(r"(?s)(?:\s*<(?:\?.*?\?|!--.*?--|![^>\[]*(?:\[.*?\])?)>)*\s*<(?:\w+:)?(\w+)")
# Formats that are not read, by their first bytes or else their suffix.
_UNREAD_STARTS = {
    rb"SQLite format 3": "a database",
    rb"(?s).{257}ustar": "a tar archive",
    rb"%PDF-": "a PDF document",
    rb"RD[AX][23]\n|X\n\0": "R's own data format",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF|MATLAB \d": "an HDF5 or MATLAB file",
    rb"\0\0\x27\x0a": "a shapefile",
    rb"(?s)(Creator .{,200}?)?\s*graph\s*\[": "a GML graph",
    rb"\s*(strict )?(di)?graph\b[^\n,;]*\s*\{": "a Graphviz graph",
}
_UNREAD_SUFFIXES = {
    ".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".sql": "an SQL dump", ".bib": "BibTeX",
    ".arff": "ARFF", ".ttl": "RDF", ".nt": "RDF", ".gml": "GML", ".gdf": "a GDF graph",
    ".docx": "a Word document", ".npz": "a NumPy archive", ".kmz": "KML", ".rtf": "rich text",
}  # fmt: skip


def read_file(source: Source, settings: ImportSettings, reporter: Reporter) -> Iterator[RawRows]:
    with source.open() as stream:
        start = stream.read(_OPENING_BYTES)
    unread = (name for pattern, name in _UNREAD_STARTS.items() if re.match(pattern, start))
    if name := next(unread, _UNREAD_SUFFIXES.get(PurePath(source.name).suffix)):
        raise source.unread_format(name)
    if start.startswith(b"PAR1"):
        yield from read_parquet(source, settings)
    elif start.startswith(_WORKBOOK_STARTS):
        yield from read_workbook(source, start[:4], settings, reporter)
    elif re.match(rb"%%?MatrixMarket", start):
        yield from graphs.read_matrix_market(source)
    else:
        encoding = settings.encoding or detect_encoding(source)
        if not settings.encoding and not encoding.lower().startswith(("ascii", "utf")):
            reporter.note(f"{source.path}: read as {encoding} (--encoding overrides)")
        opening = start.decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
        is_json = re.match(r"\{|\[\s*[\[{\]]|jsonFlickr", opening)
        if is_json or source.name.endswith((".jsonl", ".ndjson", ".json")):
            with open_text(source, encoding) as text:
                read = read_json_lines if is_json_lines(text) else read_json
        else:
            read = None
        with open_text(source, encoding) as text:
            yield from read(text, settings) if read else _read_text(text, opening, settings)


def _read_text(text: Text, opening: str, settings: ImportSettings) -> Iterator[RawRows]:
    source = text.source
    if re.match(r"(?i)((%|/\*)[^\n]*\n\s*)*\*(network|vertices)\b", opening):
        return graphs.edge_rows(source, graphs.pajek_edges(text))
    root = _XML_ROOT.match(opening) if re.match(r"<[?!]|<[\w:]+(\s|>\s*<)", opening) else None
    if re.match(r"(?is)<.*(netscape-bookmark|<a [^>]*(add_date|time_added|tags)=)", opening):
        records = markup.bookmark_records(text)
    elif not root:
        return read_delimited(text, settings)
    elif root[1] == "graphml":
        return graphs.edge_rows(source, graphs.graphml_edges(text))
    elif root[1] == "gexf":
        return graphs.edge_rows(source, graphs.gexf_edges(text, opening))
    elif root[1] in ("rsp", "photos", "photoset", "photo"):
        records = markup.flickr_records(text)
    elif root[1] == "posts":
        records = markup.post_records(text)
    else:
        is_page = root[1].lower() == "html"
        raise source.unread_format("an HTML page" if is_page else f"XML of the kind <{root[1]}>")
    source.unit = "record"
    return read_records(source, enumerate(records, 1), settings)
