"""What the index holds besides tags: places, items and spellings."""

from collections import Counter
from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from stores import fill

from tagfield.core.arrays import Ragged, load_arrays, save_arrays
from tagfield.core.cleaning import clean_tag
from tagfield.core.fields import OPTIONAL_FIELDS, UNDATED
from tagfield.etl.index.corpus import Corpus, IndexedFields
from tagfield.etl.index.snapshot import read_corpus


def test_the_index_has_the_fields_that_are_marked_for_it():
    marked = [field.name for field in OPTIONAL_FIELDS if field.in_index]
    assert [field.name for field in fields(IndexedFields)] == marked


def per_photo(bundle, count, prefix=""):
    for name, value in vars(bundle).items():
        if isinstance(value, np.ndarray | Ragged) and len(value) == count:
            yield prefix + name
        elif is_dataclass(value) and not isinstance(value, Ragged):
            yield from per_photo(value, count, f"{name}.")


def test_fields_follow_their_photos_into_any_part(db, tmp_path):
    fill(db, [(str(n), "ab"[n % 2], 100 - n, "sea") for n in range(1, 32)])
    assert not any(map(len, vars(read_corpus(db).fields).values()))
    db.execute(
        "UPDATE photos SET item_id = 'item' || (id % 3), taken = -id, latitude = id + 0.1234,"
        " longitude = -id WHERE id != 7"
    )
    whole = read_corpus(db)
    save_arrays(whole.part(whole.photo_keys % 4 != 0), tmp_path)
    part = load_arrays(Corpus, tmp_path)
    assert set(per_photo(part, 24)) == set(per_photo(whole, 31)) >= {"fields.taken", "times"}
    for key, item, taken, *place in zip(part.photo_keys, *vars(part.fields).values(), strict=True):
        if key == 7:
            assert (item, taken) == (-1, UNDATED) and np.isnan(place).all()
        else:
            assert (part.items[item], taken) == (f"item{key % 3}", -key)
            assert place == [np.float32(key + 0.1234), -key]


WORDS = ["New-York", "newyork", "NewYork", "sea", "São-Paulo", "fog", "Fog", "!"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sets(st.sampled_from(WORDS))), max_size=12))
def test_a_label_is_the_users_usual_spelling_or_else_the_commonest(db, photos):
    db.execute("DELETE FROM photos")
    fill(db, [(str(n), user, n, " ".join(sorted(w))) for n, (user, w) in enumerate(photos)])
    if not (corpus := read_corpus(db)):
        return
    for user in range(-1, len(corpus.users)):
        tags = np.arange(len(corpus.tags))
        for tag, label in zip(tags, corpus.labels(np.full(len(tags), user), tags), strict=True):
            uses = [
                (u, w) for u, words in photos for w in words if clean_tag(w) == corpus.tags[tag]
            ]
            own = Counter(w for u, w in uses if user >= 0 and u == corpus.users[user])
            usual = own or Counter(w for _, w in uses)
            assert usual[label] == max(usual.values())
