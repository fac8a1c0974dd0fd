import bz2
import json
import shutil

import pyarrow as pa
import pytest
from exchange import load, photos, rows

import tagfield
from tagfield.api.store import Store
from tagfield.core.errors import InputError
from tagfield.etl.files.formats.yfcc import yfcc_photos


def yfcc_line(photo, tags, *, wide=False):
    cells = [photo, "1@N00", "nick", "2010-04-16 11:00:49.0", "1271400000", "", "Caf%C3%A9+%2B1"]
    cells += ['"a description', tags, "geo%3Alat%3D45", *[""] * 13]
    return "\t".join(["0", photo, "hash", *cells[1:]] if wide else cells)


@pytest.mark.parametrize("wide", [False, True])
def test_yfcc_tags_are_split_then_decoded(db, wide):
    dump = f"{yfcc_line('9', 'black+%26+white,a%2Cb', wide=wide)}\r\n\n"
    load(db, bz2.compress(dump.encode()), "yfcc100m_dataset-0.bz2", format="yfcc100m")
    assert photos(db) == [
        ("9", "1@N00", 1271400000, "Café +1", ["black & white", "a,b", "geo:lat=45"])
    ]


def test_yfcc_lines_become_photos_without_a_store():
    table = yfcc_photos(pa.array([yfcc_line("1", ""), yfcc_line("2", "sea", wide=True)]))
    assert table["tags"].to_pylist() == ["geo:lat=45", "sea\tgeo:lat=45"]


def test_a_yfcc_row_of_another_width_is_refused(db):
    with pytest.raises(InputError, match="line 3: the row has 2 tab-separated columns"):
        load(db, f"{yfcc_line('1', 'a')}\n\n1\t2\n", format="yfcc100m")


def folder_of(path, files, *, zipped=False):
    path.mkdir()
    for name, content in files.items():
        (path / name).write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
    return shutil.make_archive(path, "zip", path) if zipped else path


DELICIOUS = {
    "tags.dat": 'id\tvalue\r\n1\tcafé crème\r\n2\t"quoted\r\n'.encode("latin-1"),
    "user_taggedbookmarks.dat": b"userID\tbookmarkID\ttagID\t"
    b"day\tmonth\tyear\thour\tminute\tsecond\r\n"
    b"8\t1\t1\t8\t11\t2010\t23\t29\t22\r\n8\t1\t2\t9\t11\t2010\t0\t0\t0\r\n\r\n",
    "user_contacts-timestamps.dat": b"userID\tcontactID\ttimestamp\r\n8\t9\t1286151259000\r\n",
    "bookmarks.dat": b"id\tmd5\r\n",
}


@pytest.mark.parametrize("zipped", [False, True])
def test_hetrec_as_published(db, tmp_path, zipped):
    Store(db).import_files(folder_of(tmp_path / "set", DELICIOUS, zipped=zipped), format="hetrec")
    assert photos(db) == [("000008-000001", "8", 1289258962, "", ["café crème", '"quoted'])]
    assert rows(db, "SELECT user_id, contact_id FROM contacts") == [("8", "9")]


def test_hetrec_names_a_tag_that_it_lacks(db, tmp_path):
    folder = folder_of(tmp_path / "set", DELICIOUS | {"tags.dat": b"id\tvalue\n1\ta\n"})
    with pytest.raises(InputError, match=r"bookmarks\.dat, line 3: tag '2' is not in tags\.dat"):
        Store(db).import_files(folder)


def test_real_hetrec_gives_the_prepared_lastfm_set_in_the_same_order(shared, tmp_path):
    def in_order(name, folder, **settings):
        with tagfield.open(tmp_path / name, create=True) as store:
            store.import_files(shared / "data" / folder, **settings)
            table = store.table("photos").assign(length=lambda t: t.photo_id.str.len())
        return table.sort_values(["length", "photo_id"])[["user_id", "uploaded", "tags"]]

    published = in_order("a.db", "formats/hetrec-lastfm", since="2005-01-01")
    assert published.to_numpy().tolist() == in_order("b.db", "lastfm").to_numpy().tolist()


def exported_photo(number, privacy):
    return {
        "id": str(number),
        "name": "A title",
        "date_imported": "2010-03-14 00:00:00",
        "privacy": privacy,
        "tags": [{"tag": "New York", "user": "https://example.invalid/"}, "sea, sky"],
        "groups": [{"id": "5@N01", "name": "Skies"}],
    }


@pytest.fixture
def parts(tmp_path):
    first = {
        "account_profile.json": {"nsid": "1@N00", "screen_name": "ann"},
        "contacts_part001.json": {"contacts": {"B": "https://example.invalid/people/2%40N00/"}},
        "groups.json": {"groups": [{"id": "5@N01", "name": "Skies"}]},
        "photo_1.json": exported_photo(1, "public"),
    }
    second = {"photo_2.json": exported_photo(2, "friend & family"), "2_o.jpg": b"\xff\xd8"}
    return [
        folder_of(tmp_path / name, files, zipped=True)
        for name, files in [("a", first), ("b", second)]
    ]


def test_a_flickr_export_leaves_out_what_is_not_public(db, parts):
    summary = Store(db).import_files(*parts, format="flickr-export")
    assert photos(db) == [("1", "1@N00", 1268524800, "A title", ["New York", "sea, sky"])]
    assert "skipped 1: not public" in str(summary)
    assert rows(db, "SELECT group_id, photo_id FROM pools") == [("5@N01", "1")]
    assert rows(db, "SELECT user_id, group_id FROM memberships") == [("1@N00", "5@N01")]
    assert rows(db, "SELECT user_id, name, contacts_state FROM users ORDER BY 1") == [
        ("1@N00", "ann", "complete"),
        ("2@N00", None, "not fetched"),
    ]
    assert Store(db).import_files(*parts, include_private=True).tables["photos"].added == 1


def test_a_flickr_export_needs_its_profile_and_whole_files(db, parts, tmp_path):
    with pytest.raises(InputError, match="give every part"):
        Store(db).import_files(parts[1], format="flickr-export")
    broken = folder_of(tmp_path / "c", {"photo_3.json": {"privacy": "public"}})
    with pytest.raises(InputError, match=r"photo_3\.json: .*lacks 'id'"):
        Store(db).import_files(*parts, broken)


def test_the_sample_flickr_export(db, shared):
    counts = Store(db).import_files(shared / "data/formats/flickr-export").tables["photos"]
    assert (counts.read, counts.added, counts.skipped.total()) == (50, 48, 2)
