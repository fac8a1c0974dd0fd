"""However a table was saved, it gives the same store, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import threading
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exchange import load, photos
from hypothesis import given, settings
from hypothesis import strategies as st

from tagfield.api.store import Store
from tagfield.config.files import ImportSettings
from tagfield.core.errors import InputError
from tagfield.etl.files import sources, text
from tagfield.etl.files.formats import delimited

HEADER = ["photo_id", "user_id", "uploaded", "title", "tags"]
ROWS = [
    ["007", "null", "1268524800", 'Café, "à"\nParis', "new york, 2010"],
    ["7", "u2", "", "", "nan, été"],
]
EXPECTED = [
    ("007", "null", 1268524800, 'Café, "à"\nParis', ["new york", "2010"]),
    ("7", "u2", None, "", ["nan", "été"]),
]


def saved(header=HEADER, rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return file.getvalue()


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/photos.csv", content)
        archive.writestr("__MACOSX/data/._photos.csv", b"\0\1")
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


CLEAN = saved()
COLUMNS = {
    "photo_id": ["007", "7"],
    "user_id": pa.array(["null", "u2"]).dictionary_encode(),
    "uploaded": [datetime(2010, 3, 14, tzinfo=UTC), None],
    "title": [ROWS[0][3], None],
    "tags": [["new york", None, "2010"], ["nan", "été"]],
}
FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": saved(delimiter=";"),
    "tabs.tsv": saved(delimiter="\t"),
    "bars.txt": saved(delimiter="|"),
    "quote-all.csv": saved(quoting=csv.QUOTE_ALL),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode-text.txt": saved(delimiter="\t").encode("utf-16"),
    "header-words.csv": saved([" Photo ID", "OWNER ", "Date Uploaded", "Title", "Tags"]),
    "title-above.csv": f"sep=,\nMy photos, with tags\n\n{CLEAN}",
    "empty-rows.csv": CLEAN.replace("\n7,", "\n\n  \n,,,,\n7,") + ",,\n\n",
    "spaced.csv": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "joined-files.csv": saved(rows=ROWS[:1]) + saved(rows=ROWS[1:]),
    "unended.csv": CLEAN.rstrip(),
    "more-columns.csv": saved(["x", *HEADER, ""], [["1", *row, ""] for row in ROWS]),
    "a.csv.gz": gzip.compress(CLEAN.encode("cp1252")),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "a.zip": zipped(CLEAN),
    "uniform.jsonl": json_lines(*(dict(zip(HEADER, row, strict=True)) for row in ROWS)),
    "varied.txt": json_lines(
        {"photo_id": 7.0, "user_id": "u2", "tags": "nan; été"},
        dict(
            zip(HEADER, [*ROWS[0][:2], 1268524800000, ROWS[0][3], ["new york", 2010]], strict=True)
        ),
    ),
    "a.parquet": parquet(**COLUMNS),
    "a.parquet.gz": gzip.compress(parquet(**COLUMNS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_photos(db, name):
    load(db, FORMS[name], name)
    assert photos(db) == EXPECTED


def test_a_pipe_can_be_imported(db, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(CLEAN,), daemon=True).start()
    Store(db).import_files(pipe)
    assert photos(db) == EXPECTED


def test_the_encoding_is_judged_by_accents_late_in_the_file(db):
    filler = "".join(f"{n},u,{'x' * 200}\n" for n in range(3000))
    load(db, f"photo_id,user_id,tags\n{filler}z,u,münchen\n".encode("cp1252"))
    assert photos(db)[-1][4] == ["münchen"]


@pytest.mark.parametrize(
    ("tag", "encoding"),
    [("é", "cp1252"), ("à", "cp1252"), ("москва", "cp1251"), ("さくら", "cp932")],
)
def test_one_word_shows_the_code_page(db, tag, encoding):
    load(db, f"id,owner,tags\n1,u1,{tag}\n".encode(encoding))
    assert photos(db)[0][4] == [tag]


def test_columns_are_mapped_and_raw_tags_preferred(db):
    load(db, "id,who,tags,words\n1,ann,x,a b\n", column={"user_id": "Who", "tags": "words"})
    load(db, "photo_id,user_id,tags,raw_tags\n2,ann,bw,B&W\n3,ann,a b,\n")
    assert [photo[4] for photo in photos(db)] == [["a", "b"], ["B&W"], ["a", "b"]]


@pytest.mark.parametrize(("header", "copies"), [("tag", 1), ("tags", 10)])
def test_one_tag_a_row_keeps_a_tag_of_two_words(db, header, copies):
    rows = [[n, "u", tag] for tag in ("new york", "sea", "sky") for n in range(copies)]
    load(db, saved(["id", "owner", header], rows))
    assert [photo[4] for photo in photos(db)] == [["new york", "sea", "sky"]] * copies


def test_only_a_whole_column_of_floats_loses_its_points(db):
    load(db, "id,owner,tags\n1.0,7.0,a\n1,12.0,b\n")
    assert [photo[:2] for photo in photos(db)] == [("1", "12"), ("1.0", "7")]


def test_a_cell_may_start_with_a_quotation(db):
    load(db, 'id\towner\ttitle\ttags\n1\t"u"\t"Hi" there\t"new york" sea\n2\tu\t5" nail\ta b\n')
    assert photos(db) == [
        ("1", "u", None, '"Hi" there', ["new york", "sea"]),
        ("2", "u", None, '5" nail', ["a", "b"]),
    ]


START = 'photo_id,user_id,uploaded,tags\n1,u,,"a\nb"\n\n'  # the next line is line 5
FAULTS = {
    "open quote": (START + '2,u,,"sea\n3,u,,sky\n', "line 5: a quotation mark is left open"),
    "short row": (START + "2,u\n", "line 5: the row has 2 field"),
    "long row": (START + "2,u,,a,b\n", "line 5: .* put quotation marks"),
    "control": (START + "2,u\x1b,,a\n", "line 5: user_id .* control character"),
    "rounded id": (START + "5.12346E+13,u,,a\n", "line 5: .* rounded by a spreadsheet"),
    "bad date": (START + "2,u,soon,a\n", "line 5: 'soon' is not a date"),
    "day or month": (START + "2,u,01/02/2010,a\n", "line 5: .*--date-format day-first"),
    "serial date": (START + "2,u,40251,a\n", "line 5: .*--date-format spreadsheet"),
    "two owners": (START + "1,v,,a\n", "line 5: .*'u' at line 2.*--id-prefix"),
    "doubtful commas": ("owner,tags\n" + "u,a b\n" * 9 + 'u,"a,b"\n', "line 11: .*--tag-separator"),
    "mixed marks": ('owner,tags\nu,a;b\nu,"c, d"\n', "line 3: .*--tag-separator comma"),
    "endless tags": (START + "2,u,," + "a " * 10_001, "line 5: .*10,001 tags"),
    "database": (b"SQLite format 3\0", "this is a database"),
    "no tags column": ("Photos\nid,owner,words\n", "line 2: .*--column tags=HEADER"),
    "twin columns": ("owner,tags,Tags\n", "line 1: two columns"),
    "empty": ("", "the file is empty"),
    "workbook": (zipped("x"), "save it as CSV"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "pack it again"),
    "cut parquet": (parquet(**COLUMNS)[:-20], "cannot read it as Parquet"),
    "nested parquet": (parquet(owner=[{"a": 1}], tags=["a"]), "row 1: .* is not text"),
    "bad json": ('{"owner": "u", "tags": "a"}\n\n{"owner": \n', "line 3: not a whole JSON"),
    "nested json": ('{"owner": {"a": 1}, "tags": "a"}\n', "record 1: .* is not text"),
    "endless line": ("owner,tags\nu,a\nu," + "x" * (text.LINE_LIMIT + 1), "line 3: .* limit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_file_and_line(db, fault):
    content, message = FAULTS[fault]
    with pytest.raises(InputError, match=rf"photos\.csv.*{message}"):
        load(db, content)
    assert photos(db) == []


def test_text_that_is_not_in_its_encoding_is_refused(db):
    with pytest.raises(InputError, match="line 3: the text is not valid utf-8"):
        load(db, "owner,tags\nu,été\n".encode() + b"u,\xe9\n", encoding="utf-8")


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("a.zip", zipped)])
def test_a_file_that_unpacks_without_end_is_refused(db, monkeypatch, name, pack):
    monkeypatch.setattr(sources, "UNPACKED_ALLOWANCE", 1000)
    with pytest.raises(InputError, match="over 500 times its size"):
        load(db, pack(b"owner,tags\n" + b"\n" * 2_000_000), name)


CELLS = st.text(' ,"\r\naé', max_size=5)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=12), st.integers(1, 40), st.booleans())
def test_both_parsers_agree_with_the_csv_module_at_any_block_size(rows, block, careful):
    content, lines = "owner,tags\n", []
    for row in rows:
        lines.append(len(io.StringIO(content, newline="").readlines()) + 1)
        content += saved(row, [], quoting=csv.QUOTE_ALL)
    source = sources.Source("a.csv", 0, lambda: io.BytesIO(content.encode()))
    with pytest.MonkeyPatch.context() as patch, text.open_text(source, "utf-8") as opened:
        patch.setattr(text, "BLOCK", block)
        if careful:
            patch.setattr(delimited._Parser, "parse_quickly", lambda *_: None)
        batches = [rows.table for rows in delimited.read_delimited(opened, ImportSettings())]
    read = [tuple(row.values()) for row in pa.concat_tables(batches).to_pylist()]
    assert read == [(*row, line) for row, line in zip(rows, lines, strict=True)]


@settings(max_examples=400)
@given(st.text('""",,\n a', max_size=12))
def test_the_quick_parser_takes_only_what_the_csv_module_reads_alike(content):
    parser = delimited._Parser(None, None, ",", True, True)
    if parser._is_well_quoted(content.encode()):
        lines = io.StringIO(content, newline="").readlines()
        strict = list(csv.reader(lines, strict=True, skipinitialspace=True))
        lenient = list(csv.reader(lines))
        assert strict == lenient or " " in content
        assert [*map(len, strict)] == [*map(len, lenient)]


def test_text_lines_undoes_compression_and_encoding(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress("été\r\n\r\nb".encode("utf-16")))
    assert list(text.text_lines(path)) == ["été\n", "\n", "b"]


def test_an_ascii_file_has_no_encoding_to_report(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,owner,tags\n1,ann,a b\n")
    assert "read as" not in cli("import", tmp_path / "s.db", tmp_path / "a.csv").stderr
