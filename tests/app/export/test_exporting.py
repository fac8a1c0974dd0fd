"""Exports, and the same tables as DataFrames, a graph and views."""

import csv
import json
import re

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exchange import rows
from hypothesis import given
from hypothesis import strategies as st
from stores import fill

import tagfield
from tagfield.api.store import Store
from tagfield.config.export import ExportSettings
from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.fields import OPTIONAL_FIELDS, PHOTO_FIELDS
from tagfield.core.reporter import SILENT
from tagfield.db import bulk, tables
from tagfield.db.crawl.state import remember
from tagfield.etl.index.snapshot import read_corpus, with_contacts_at
from tagfield.etl.pseudonyms import Pseudonyms
from tagfield.etl.tables import presented
from tagfield.export.exporting import exporting

COLLECTED = ("photos", "contacts", "users", "groups", "memberships", "pools")
TITLES = ["=1+1", "'=quoted", " +x ", 'a,"b"\r\nc\0', "\tx", "'tis"]


@pytest.fixture
def store(db):
    photos = [(f"photo{n}", "alice", 40_000 + n, f"sea sky Sun t{n} u{n}") for n in range(6)]
    photos += [("-7", "@bob", None, "B&W geo:lat=1 bw"), ("007", "@bob", 40_010, "")]
    contacts = [("alice", "@bob"), ("@bob", "alice"), ("@bob", "carol")]
    pools = [("club", "photo1", 90_000), ("club", "photo2", 99_000), ("club", "absent", None)]
    fill(db, photos, contacts, [("alice", "club")], pools)
    for n, title in enumerate(TITLES):
        db.execute("UPDATE photos SET title = ? WHERE photo_id = ?", (title, f"photo{n}"))
    db.execute("UPDATE photos SET source = 'pool', tags = 'New York, NY' WHERE photo_id = '007'")
    db.execute("UPDATE users SET hop = 0, name = 'Real' || char(1) WHERE user_id = 'alice'")
    db.execute("UPDATE users SET contacts_state = 'not fetched', gone = 1 WHERE user_id = 'carol'")
    db.execute("UPDATE groups SET name = 'Real club', members = 5, pool_state = 'capped'")
    db.execute(
        """UPDATE photos SET item_id = 'https://Real/' || id, taken = -86399 * id, accuracy = 16,
        latitude = -44.123456789012344 + id / 7.0, longitude = 1e-7 * -id, license = id % 2 * 4,
        views = 0, description = '=Real' || char(10) || '"<b>" &amp;', url = 'https://Real/a.jpg',
        media = 'photo' WHERE id <= 3"""
    )
    return Store(db)


@pytest.fixture
def built(store):
    store.build(only=["cooccurrence", "influence", "split"])
    return store


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_import_of_an_export_restores_everything(built, tmp_path, format):
    files = built.export(tmp_path / "first", format=format)
    with tagfield.open(tmp_path / "copy.db", create=True) as copy:
        copy.import_files(*files)
        copy.export(tmp_path / "second", format=format)
        columns = ", ".join(["photo_id", "user_id", "source", *PHOTO_FIELDS])
        sql = f"SELECT {columns} FROM photos ORDER BY 1"
        assert rows(copy.db, sql) == rows(built.db, sql)
    for name in (f"{table}.{format}" for table in COLLECTED):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()


def test_csv_has_clean_tags_and_no_formulas(cli, built, tmp_path):
    cli("export", built.db.path, tmp_path / "out")
    photos = {row["photo_id"]: row for row in read_csv(tmp_path / "out/photos.csv")}
    assert (photos["'-7"]["tags"], photos["'-7"]["raw_tags"]) == ("bw", "B&W\tgeo:lat=1\tbw")
    files = (tmp_path / "out").glob("*.csv")
    cells = [cell for file in files for row in read_csv(file) for cell in row.values()]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-\D)|\t", cell)]
    numbers = [photos["photo0"][name] for name in ("taken", "latitude", "longitude", "views")]
    assert list(map(float, numbers)) == [-86399, -44.123456789012344 + 1 / 7, -1e-7, 0]
    assert [photos["photo5"][name] for name in ("taken", "latitude", "url")] == ["", "", ""]
    pairs = [tuple(row.values()) for row in read_csv(tmp_path / "out/cooccurrence.csv")]
    stored = rows(built.db, "SELECT tag, other, CAST(count AS TEXT) FROM cooccurrence")
    assert ("sea", "sky", "6") in pairs
    assert sorted(pairs) == sorted(stored)
    assert len(read_csv(tmp_path / "out/split_queries.csv")) > 0


def test_graphml_has_directed_edges_hops_and_potentials(built, tmp_path):
    graph = nx.read_graphml(built.export(tmp_path / "out", format="graphml")[0])
    assert set(graph.edges) == {("alice", "@bob"), ("@bob", "alice"), ("@bob", "carol")}
    assert graph.nodes["alice"]["hop"] == 0
    potentials = dict(rows(built.db, "SELECT user_id, potential FROM influence"))
    assert nx.get_node_attributes(graph, "potential") == potentials
    assert built.graph().number_of_edges() == 2
    assert built.graph().nodes["carol"] == {"potential": potentials["carol"]}


@pytest.mark.parametrize("format", ["csv", "parquet", "graphml"])
def test_a_pseudonymous_export_has_no_ids_names_titles_or_raw_tags(built, tmp_path, format):
    remember(built.db, scope={"hops": 1, "groups": True})
    built.db.execute("INSERT INTO crawl_seeds VALUES ('alice', 'alice')")
    for file in built.export(tmp_path / "out", format=format, pseudonymous=True):
        content = (
            str(pq.read_table(file).to_pylist()) if file.suffix == ".parquet" else file.read_text()
        )
        assert not re.search(
            r"alice|@bob|carol|club|photo\d|Real|quoted|B&W|4000\d\b(?<!\w{6})", content
        )


def test_pseudonyms_keep_the_structure_and_follow_the_key(store, tmp_path):
    secret = "a secret of some length"
    for name, key in {"a": secret, "b": None, "c": None}.items():
        store.export(tmp_path / name, pseudonymous=True, pseudonym_key=key)
    a, b, c = ([row["user_id"] for row in read_csv(tmp_path / n / "users.csv")] for n in "abc")
    assert a == sorted(map(Pseudonyms(secret), ["alice", "@bob", "carol"]))
    assert len({*a, *b, *c}) == 9
    with tagfield.open(tmp_path / "copy.db", create=True) as copy:
        copy.import_files(tmp_path / "b")
        assert rows(copy.db, "SELECT count(*) FROM users") == [(3,)]
        joined = "SELECT uploaded, added FROM pools JOIN photos USING (photo_id)"
        assert rows(copy.db, joined) == [(0, 86400), (0, 86400)]


def test_the_data_sheet_gives_sources_dates_caps_and_counts(built, tmp_path):
    (file := tmp_path / "more.csv").write_text("owner,uploaded,tags\ndee,2010-03-14,sea\n")
    built.import_files(file, since="2009-01-01")
    remember(built.db, scope={"hops": 2, "groups": True, "max_photos": 50})
    built.db.execute("INSERT INTO crawl_seeds VALUES ('alice', 'alice')")
    sheet = built.export(tmp_path / "out")[-1].read_text()
    for fact in (
        "| `photos.csv` | 9 |", "to 2010-03-14", "Import of photos from `more.csv`",
        "since 2009-01-01", "to 2 hop(s)", "max-photos 50", "| pools | 0 | 1 | 0 |",
        "| CC BY 2.0 | 4 | 2 |", "| All rights reserved | 0 | 1 |", "| unknown |  | 6 |",
        "3 with a place", "taken from 1969-12-29 to 1969-12-31", 'rated "safe"',
        "cooccurrence was built before the data last changed",
    ):  # fmt: skip
        assert fact in sheet


def test_a_pseudonymous_export_has_coarse_places_and_keyed_items(store, tmp_path):
    store.export(tmp_path / "out", pseudonymous=True)
    placed = [row for row in read_csv(tmp_path / "out/photos.csv") if row["latitude"]]
    assert sorted((row["latitude"], row["longitude"], row["taken"]) for row in placed) == [
        ("-43.7", "0", "-259200"),
        ("-43.8", "0", "-172800"),
        ("-44", "0", "-86400"),
    ]
    assert not placed[0].keys() & {"description", "url", "views", "accuracy"}
    assert len({row["item_id"] for row in placed}) == 3


@pytest.mark.parametrize("pseudonymous", [False, True])
def test_the_data_sheet_describes_searches(store, tmp_path, pseudonymous):
    remember(store.db, scope={"hops": 2, "groups": True})
    store.db.execute(
        "INSERT INTO crawl_lists (id, kind, owner, phase, hop, state, coverage, results)"
        " VALUES (1, 'search', ?, 0, -1, 'done', 'capped', 4100)",
        ('{"search_tag": ["fog", "sea"], "search_box": "1,2,3,4"}',),
    )
    store.db.execute("INSERT INTO search_gaps VALUES (1, 0, 86400, 'too many in one second')")
    sheet = store.export(tmp_path / "out", pseudonymous=pseudonymous)[-1].read_text()
    terms = "" if pseudonymous else " `--search-tag fog --search-tag sea --search-box 1,2,3,4`"
    assert f"Search{terms}: 4,100 photos found, capped." in sheet
    assert "too many in one second" in sheet
    assert ("1970-01-02" in sheet) != pseudonymous
    assert "hop(s)" not in sheet


def test_contacts_over_time_and_outside_the_crawl(store, tmp_path):
    store.db.execute("UPDATE users SET hop = 1")
    store.db.execute("INSERT INTO outside_contacts VALUES ('alice', 'stranger', 'Real')")
    store.db.execute(
        "INSERT INTO contact_changes VALUES ('@bob', 'carol', 90000, NULL),"
        " ('alice', 'carol', NULL, 90001)"
    )

    def exported(name, **settings):
        folder = tmp_path / "-".join(settings)
        store.export(folder, **settings)
        return [tuple(row.values()) for row in read_csv(folder / f"{name}.csv")]

    then = [("'@bob", "alice"), ("alice", "'@bob"), ("alice", "carol")]
    assert exported("contacts", contacts_at="1970-01-01") == then
    corpus = with_contacts_at(store.db, read_corpus(store.db), 86399)
    assert [corpus.contacts[user].tolist() for user in range(3)] == [[1], [0, 2], []]
    assert exported("outside_contacts", outside_contacts=True) == [("alice", "stranger", "Real")]
    assert exported("contact_history", contact_history=True) == [
        ("'@bob", "carol", "90000", "", "0"),
        ("alice", "carol", "", "90001", "1"),
    ]
    shared = exported(
        "contact_history", contact_history=True, outside_contacts=True, pseudonymous=True
    )
    assert sorted(row[2:4] for row in shared) == [("", ""), ("", "86400"), ("86400", "")]
    assert all(re.fullmatch("u[0-9a-f]{20}", user) for row in shared for user in row[:2])


def test_graphml_keeps_ids_apart_that_xml_cannot_hold(db, tmp_path):
    fill(db, contacts=[("a\ufffe", "a"), ("a", "a\uffff"), ("a", "a\\ufffe")])
    graph = nx.read_graphml(Store(db).export(tmp_path / "out", format="graphml")[0])
    assert set(graph.edges) == {("a\\ufffe_", "a"), ("a", "a\\uffff"), ("a", "a\\ufffe")}


def test_a_pseudonymous_folder_holds_nothing_else_of_ours(store, tmp_path):
    (draft := tmp_path / "out/.export-k1lled00").mkdir(parents=True)
    (draft / "photos.csv").write_text("photo_id,user_id\nphoto0,alice\n")
    files = store.export(tmp_path / "out", pseudonymous=True)
    assert sorted((tmp_path / "out").iterdir()) == sorted(files)
    with pytest.raises(DataError, match="holds the store"):
        store.export(tmp_path, pseudonymous=True)


@pytest.mark.parametrize("pseudonymous", [False, True])
def test_an_export_is_no_more_readable_than_the_store(store, tmp_path, pseudonymous):
    store.db.path.chmod(0o600)
    files = store.export(tmp_path / "out", pseudonymous=pseudonymous)
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(("first", "then"), [("out/inner", "out"), ("out", "out/inner")])
def test_real_ids_stay_out_of_a_pseudonymous_folders_subfolders(store, tmp_path, first, then):
    store.export(tmp_path / first, pseudonymous=first == "out")
    with pytest.raises(DataError, match="not shared by mistake"):
        store.export(tmp_path / then, pseudonymous=then == "out")


def test_no_earlier_file_outlasts_a_withdrawal(store, tmp_path):
    store.export(tmp_path / "out", format="parquet")
    store.forget("carol")
    files = store.export(tmp_path / "out")
    assert sorted((tmp_path / "out").iterdir()) == sorted(files)
    store.export(tmp_path / "out", format="graphml")
    assert all(file.exists() for file in files)


def test_an_export_replaces_only_its_own_files(built, tmp_path):
    out = tmp_path / "out"
    built.export(out)
    built.export(out, format="graphml")
    (out / "mine.csv").write_text("mine")
    built.db.execute("DELETE FROM stages")
    built.export(out)
    names = {path.name for path in out.iterdir()}
    assert {"mine.csv", "contacts.graphml", "photos.csv"} <= names
    assert "cooccurrence.csv" not in names
    with pytest.raises(DataError, match="holds real ids"):
        built.export(out, pseudonymous=True)

    (other := tmp_path / "other").mkdir()
    (other / "pools.csv").write_text("mine")
    with pytest.raises(DataError, match="no export wrote it"):
        built.export(other)
    assert [path.read_text() for path in other.iterdir()] == ["mine"]


def test_an_export_can_be_held_to_some_photos_and_reads_one_snapshot(store, tmp_path):
    keys = np.array(rows(store.db, "SELECT id FROM photos WHERE photo_id IN ('photo1', 'photo2')"))
    with exporting(store.db, tmp_path / "out", ExportSettings(), SILENT) as exporter:
        exporter.write_table("groups", tables.read_table(store.db, "groups"))
        with tagfield.open(store.db.path) as other:
            other.db.execute("DELETE FROM pools")
        exporter.write_collected(keys.ravel(), added_by=90_000)
    assert [row["photo_id"] for row in read_csv(tmp_path / "out/photos.csv")] == [
        "photo1",
        "photo2",
    ]
    assert [row["photo_id"] for row in read_csv(tmp_path / "out/pools.csv")] == ["photo1"]


def test_the_queries_of_an_exported_split_are_not_imported_as_photos(built, tmp_path):
    built.export(tmp_path / "out", split=built.table("splits").name[0])
    with tagfield.open(tmp_path / "copy.db", create=True) as copy:
        copy.import_files(tmp_path / "out")
        assert len(copy.table("photos")) == len(read_csv(tmp_path / "out/photos.csv"))


@pytest.mark.parametrize("pseudonymous", [False, True])
def test_an_exported_split_has_the_fields_in_its_photos_queries_and_history(
    db, tmp_path, pseudonymous
):
    fill(db, [(str(n), "abcd"[n % 4], n * 50_000, f"sea sky t{n} u{n}") for n in range(200)])
    db.execute(
        "UPDATE photos SET latitude = -44.26, longitude = 7.51, taken = -5, item_id = 'Real',"
        " title = 'Real', description = 'Real'"
    )
    store, out = Store(db), tmp_path / "out"
    store.evaluate(protocol="replay", method=["hu-sum"])
    store.export(out, split=store.table("splits").name[0], pseudonymous=pseudonymous)
    queries = list(map(json.loads, (out / "test.jsonl").read_text().splitlines()))
    history = [photo for query in queries for photo in query.get("history", ())]
    training = read_csv(out / "photos.csv")
    expected = (-44.3, 7.5, -86_400) if pseudonymous else (-44.26, 7.51, -5)
    for photos in (queries, history, training):
        found = {tuple(float(p[k]) for k in ("latitude", "longitude", "taken")) for p in photos}
        assert found == {expected}
    assert {photo["item"] for photo in queries + history} == {p["item_id"] for p in training}
    assert any("Real" in file.read_text() for file in out.iterdir()) != pseudonymous


def test_a_dataframe_has_every_field_with_its_type(store):
    photos = store.table("photos").set_index("photo_id")
    names = [field.name for field in OPTIONAL_FIELDS]
    stored = rows(store.db, f"SELECT {', '.join(names)} FROM photos WHERE photo_id = 'photo0'")
    assert [tuple(photos.loc["photo0", names])] == stored
    assert photos.loc["photo5", names].isna().all()
    assert (photos.taken.dtype, photos.latitude.dtype) == ("Int64", "float64")


def test_every_table_and_view_loads_whole_in_small_batches(built, monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_PER_READ", 2)
    for name in tables.table_names(built.db):
        assert len(built.table(name)) == built.db.value(f"SELECT count(*) FROM {name}"), name
    for name in ("photo_tags", "cooccurrence", "tags", "contacts"):
        frame = built.table(name)
        stored = rows(built.db, f"SELECT {', '.join(frame.columns)} FROM {name}")
        assert sorted(frame.itertuples(index=False, name=None)) == sorted(stored)
    assert built.table("photos").set_index("photo_id").uploaded.dropna()["007"] == 40_010
    assert built.table("users").hop.dtype == "Int64"


def test_an_empty_store_exports_and_loads(db, tmp_path):
    store = Store(db)
    for format in ("csv", "parquet", "graphml"):
        store.export(tmp_path / "out", format=format, pseudonymous=True)
    assert (tmp_path / "out/contacts.csv").read_text() == "user_id,contact_id\n"
    assert store.import_files(tmp_path / "out").tables["photos"].read == 0
    assert store.table("photos").shape == (0, 17)
    with pytest.raises(DataError, match="run build"):
        store.table("tags")
    with pytest.raises(SettingsError, match="choose from"):
        store.table("salt")


def test_views_count_what_the_tables_hold(built):
    users = (
        "SELECT photos, contacts, followers, groups, rank FROM user_details WHERE user_id = '@bob'"
    )
    assert rows(built.db, users) == [(2, 2, 1, 0, 1)]
    assert rows(built.db, "SELECT sum(mutual) FROM contact_details") == [(2,)]
    assert rows(built.db, "SELECT stored_members, stored_photos FROM group_details") == [(1, 3)]
    photo = "SELECT uploaded, tags FROM photo_details WHERE photo_id = '007'"
    assert rows(built.db, photo) == [("1970-01-01 11:06:50", "newyorkny")]
    assert rows(built.db, "SELECT share FROM related_tags WHERE (tag, other) = ('t0', 'sea')") == [
        (1,)
    ]


@given(st.lists(st.lists(st.sampled_from(["a", "A", "É", "b c", "x:y=z", "!", "bc"])), min_size=1))
def test_exported_tags_equal_plain_cleaning(photos):
    others = dict.fromkeys(
        ("photo_id", "user_id", "uploaded", "title", "source"), pa.nulls(len(photos))
    )
    (batch,) = presented(
        "photos", iter([pa.table(others | {"tags": list(map("\t".join, photos))})])
    )
    assert batch["tags"].to_pylist() == [" ".join(clean_tags(tags)) for tags in photos]
