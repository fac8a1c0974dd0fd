"""The steps that executors run, with blocks delivered in this process and in a random order."""

import pickle
import random
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import pyarrow as pa
import pytest
from plain import random_data
from stores import fill

import tagfield
from tagfield.config.build import TagSettings
from tagfield.core.errors import DataError, TagfieldError
from tagfield.etl.spark.pairs import Counting
from tagfield.etl.spark.tags import Tagging, ranked, summed_usage

pytestmark = pytest.mark.spark


@dataclass
class Desk:
    """Stands in for Post."""

    tasks: list  # of lists of (part, block)
    draw: random.Random

    def __add__(self, other):
        return replace(self, tasks=self.tasks + other.tasks)

    def held(self):
        return [[block for _, block in task] for task in self.tasks if task]

    def then(self, step):
        return replace(self, tasks=[list(step(blocks)) for blocks in self.held()])

    def exchanged(self):
        sent, received = [item for task in self.tasks for item in task], defaultdict(list)
        for part, block in self.draw.sample(sent, len(sent)):
            received[part].append((part, pickle.loads(pickle.dumps(block))))
        return replace(self, tasks=list(received.values()))


def cleaned(photos, tagging):
    rows = defaultdict(list)
    for photo_id, user_id, _, tags in photos:
        row = {"photo_id": photo_id, "user_id": user_id, "tags": "\t".join(sorted(tags))}
        rows[int(user_id[1:]) % tagging.parts].append(row)
    tasks = [list(tagging.clean([(n, pa.Table.from_pylist(rows[n]))])) for n in rows]
    return Desk(tasks, random.Random(0))


@pytest.mark.parametrize("seed", range(12))
def test_any_number_of_parts_gives_the_local_tables(db, seed):
    draw = random.Random(seed)
    data = random_data(seed, users=30, photos=400, tags=300, most_tags=20)
    data.write(db)
    rules = {"min_tags": draw.choice([1, 3]), "min_users": draw.choice([1, 4])}
    rules["stop_tag"] = [min(next(photo[3] for photo in data.photos if photo[3])).upper()]
    tagfield.Store(db).build(only="cooccurrence", **rules)

    tagging = Tagging([1, 2, 7, 25][seed % 4], TagSettings.of(**rules))
    parts = cleaned(data.photos, tagging)
    if rules["min_users"] > 1:
        parts = tagging.without_rare_tags(parts)
    usage, tags, pairs = tagging.usage(parts), [], []
    for texts, sums in map(summed_usage, usage.held()):
        tags += zip(texts.dictionary.to_pylist(), *sums.T.tolist(), strict=True)
    counting = Counting(tagging.parts, sum(len(part.owners) for (part,) in parts.held()))
    for top, _ in map(counting.finish, counting(ranked(parts, usage)).held()):
        texts = top.vocabulary.texts
        named = (texts.take(numbers).to_pylist() for numbers in (top.row_tags, top.rows.tags))
        pairs += zip(*named, top.rows.counts.tolist(), strict=True)

    assert sorted(tags) == db.execute("SELECT * FROM tags").fetchall()
    expected = db.execute("SELECT * FROM cooccurrence").fetchall()
    assert sorted(pairs, key=lambda pair: pair[0]) == expected
    assert max(Counter(pair[0] for pair in expected).values()) == 100


def test_a_tag_on_every_photo_does_not_swamp_its_home():
    photos = [(str(n), f"u{n}", 0, {"everywhere", f"rare{n}"}) for n in range(8000)]
    tagging, counting = Tagging(8, TagSettings.of()), Counting(8, len(photos))
    parts = cleaned(photos, tagging)
    shuffle = ranked(parts, tagging.usage(parts))
    for step in (counting.count, counting.add_up):
        shuffle = shuffle.then(step).exchanged()
        loads = [sum(len(pairs.rows.tags) for pairs in reducer) for reducer in shuffle.held()]
        assert max(loads) < 2 * min(loads)


def test_without_java_or_pyspark_the_message_says_what_to_install(db, cli, monkeypatch, tmp_path):
    fill(db, [("1", "ann", 5, "sea sky")])
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TagfieldError, match="install Java 17") as refusal:
        tagfield.Store(db).build(engine="spark")
    assert not isinstance(refusal.value, DataError)
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert "pip install '.[spark]'" in cli("spark", "in", "-o", tmp_path, code=1).stderr
