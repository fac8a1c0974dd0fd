"""Small stores to evaluate on, and the answers that an evaluation gave."""

import json
from collections import defaultdict

from plain import random_data

import tagfield

START = 1_500_000_000


def folksonomy(db, dated=True):
    """A store whose photos have items, places and titles, and many equal times."""
    random_data(1, users=50, photos=900, tags=150, most_tags=9).write(db)
    with db.writing():
        db.execute(
            "UPDATE photos SET uploaded = iif(?1, ?2 + 3600 * uploaded, NULL), item_id = 'i' || id,"
            " latitude = 40 + id % 7 / 100.0, longitude = -70.123456, title = 'view ' || id % 9",
            (dated, START),
        )
        db.execute("UPDATE photos SET item_id = 'i' || (photo_id % 300)")
        db.execute("UPDATE pools SET added = ? + 3600 * added", (START,))
    return tagfield.Store(db)


def answers(store, folder, **settings):
    """Each method's tags for each query number."""
    store.evaluate(trec=folder, **settings)
    found = defaultdict(lambda: defaultdict(list))
    for path in folder.glob("*.run"):
        for query, _, tag, *_ in map(str.split, path.read_text().splitlines()):
            found[path.stem][int(query.rpartition(".")[2])].append(tag)
    return found


def exported_queries(folder, name="test"):
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
