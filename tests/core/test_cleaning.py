"""The clean form of a tag."""

import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagfield.core.cleaning import clean_tag
from tagfield.etl.index.tag_lists import clean_words


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("New York", "newyork"),
        ("B&W", "bw"),
        ("Cafe\u0301", "café"),
        ("हिंदी", "हिंदी"),
        ("007", "007"),
        ("geo:lat=45.7", ""),
        ("16:9", "169"),
        ("!!", ""),
        ("❤️", ""),
        ("I ❤️ NY", "iny"),
        ("1️⃣", "1"),
        ("\u0301\u3164", ""),
        ("C++", "c++"),
        ("#C#", "c#"),
        ("C++ books", "c++books"),
        ("Notepad++!", "notepad++"),
        ("B+W", "bw"),
        ("canon+50mm", "canon50mm"),
    ],
)
def test_clean_form(raw, clean):
    assert clean_tag(raw) == clean


def test_cleaning_matches_flickrs_recorded_pairs(shared):
    pairs = json.loads((shared / "flickr/replies/_derived/tag-raw-clean-pairs.json").read_text())
    assert len(pairs) > 400
    for pair in pairs:
        assert clean_tag(pair["raw"]) == ("" if "=" in pair["clean"] else pair["clean"])


@given(st.lists(st.text() | st.text("aZ9 :=é\u0301İ+#\ufe0f")))
def test_columns_clean_like_single_tags_and_stay_clean(words):
    cleaned = [clean_tag(word) for word in words]
    assert clean_words(pa.array(words, pa.large_string())).to_pylist() == cleaned
    assert [clean_tag(word) for word in cleaned] == cleaned
