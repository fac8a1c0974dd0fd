"""The corpus and the tables that `build` writes, against plain Python."""

import json
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import random_data
from stores import fill

import tagfield
from tagfield.core.arrays import Ragged, Vocabulary
from tagfield.core.reporter import SILENT
from tagfield.db import bulk
from tagfield.etl import stages
from tagfield.etl.index import build as index
from tagfield.etl.index.counting import CsrCounts, invert
from tagfield.etl.index.json_rows import json_rows
from tagfield.etl.index.snapshot import read_corpus
from tagfield.etl.index.top_lists import best_of_rows


@pytest.mark.parametrize(("seed", "min_tags", "min_users"), [(0, 1, 1), (1, 2, 1), (2, 3, 4)])
def test_tables_equal_plain_counts(db, monkeypatch, seed, min_tags, min_users):
    for module, name in [
        (bulk, "ROWS_PER_READ"),
        (index, "RUNS_PER_CHUNK"),
        (stages, "ITEMS_PER_BATCH"),
    ]:
        monkeypatch.setattr(module, name, 97)
    data = random_data(seed, photos=400, tags=300, most_tags=20)
    data.write(db)
    stop = min(next(photo[3] for photo in data.photos if photo[3]))
    tagfield.Store(db).build(
        only="cooccurrence", min_tags=min_tags, min_users=min_users, stop_tag=stop.upper()
    )

    def users_of(photos):
        return Counter(tag for tag, _ in {(tag, p[1]) for p in photos for tag in p[3]})

    users = users_of(data.photos)
    photos = [(*p[:3], {t for t in p[3] - {stop} if users[t] >= min_users}) for p in data.photos]
    photos = [photo for photo in photos if len(photo[3]) >= min_tags]
    counts, users = Counter(tag for photo in photos for tag in photo[3]), users_of(photos)
    assert db.execute("SELECT * FROM tags").fetchall() == sorted(
        (t, counts[t], users[t]) for t in counts
    )
    listed = (
        "SELECT photo_id, tag FROM photo_tags JOIN photos USING (photo_id) WHERE source != 'pool'"
    )
    assert set(db.execute(listed)) == {(photo[0], tag) for photo in photos for tag in photo[3]}
    expected = []
    for tag in sorted(counts):
        row = Counter(other for photo in photos if tag in photo[3] for other in photo[3] - {tag})
        best = sorted(row, key=lambda other, row=row: (-row[other], -counts[other], other))[:100]
        expected += [(tag, other, row[other]) for other in best]
    assert db.execute("SELECT * FROM cooccurrence").fetchall() == expected


@given(
    st.lists(st.dictionaries(st.integers(0, 2), st.integers(1, 2**31 - 1), min_size=1), min_size=1)
)
def test_json_rows_equal_the_standard_librarys(rows):
    names = ["c++", "são", "x" * 40]
    tags, backwards = Vocabulary.of(pa.array(names)), np.arange(len(rows))[::-1].copy()
    numbers, counts = np.array([pair for row in rows for pair in row.items()], np.int32).T.copy()
    lists = Ragged.of_lengths(np.array(list(map(len, rows))), numbers)
    objects = [{names[tag]: count for tag, count in row.items()} for row in rows[::-1]]
    dumped = partial(json.dumps, separators=(",", ":"), ensure_ascii=False)
    assert json_rows(lists, backwards, tags, counts).to_pylist() == list(map(dumped, objects))
    assert json_rows(lists, backwards, tags).to_pylist() == [dumped([*row]) for row in objects]


def test_chunks_of_long_photos_stay_small(db):
    fill(db, [(str(n), "ann", n, " ".join(f"t{n + t}" for t in range(3000))) for n in range(3)])
    corpus = read_corpus(db)
    postings = invert(corpus.photo_tags, corpus.owners, len(corpus.tags))
    chunks = index.cooccurrence(corpus.photo_tags, postings, 3, len(corpus.tags), SILENT)
    sizes = [len(whole.tags) for _, whole in chunks]
    assert sum(sizes) > 9_000_000
    assert max(sizes) < 2_000_000
    assert all((np.diff(corpus.photo_tags[photo]) > 0).all() for photo in range(3))


def test_a_photo_has_a_tag_once_and_no_machine_tags(db):
    fill(db, [("1", "ann", 5, "Sea sea S.E.A geo:lat=1 ?"), ("2", "ann", 6, "a:b=c")])
    corpus = read_corpus(db)
    assert (corpus.photo_count, corpus.tags.texts(corpus.photo_tags.values.tolist())) == (
        1,
        ["sea"],
    )


def test_undated_photos_go_by_id_shorter_first(db):
    fill(db, [(photo, "ann", None, f"t{photo}") for photo in ["10", "9", "b", "100", "0a"]])
    corpus = read_corpus(db)
    assert corpus.tags.texts(corpus.photo_tags.values.tolist()) == [
        "t9",
        "tb",
        "t0a",
        "t10",
        "t100",
    ]
    assert (corpus.times.tolist(), corpus.dated) == ([0, 1, 2, 3, 4], False)


@given(
    st.lists(st.lists(st.integers(1, 5) | st.integers(250, 260), min_size=1), min_size=1),
    st.integers(1, 6),
)
def test_top_lists_equal_a_stable_sort(counts, limit):
    """Each row's own tag is its last, and the counts straddle the shared bucket."""
    tags = [np.arange(len(row), dtype=np.int32) for row in counts]
    offsets = np.cumsum([0, *map(len, counts)])
    rows = CsrCounts(offsets, np.concatenate(tags), np.concatenate(counts, dtype=np.int32))
    top = best_of_rows(rows, np.array([row[-1] for row in tags]), limit)
    for number, row in enumerate(counts):
        expected = sorted(enumerate(row[:-1]), key=lambda entry: -entry[1])[:limit]
        assert list(zip(*top[number], strict=True)) == expected


@pytest.mark.parametrize("user", ["owner", "follower", "followed"])
def test_a_user_deleted_by_hand_is_named(db, user):
    fill(db, [("1", "owner", 1, "sea sky")], [("follower", "followed")])
    db.execute("PRAGMA foreign_keys = OFF")
    db.execute("DELETE FROM users WHERE user_id = ?", (user,))
    with pytest.raises(tagfield.TagfieldError, match=f"rows refer to '{user}'"):
        read_corpus(db)
    if user != "owner":
        for read in (tagfield.Store(db).influence, tagfield.Store(db).graph):
            with pytest.raises(tagfield.TagfieldError, match=f"rows refer to '{user}'"):
                read()


def test_tags_met_only_in_pools_are_not_reported_as_counted(db):
    fill(db, [("1", "ann", 1, "sea sand")])
    fill(db, [("2", "bo", 2, "sea gull pier")], pools=[("coast", "2", 2)], source="pool")
    lines = tagfield.Store(db).build(only="cooccurrence")
    assert "2 tags" in lines["tags"] and lines["cooccurrence"].startswith("2 tags, 2 pairs")
