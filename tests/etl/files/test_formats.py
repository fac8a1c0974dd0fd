"""Formats other than plain tables, and data handed over from Python."""

import io
import json
import sqlite3
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from exchange import load, photos, rows

from tagfield.api.store import Store
from tagfield.config.files import ImportSettings
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.reporter import SILENT
from tagfield.etl.files import text
from tagfield.etl.files.formats import json_files, records, workbooks
from tagfield.etl.files.formats.choice import read_file
from tagfield.etl.files.sources import Source

RECORDS = [
    {"id": 11, "owner": "ann", "tags": ["new york", "sea"]},
    {"id": 12, "owner": "bob", "tags": []},
]
EXPECTED = [("11", "ann", None, "", ["new york", "sea"]), ("12", "bob", None, "", [])]
REPLY = {"photos": {"page": 1, "photo": RECORDS}, "stat": "ok"}
PAGES = [{"photos": {"photo": [record]}, "stat": "ok"} for record in RECORDS]
DOCUMENTS = {
    "array": json.dumps(RECORDS),
    "reply": json.dumps(REPLY, indent=1),
    "wrapped": json.dumps({"count": 2, "data": RECORDS}),
    "callback": f"jsonFlickrApi({json.dumps(REPLY)})",
    "array of replies": json.dumps(PAGES),
    "a reply a line": "\n".join(map(json.dumps, PAGES)),
    "replies run together": "".join(json.dumps(page, indent=1) for page in PAGES),
    "by id": json.dumps({record["id"]: record for record in RECORDS}),
    "pandas": pd.DataFrame(RECORDS).to_json(),
    "pandas, split": pd.DataFrame(RECORDS).to_json(orient="split"),
    "under any name": json.dumps({"about": {"n": 2}, "images": RECORDS}),
    "mongodb": "\n".join(
        json.dumps({"_id": {"$oid": "5a"}, **record, "id": {"$numberLong": str(record["id"])}})
        for record in RECORDS
    ),
    "xml without its envelope": """<photos><photo id="11" username="ann" tags="new york,sea"/>
        <photo id="12" username="bob" tags=""/></photos>""",
    "xml": """<?xml version="1.0"?><rsp stat="ok"><photoset owner="bob">
        <photo id="11"><owner nsid="ann"/><tags><tag raw="new york">newyork</tag><tag>sea</tag>
        </tags></photo><photo id="12" tags=""/></photoset></rsp>""",
    "stack exchange": """<posts><row Id="11" OwnerUserId="ann" Tags="&lt;new york>&lt;sea>"/>
        <row Id="13" OwnerUserId="bob"/><row Id="12" OwnerUserId="bob" Tags=""/></posts>""",
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_document_gives_the_same_photos(db, name):
    load(db, DOCUMENTS[name], "saved.txt")
    assert photos(db) == EXPECTED


@pytest.fixture
def streaming(monkeypatch):
    monkeypatch.setattr(json_files, "DOCUMENT_LIMIT", 60)
    monkeypatch.setattr(text, "CHUNK", 7)


@pytest.mark.parametrize("name", ["array", "reply", "wrapped", "array of replies"])
def test_a_long_document_is_streamed(db, streaming, name):
    load(db, DOCUMENTS[name], "a.json")
    assert photos(db) == EXPECTED


@pytest.mark.parametrize(
    "content", [json.dumps([{"tags": "x" * 500}]), f"<posts><post tag='{'x' * 500}'/></posts>"]
)
def test_a_record_without_end_is_refused(db, streaming, monkeypatch, content):
    monkeypatch.setattr(text, "LINE_LIMIT", 200)
    with pytest.raises(InputError, match="a record is over the limit"):
        load(db, content, owner="me")


def test_long_records_make_short_batches(db, streaming, monkeypatch):
    monkeypatch.setattr(records, "BYTES_PER_BATCH", 100_000)
    content = json.dumps([{"owner": "ann", "tags": "a", "note": "x" * 100_000}] * 12).encode()
    monkeypatch.setattr(text, "CHUNK", 50_000)
    source = Source("a.json", len(content), lambda: io.BytesIO(content))
    sizes = [len(batch.table) for batch in read_file(source, ImportSettings.of(), SILENT)]
    assert sum(sizes) == 12
    assert max(sizes) <= 4


def test_a_bookmarking_site_has_its_own_separator(db):
    post = {"href": "a", "description": "A", "extended": "", "tags": "c, d"}
    load(db, json.dumps({"user": "ann", "posts": [post]}))
    load(db, '<DL><DT><A HREF="b" TAGS="e f">B</A>', owner="bob", tag_separator="space")
    found = rows(db, "SELECT user_id, title, tags FROM photos ORDER BY 1")
    assert found == [("ann", "A", "c,\td"), ("bob", "B", "e\tf")]


PRIVATE = {
    "visibility": "tags,visibility\nopen,public\nhidden,private\n",
    "csv": "tags,ispublic\nopen,1\nhidden,0\n",
    "pinboard": json.dumps(
        [
            {"href": "a", "tags": "open", "shared": "yes"},
            {"href": "b", "tags": "hidden", "shared": "no"},
        ]
    ),
    "delicious": '<posts><post tag="open"/><post href="b" tag="hidden" shared="no"/></posts>',
    "html": '<DL><DT><A HREF="a" TAGS="open">A</A><DT><A HREF="b" PRIVATE="1" TAGS="hidden">B</A>',
    "getInfo": '{"tags": "open"}\n{"photo": {"tags": "hidden", "visibility": {"ispublic": 0}}}',
}


@pytest.mark.parametrize("name", PRIVATE)
def test_private_entries_are_left_out_and_counted(db, name):
    assert "skipped 1: not public" in str(load(db, PRIVATE[name], owner="me"))
    assert rows(db, "SELECT tags FROM photos") == [("open",)]
    assert load(db, PRIVATE[name], owner="me", include_private=True).tables["photos"].added == 1


def test_a_bookmark_keeps_its_own_description(db):
    page = """<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><p>
        <DT><A HREF="a?x=1&amp;y" TAGS="web dev">Q &amp; A</A><DD>Read it
        <DT><H3>Folder</H3><DD>Of the folder<DL><DT><A HREF="b">B</A></DL></DL>"""
    load(db, page, owner="me")
    assert rows(db, "SELECT item_id, title, description, tags FROM photos ORDER BY 1") == [
        ("a?x=1&y", "Q & A", "Read it", "web dev"),
        ("b", "B", None, ""),
    ]


def contacts(db):
    return " ".join(sorted(user + contact for user, contact in rows(db, CONTACTS)))


CONTACTS = "SELECT user_id, contact_id FROM contacts"
MIXED = "ab bc cb"
BARE = {"format": "contacts", "no_header": True}
GRAPHS = {
    "graphml": (
        """<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">
        <node id="a"/><edge source="a" target="b"/><edge source="b" target="c" directed="false"/>
        </graph></graphml>""",
        {},
        MIXED,
    ),
    "gexf": (
        """<?xml version="1.0"?><!-- drawn --><gexf version="1.3"><graph><edges>
        <edge source="a" target="b" type="directed"/><edge source="b" target="c"/>
        </edges></graph></gexf>""",
        {},
        MIXED,
    ),
    "networkx's gexf": ("\n".join(nx.generate_gexf(nx.DiGraph(["ab"]))), {}, "ab"),
    "pajek": (
        '% x\n*Vertices 3\n1 "a" 0.1 0.2\n2 b\n3 "c"\n*Arcs\n1 2 1\n\n*Edges\n2 3\n',
        {},
        MIXED,
    ),
    "pajek lists": (
        "*Vertices 3\r\n*Arcslist\r\n1 2 3\r\n*Edgeslist\r\n2 3\r\n",
        {},
        "12 13 23 32",
    ),
    "pajek matrix": ("*vertices 2\n1 a\n2 a\n*matrix\n0 1\n0 0\n", {}, "12"),
    "matrix": ("%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 0.5\n2 3 0\n", {}, "12"),
    "gephi": ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", {}, MIXED),
    "snap": ("# Undirected graph\n# FromNodeId\tToNodeId\n1\t2\n", {}, "12 21"),
    "snap without its header": ("# A, B\n# FromNodeId\tToNodeId\n1\t2\n#\n2\t3", BARE, "12 23"),
    "old line ends": ("# A\r# Undirected graph\r1 2\r", BARE, "12 21"),
    "konect": ("% sym unweighted\n% 1 2 2\n1  2 1 1234 \n", BARE, "12 21"),
    "attributes": (
        "a b {}\n b c {'weight': 1, 'x': 2}\n",
        BARE | {"undirected": True},
        "ab ba bc cb",
    ),
    "several attributes": ("a b {'weight': 1, 'x': 2}\n", BARE, "ab"),
    "numbered ends": ("node_1,node_2\na,b\n", {}, "ab"),
    "spaced header": ('"from" "to"\n"a" "b"\n', {}, "ab"),
    "reply": ('{"contacts": {"contact": [{"nsid": "b", "friend": 0}]}}', {"owner": "a"}, "ab"),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_become_contacts(db, name):
    content, settings, expected = GRAPHS[name]
    load(db, content, "graph", **settings)
    assert contacts(db) == expected


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("% bip unweighted\n1 1\n", BARE, "two kinds of node"),
        ("*Vertices 5 2\n*Edges\n1 3\n", {}, "two kinds of vertex"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", {}, "no graph"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 9999999999\n", {}, "the limit"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", {}, "Matrix Market"),
        ("<graphml><graph><edge source='a' target='b'/>", {}, "not well-formed"),
        ("1 2\n3\n", BARE, "line 2: the row has 1 field"),
        ("1 2 3 4\n2 3\n3 1 4\n", BARE, "adjacency list"),
        ("1,2\n", {"format": "contacts"}, "pass --no-header"),
        ("user_id,contact_id\n1,2\n", BARE, "leave out --no-header"),
        ("1,2\n", {"no_header": True}, "--format contacts"),
        ('{"stat": "fail", "message": "Invalid API Key"}', {}, "Invalid API Key"),
        ("[1, 2]", {"format": "photos"}, "not an object"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(db, content, settings, message):
    with pytest.raises(InputError, match=message):
        load(db, content, "a.json" if content.startswith("[") else "a.txt", **settings)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.txt", b"%PDF-1.7\n", "a PDF"),
        ("a.rds", b"X\n\0\0\0\3", "R's own"),
        ("a.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256)), "a binary file"),
        ("a.txt", 'Creator "x"\ngraph\n[\n node [ id 1 ]\n]', "a GML graph"),
        ("a.txt", "digraph G {\n a -> b\n}", "a Graphviz graph"),
        ("a.yaml", "- id: 1\n  tags: [a]\n", "YAML"),
        ("a.kml", '<?xml version="1.0"?>\n<kml></kml>', "XML of the kind <kml>"),
        ("a.csv", "<!DOCTYPE html>\n<html><body>Not found", "an HTML page"),
        ("a.json", '{"nodes": [], "links": []}', "a node-link graph"),
    ],
)
def test_a_format_that_is_not_read_is_named(db, name, content, kind):
    with pytest.raises(InputError, match=f"this is {kind}.* does not read") as refusal:
        load(db, content, name)
    assert "--column" not in str(refusal.value)


def workbook(path, **sheets):
    """An OpenDocument workbook, which is the simplest kind to write by hand."""

    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        attribute = "string-value" if kind == "string" else "value"
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    def table(name, cells):
        lines = (f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in cells)
        return f'<table:table table:name="{name}">{"".join(lines)}</table:table>'

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<x>{''.join(map(table, sheets, sheets.values(), strict=True))}</x>"
        )
    return path


def test_every_sheet_that_holds_a_table_is_read(db, tmp_path, monkeypatch):
    path = workbook(
        tmp_path / "a.ods",
        Notes=[["Collected in May"]],
        One=[["My photos"], ["id", "owner", "tags"], [11, "ann", "new york, sea"]],
        Two=[["owner", "tags", "id"], ["bob", "a b", 12]],
        Contacts=[["user", "friend"], ["a", "b"]],
    )
    Store(db).import_files(path)
    assert photos(db) == [EXPECTED[0], ("12", "bob", None, "", ["a", "b"])]
    assert contacts(db) == "ab"
    monkeypatch.setattr(workbooks, "WORKBOOK_LIMIT", 100)
    with pytest.raises(InputError, match="which is the limit; save it as CSV"):
        Store(db).import_files(path)


def test_an_id_that_a_workbook_has_rounded_is_refused(db, tmp_path):
    path = workbook(tmp_path / "a.ods", One=[["id", "owner", "tags"], [10**18 + 1, "ann", "a"]])
    with pytest.raises(InputError, match=r"row 2: .* rounded by a spreadsheet"):
        Store(db).import_files(path)


def from_a_cursor():
    connection = sqlite3.connect(":memory:")
    for (record,) in connection.execute("SELECT value FROM json_each(?)", [json.dumps(RECORDS)]):
        yield json.loads(record)
    connection.close()


NESTED = [record | {"owner": {"nsid": record["owner"]}} for record in RECORDS]
OBJECTS = {
    "frame": lambda: pd.DataFrame(RECORDS),
    "indexed frame": lambda: pd.DataFrame(RECORDS).set_index("id"),
    "frame of texts": lambda: pd.DataFrame(
        {
            "id": [11.0, 12.0],
            "owner": pd.Categorical(["ann", "bob"]),
            "tags": ["new york, sea", None],
        }
    ),
    "frame of arrays": lambda: pd.DataFrame(RECORDS).assign(
        tags=[np.array(["new york", "sea"]), np.nan], date=pd.NaT, title=pd.NA
    ),
    "arrow": lambda: pa.Table.from_pylist(RECORDS),
    "nested arrow": lambda: pa.Table.from_pylist(NESTED),
    "dicts": lambda: NESTED,
    "reply": lambda: REPLY,
    "cursor": from_a_cursor,
}


@pytest.mark.parametrize("name", OBJECTS)
def test_python_objects_give_the_same_photos(db, name):
    assert Store(db).import_data(OBJECTS[name]()).tables["photos"].added == 2
    assert photos(db) == EXPECTED


def test_graphs_and_tables_go_in_together_or_not_at_all(db):
    store, graphs = Store(db), (nx.DiGraph(["ab"]), nx.MultiGraph(["bc", "bc"]))
    with pytest.raises(InputError, match=r"<list>, row 2: 'soon' is not a date"):
        store.import_data(*graphs, [RECORDS[0], RECORDS[1] | {"date": "soon"}])
    with pytest.raises(SettingsError, match="import_files"):
        store.import_data("photos.csv")
    assert contacts(db) == ""
    store.import_data(*graphs, RECORDS)
    assert (contacts(db), photos(db)) == (MIXED, EXPECTED)
