import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagfield.etl.files.rows import BadValue
from tagfield.etl.files.tag_cells import TagReader


def read(cells, separator=None):
    joined = TagReader(separator)(pa.array(cells)).to_pylist()
    return [cell.split("\t") if cell else [] for cell in joined]


def quoted(tag):
    return json.dumps(tag, ensure_ascii=False)


NOTATIONS = {
    "python": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "json": json.dumps,
    "compact json": lambda tags: json.dumps(tags, separators=",:"),
    "numpy": lambda tags: np.array2string(np.array(tags, object), max_line_width=20),
    "numpy's repr": lambda tags: repr(np.array(tags, object)),
    "r": lambda tags: f"c({', '.join(map(quoted, tags))})" if tags else "character(0)",
    "postgres": lambda tags: "{" + ",".join(map(quoted, tags)) + "}",
    "flickr": lambda tags: repr({"tag": [{"raw": tag, "_content": "x"} for tag in tags]}),
}
TAGS = st.text("aé ,'\"\\[]{}():NA", min_size=1, max_size=6).map(str.strip).filter(bool)


@pytest.mark.parametrize("notation", NOTATIONS)
@given(st.lists(st.lists(TAGS, max_size=4), min_size=1, max_size=3))
def test_a_saved_list_is_read_back(notation, lists):
    assert read([NOTATIONS[notation](tags) for tags in lists]) == lists


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["a  b", "c"], [["a", "b"], ["c"]]),
        (["golden gate", "new york,sunset,"], [["golden gate"], ["new york", "sunset"]]),
        (["a b; c", "d"], [["a b", "c"], ["d"]]),
        (["paris, france|sea", "a|b"], [["paris, france", "sea"], ["a", "b"]]),
        (['"new york" sunset', "a\xa0b"], [["new york", "sunset"], ["a", "b"]]),
        (["東京、桜", "北京\uff0c长城, sea"], [["東京", "桜"], ["北京", "长城", "sea"]]),
        (["東京\u3000桜", "a b"], [["東京", "桜"], ["a", "b"]]),
        (["春、夏\uff1b海", "a;b"], [["春、夏", "海"], ["a", "b"]]),
        (["[u'a b', u'caf\\xe9']", "[2010, 'x']"], [["a b", "café"], ["2010", "x"]]),
        (["[new york, sea]", "[sky]"], [["new york", "sea"], ["sky"]]),
        (["{'b', 'a c'}", "set()"], [["b", "a c"], []]),
        (['c("a", NA)', "new york", "sea", "sky"], [["a"], ["new york"], ["sea"], ["sky"]]),
        (["[Tag(id='1', text='a b'), Tag(id='2', text='c')]", "[]"], [["a b", "c"], []]),
        (["['a']", "nan", "['nan']"], [["a"], [], ["nan"]]),
        (["{a,NULL}", "{b}"], [["a"], ["b"]]),
        (["<c++><c#>", "<a> <b c>"], [["c++", "c#"], ["a", "b c"]]),
        (["#a#b #c", "#d"], [["a", "b", "c"], ["d"]]),
        (["c# f#", "<3 [sic]", "a b"], [["c#", "f#"], ["<3", "[sic]"], ["a", "b"]]),
        (["['a b']", "c d", "e f"], [["a b"], ["c", "d"], ["e", "f"]]),
    ],
)
def test_the_notation_is_decided_once_a_file(cells, tags):
    assert read(cells) == tags


@pytest.mark.parametrize("mark", ",;|")
@pytest.mark.parametrize("others", [["a b"] * 30, ["a b"] * 3 + ["a"] * 30, ["a b c d"] * 4])
def test_one_stray_character_does_not_decide(mark, others):
    assert read([f"1{mark}000 a", *others])[:2] == [[f"1{mark}000", "a"], others[0].split()]


def test_a_stray_character_leaves_the_separator_open_for_later_rows():
    reader = TagReader()
    reader(pa.array(["a;b", *["c"] * 30]))
    assert reader(pa.array(["a b"])).to_pylist() == ["a\tb"]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        ([f"old_town_{n}" for n in range(30)], "_"),
        (["a rather long tag/and another one".replace(" ", "")] * 3, "/"),
        (["(a, b)", "(c, d)"], "none"),
        (["List(a, b)", "List(c)"], "none"),
    ],
)
def test_tags_that_look_wrong_stop_the_import_until_the_flag_settles_it(cells, separator):
    with pytest.raises(BadValue, match="--tag-separator"):
        read(cells)
    expected = [[cell] if separator == "none" else cell.split(separator) for cell in cells]
    assert read(cells, separator) == expected


@pytest.mark.parametrize(
    "cell", ["['a', 'b", "['a' 'b' ... 'y' 'z']", "[{'id': 1}]", "[('a', 3)]", "[<Tag: a>]"]
)
def test_a_list_that_is_not_whole_is_refused(cell):
    with pytest.raises(BadValue) as refusal:
        read(["['a']", cell])
    assert refusal.value.row == 1
