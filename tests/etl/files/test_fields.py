"""A photo's further fields, and rows in other layouts than one photo a row."""

import pytest
from exchange import load, photos, rows

from tagfield.core.errors import InputError, SettingsError


def stored(db, header, *cells, columns=None, **settings):
    lines = "".join(f"{n}\tu\ta\t{cell}\n" for n, cell in enumerate(cells))
    load(db, f"id\towner\ttags\t{header}\n{lines}", **settings)
    return rows(db, f"SELECT {columns or header} FROM photos ORDER BY photo_id")


def test_places_in_every_spelling(db):
    cells = [
        "-12,5\t\u221245.25°\t16", "48 deg 51' 36.00\" N\t2 deg 21' 0.00\" W\t0", "1\t\t16",
        "NaN\tNA\t", "0.0\t0\t16", "1e-1\t0\t11.0",
    ]  # fmt: skip
    places = stored(db, "lat\tlon\taccuracy", *cells, columns="latitude, longitude, accuracy")
    nowhere = (None, None, None)
    assert places == [(-12.5, -45.25, 16), (48.86, -2.35, None), *[nowhere] * 3, (0.1, 0, 11)]


def test_exif_gives_the_hemisphere_apart(db):
    header = "GPSLatitude\tGPSLatitudeRef\tGPSLongitude\tGPSLongitudeRef"
    cells = ["33.75\tS\t70.5\tE", "33 deg 45' 0.00\"\tNorth\t-70.5\tWest", "1\t\t-2\t"]
    places = stored(db, header, *cells, columns="latitude, longitude")
    assert places == [(-33.75, 70.5), (33.75, -70.5), (1, -2)]


@pytest.mark.parametrize("cell", ["151.1\t-33.7", "north\t1", "inf\t1"])
def test_what_is_no_place_is_refused_unless_the_column_is_left_out(db, cell):
    with pytest.raises(InputError, match=r"line 2: latitude is .*--column latitude="):
        stored(db, "lat\tlon", cell)
    assert stored(db, "lat\tlon", cell, columns="longitude", column="latitude=") == [(None,)]


def test_what_flickr_marks_hidden_or_unknown_is_not_stored(db):
    header = "latitude\tlongitude\tgeo_is_public\tdatetaken\tdatetakenunknown"
    cells = ("1\t2\t0\t1970-01-02\t1", "1\t2\t1\t1970-01-02\t0")
    found = stored(db, header, *cells, columns="latitude, taken", include_private=True)
    assert found == [(None, None), (1, 86400)]


LICENSES = {
    "0": 0, "4.0": 4, "99": 99, "All Rights Reserved": 0, "CC BY-NC-SA 4.0": 15, "MIT": None,
    "Attribution-NonCommercial-NoDerivs License": 3, "Public Domain Dedication (CC0)": 9,
    "http://creativecommons.org/licenses/by-sa/2.0/": 5, "CC BY 3.0": None, "": None,
}  # fmt: skip


def test_licences_by_number_name_or_address(db):
    load(db, "owner,tags,license\n" + "".join(f"u,{n},{name}\n" for n, name in enumerate(LICENSES)))
    found = rows(db, "SELECT license FROM photos ORDER BY tags + 0")
    assert [number for (number,) in found] == list(LICENSES.values())


def test_the_command_counts_numbers_that_it_cannot_read(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text('owner,tags,views\nu,a,"1,200"\nu,b,1.2k\nu,c,\n')
    assert "1 unreadable value(s) of views" in cli("import", tmp_path / "s.db", path).stderr


def test_a_description_becomes_plain_text(db):
    cells = ("<b>1 < 2</b> &amp;amp; a?b&copy=1<br>x", "{'_content': 'It&#39;s'}", " ")
    assert stored(db, "description", *cells) == [("1 < 2 &amp; a?b&copy=1\nx",), ("It's",), (None,)]


def test_rows_of_one_photo_keep_one_whole_place_whichever_files_hold_them(db, tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "a.csv").write_text("id,owner,tags,views\n1,u,a,7\n")
    (folder / "b.csv").write_text("id,owner,tags,lat,lon,accuracy\n1,u,b,1,2,\n1,u,c,3,4,16\n")
    load(db, "id,owner,tags\n", also=[folder])
    found = rows(db, "SELECT tags, views, latitude, longitude, accuracy FROM photos")
    assert found == [("a\tb\tc", 7, 1, 2, None)]


@pytest.mark.parametrize("gap", ["NA", "\\N"])
@pytest.mark.parametrize("odd_row", ["", '3,u,5" nail\n,\n'])
def test_a_bare_gap_is_no_tag_and_a_quoted_one_is(db, gap, odd_row):
    load(db, f'id,owner,tags\n1,u,{gap}\n2,u,"{gap}"\n{odd_row}')
    assert rows(db, "SELECT tags FROM photos ORDER BY photo_id")[:2] == [("",), (gap,)]


def test_derived_ids_stay_as_released_whatever_else_is_now_read(db):
    header = "owner,date,title,tags,item_id,lat,lon,SourceFileName,CreationDate\n"
    content = header + "ann,2010-03-14,T,a b,7,1,2,x,2001\nann,2010-03-14,T,a b,8,3,4,y,2002\n"
    for _ in range(2):
        load(db, content)
        assert rows(db, "SELECT photo_id, item_id, latitude FROM photos ORDER BY 1") == [
            ("eb4f486718253ac6-1", "7", 1),
            ("eb4f486718253ac6-2", "8", 3),
        ]


def test_a_date_under_an_unusual_header_is_read_and_leaves_the_id_alone(db):
    load(db, "owner,tags\nann,a b\n")
    counts = load(db, "owner,tags,CreationDate\nann,a b,2010-03-14\n").tables["photos"]
    assert (counts.added, rows(db, "SELECT uploaded FROM photos")) == (0, [(1268524800,)])


def test_a_tag_of_two_words_stays_whole_where_no_post_has_a_second(db):
    load(db, "userId,movieId,tag\n1,7,dark hero\n2,8,slow burn\n")
    assert rows(db, "SELECT tags FROM photos ORDER BY user_id") == [("dark hero",), ("slow burn",)]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_r_numbers_its_rows_under_no_header(db, separator):
    load(db, '"id","owner","tags"\n"1",5,"ann","a b"\n'.replace(",", separator))
    assert photos(db) == [("5", "ann", None, "", ["a", "b"])]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("user,artist,tag\n1,7,a\n1,7,b\n2,7,a\n", {}),
        ("user,item,tags\n1,7,a\n1,7,b\n2,7,a\n2,7,a\n", {}),
        (
            "1::7::a::5\n1::7::b::6\n2::7::a::7\n2::7::a::7\n",
            {"no_header": True, "column": {"user_id": 1, "item_id": 2, "tags": 3}},
        ),
        ("user,item,tag1,tag2\n1,7,a,b\n2,7,a,a\n", {}),
        ("1 7 a b\n2 7 a\n", {"no_header": True, "column": ["user_id=1", "item_id=2", "tags=3"]}),
    ],
)
def test_a_user_and_an_item_make_one_post(db, content, settings):
    load(db, content, **settings)
    found = rows(db, "SELECT user_id, item_id, tags FROM photos ORDER BY 1")
    assert found == [("1", "7", "a\tb"), ("2", "7", "a")]


def test_the_owner_is_for_rows_that_name_none(db):
    load(db, "id,owner,tags\n1,ann,a\n2,,b\n", owner="me")
    load(db, "id,OwnerName,tags\n3,A Camera,c\n", owner="me")
    assert [photo[1] for photo in photos(db)] == ["ann", "me", "me"]
    with pytest.raises(InputError, match="--owner"):
        load(db, "id,tags\n4,d\n")


def test_only_tags_can_have_several_columns(db):
    with pytest.raises(SettingsError, match="user_id is given twice"):
        load(db, "a,b,tags\n", column=["user_id=a", "user_id=b"])
