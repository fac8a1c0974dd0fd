import json
import os
import random
import tempfile
from itertools import permutations
from pathlib import Path

import pyarrow as pa
import pytest
from exchange import dump, load, photos, rows
from hypothesis import given
from hypothesis import strategies as st

from tagfield.api.store import Store
from tagfield.core.errors import InputError
from tagfield.db import importing
from tagfield.db.database import Database
from tagfield.db.forgotten import mark_forgotten
from tagfield.db.tallies import revisions, row_counts
from tagfield.etl.files import sorting
from tagfield.etl.files.merging import merge_photos

HEADER = "photo_id,user_id,uploaded,title,tags\n"
FILES = {
    "photos.csv": HEADER + "1,ann,100,,a b\n2,bob,200,,c\n3,cy,300,,d\n",
    "contacts.csv": "user_id,contact_id\nann,bob\nbob,dee\nann,bob\nann,ann\n",
    "memberships.csv": "user_id,group_id\nbob,g\nann,g\n",
    "pools.csv": "group_id,photo_id,added\ng,1,150\ng,2,\n",
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name, content in (FILES | {"README.txt": "not a table"}).items():
        (folder / name).write_text(content)
    return folder


def test_rows_of_one_photo_merge_within_an_import_and_with_the_store(db):
    load(db, HEADER + "1,ann,200,,a b\n2,ann,,Two,x\n1,ann,100,One,b c\n")
    assert photos(db) == [
        ("1", "ann", 100, "One", ["a", "b", "c"]),
        ("2", "ann", None, "Two", ["x"]),
    ]
    summary = load(db, HEADER + "1,ann,,,d a\n2,ann,,,x\n3,ann,,,\n")
    assert photos(db)[0] == ("1", "ann", 100, "One", ["a", "b", "c", "d"])
    assert str(summary) == "photos: 3 read, 1 added, 1 updated, 1 unchanged, 0 skipped"
    load(db, HEADER + "1,ann,300,New,z\n", replace_tags=True)
    assert photos(db)[0] == ("1", "ann", 300, "New", ["z"])


def test_equal_rows_without_ids_stay_separate_however_the_file_changes(db):
    load(db, "owner,tags\nann,a b\nann,a b\nbob,a b\n")
    assert len(photos(db)) == 3
    grown = load(db, "Tags;Owner\na,b;bob\nc;ann\na,b;ann\na,b;ann\na,b;ann\n")
    assert (grown.tables["photos"].added, grown.tables["photos"].unchanged) == (2, 3)


def test_an_id_with_another_owner_is_refused_until_it_has_a_prefix(db):
    load(db, FILES["photos.csv"])
    before, other = dump(db), HEADER + "0,new,,,x\n2,eve,,,x\n"
    with pytest.raises(InputError, match=r"line 3: .*'bob' in the store.*--id-prefix"):
        load(db, other)
    assert dump(db) == before
    load(db, other, id_prefix="b:")
    load(db, "photo_id,user_id,tags\n9,ann,x\n9,bob,x\n", id_prefix="{user}-")
    assert [photo[0] for photo in photos(db)] == ["1", "2", "3", "ann-9", "b:0", "b:2", "bob-9"]


@pytest.mark.parametrize("bulk_rows", [1, 10**6])
def test_a_repeat_changes_nothing_and_tallies_and_schema_stay_right(
    db, folder, monkeypatch, bulk_rows
):
    monkeypatch.setattr(importing, "BULK_ROWS", bulk_rows)
    schema = set(rows(db, "SELECT sql FROM sqlite_master"))
    Store(db).import_files(folder)
    assert row_counts(db) == {"users": 4, "photos": 3, "contacts": 2, "memberships": 2, "pools": 2}
    before, revision = sorted(dump(db)), revisions(db)["photos"]
    again = Store(db).import_files(folder)
    assert {(counts.added, counts.updated) for counts in again.tables.values()} == {(0, 0)}
    assert sorted(dump(db)) == before
    load(db, HEADER + "1,ann,,,more\n")
    assert revisions(db)["photos"] > revision
    assert set(rows(db, "SELECT sql FROM sqlite_master")) == schema
    assert rows(db, "PRAGMA foreign_key_check") == []


def test_date_filters_are_inclusive_and_counted(db):
    summary = load(db, FILES["photos.csv"] + "4,cy,,,e\n5,cy,400,,e\n", since=200, until=300)
    assert [photo[0] for photo in photos(db)] == ["2", "3"]
    reasons = {"without a date": 1, "before --since": 1, "after --until": 1}
    assert summary.tables["photos"].skipped == reasons
    with pytest.raises(InputError, match="no column holds dates"):
        load(db, "owner,tags\nann,a\n", since=200)


def test_a_bare_until_date_is_its_whole_day(db):
    times = ["2010-07-31 15:00", "2010-07-31 23:59:59", "2010-08-01 00:00"]
    load(db, HEADER + "".join(f"{n},u,{at},,a\n" for n, at in enumerate(times)), until="2010-07-31")
    assert [photo[0] for photo in photos(db)] == ["0", "1"]


def test_the_tag_limit_counts_what_is_stored(db):
    first, second = (" ".join(f"{letter}{n}" for n in range(9000)) for letter in "ab")
    load(db, f"{HEADER}1,ann,,,{first}\n")
    with pytest.raises(InputError, match="line 3: photo '1' has 18,000 tags"):
        load(db, f"{HEADER}0,ann,,,a\n1,ann,,,{second}\n")
    assert [len(photo[4]) for photo in photos(db)] == [9000]


def test_signs_keep_tags_apart_and_an_emoji_is_none(db):
    load(db, f"{HEADER}1,ann,,,\u2764\ufe0f \u2600\ufe0f C++ C# C\n")
    assert Store(db).table("photos")["tags"].tolist() == ["c++ c# c"]


def test_rows_are_sorted_in_a_private_file_without_a_name(tmp_path):
    with sorting.Sorter("k", tmp_path) as sorter:
        status = os.fstat(sorter._file.fileno())
        assert (status.st_nlink, status.st_mode & 0o077, list(tmp_path.iterdir())) == (0, 0, [])


def test_a_sample_takes_whole_users_and_every_file_agrees(db):
    content = "id,owner,tags\n" + "".join(f"{n},u{n % 200},a\n" for n in range(600))
    load(db, content, sample=0.25)
    load(db, "user_id,contact_id\n" + "".join(f"u{n},u{n + 1}\n" for n in range(199)), sample=0.25)
    counts = [count for (count,) in rows(db, "SELECT photos FROM user_details")]
    assert set(counts) == {3}
    assert 30 < len(counts) < 70
    assert load(db, content, sample=0.25, random_seed=1).tables["photos"].added > 0


def test_a_forgotten_user_never_comes_back(db, folder):
    with db.writing():
        mark_forgotten(db, "bob")
    summary = Store(db).import_files(folder)
    assert rows(db, "SELECT user_id FROM users ORDER BY 1") == [("ann",), ("cy",)]
    assert "bob" not in "".join(dump(db))
    assert rows(db, "SELECT photo_id FROM pools") == [("1",)]
    assert summary.tables["contacts"].skipped["of a forgotten user"] == 2


@pytest.mark.parametrize("order", list(permutations(["photos.csv", "contacts.csv"])))
def test_a_contact_file_is_complete_for_every_uncrawled_user(db, order):
    db.execute("INSERT INTO users (user_id, hop) VALUES ('last hop', 3)")
    for name in order:
        load(db, FILES[name], name)
    assert rows(db, "SELECT user_id FROM users WHERE contacts_state != 'complete'") == [
        ("last hop",)
    ]


def test_a_users_file_beside_the_contacts_says_otherwise(db, folder):
    (folder / "users.csv").write_text(
        "user_id,hop,contacts_state\nann,0,capped\ndee,,not fetched\n"
    )
    Store(db).import_files(folder / "contacts.csv", format="contacts")
    assert rows(db, "SELECT user_id, hop, contacts_state FROM users ORDER BY 1") == [
        ("ann", 0, "capped"),
        ("bob", None, "complete"),
        ("dee", None, "not fetched"),
    ]


def test_the_command_reports_each_table(cli, folder, tmp_path):
    output = cli("import", tmp_path / "s.db", *folder.glob("*.csv")).stdout
    assert "contacts: 4 read, 2 added, 0 updated, 0 unchanged, 1 merged, 1 skipped\n" in output
    assert "  skipped 1: a user's own id\n" in output
    again = json.loads(cli("import", tmp_path / "s.db", folder, "--json").stdout)
    assert again["tables"]["photos"]["unchanged"] == 3


def test_a_failed_command_leaves_no_store(cli, folder, tmp_path):
    failed = cli("import", tmp_path / "s.db", folder, "--format", "pools", code=1)
    assert "contacts.csv, line 1: no column holds group_id" in failed.stderr
    cli("import", tmp_path / "s.db", tmp_path / "absent.csv", code=1)
    cli("import", tmp_path / "s.db", folder, "--column", "colour=x", code=2)
    assert list(tmp_path.iterdir()) == [folder]


def test_an_import_that_spills_to_disk_gives_the_same_store(db, tmp_path, monkeypatch):
    lines = [f"{n % 700},u{n % 7},{n + 1},,t{n}\n" for n in range(2000)] + [",u,5,,same\n"] * 50
    random.Random(0).shuffle(lines)
    load(db, HEADER + "".join(lines))
    monkeypatch.setattr("tagfield.etl.files.text.BLOCK", 4000)
    for name, value in {
        "BYTES_PER_RUN": 20_000,
        "BYTES_PER_CHUNK": 2000,
        "CHUNKS_PER_STEP": 5,
    }.items():
        monkeypatch.setattr(sorting, name, value)
    with Database(tmp_path / "spilled.db", create=True) as spilled:
        load(spilled, HEADER + "".join(lines))
        assert photos(spilled) == photos(db)
    assert len(photos(db)) == 750


KEYS = st.builds(str.__add__, st.sampled_from(["", "7 bytes"]), st.text("abé", max_size=2))


@given(st.lists(st.lists(KEYS, max_size=30), max_size=6))
def test_the_sorter_sorts_and_never_parts_equal_keys(tables):
    with (
        pytest.MonkeyPatch.context() as patch,
        sorting.Sorter("k", Path(tempfile.gettempdir())) as sorter,
    ):
        for name, value in {
            "BYTES_PER_RUN": 60,
            "BYTES_PER_CHUNK": 20,
            "CHUNKS_PER_STEP": 2,
        }.items():
            patch.setattr(sorting, name, value)
        for keys in tables:
            sorter.add(pa.table({"k": pa.array(keys, pa.string())}))
        batches = [batch["k"].to_pylist() for batch in sorter]
    keys = sorted(key for table in tables for key in table)
    assert [key for batch in batches for key in batch] == keys
    assert sum(len(set(batch)) for batch in batches) == len(set(keys))


@given(
    st.lists(
        st.tuples(st.sampled_from("123"), st.lists(st.sampled_from("abcd"), unique=True)),
        min_size=1,
    )
)
def test_merged_tags_are_the_plain_union_in_file_order(file):
    fixed = {"user_id": "u", "uploaded": 1, "title": "", "derived": False, "file": 0}
    table = pa.Table.from_pylist(
        [
            fixed | {"photo_id": id, "tags": "\t".join(tags), "line": -n}
            for n, (id, tags) in enumerate(file)
        ]
    )
    expected = {}
    for id, tags in reversed(file):
        expected[id] = list(dict.fromkeys(expected.get(id, []) + tags))
    merged = merge_photos(table.sort_by("photo_id")).to_pylist()
    assert [(row["photo_id"], row["tags"].split()) for row in merged] == sorted(expected.items())
