"""FolkRank, user-based CF and EASE beside plain scipy, fitting and answering, on real posts."""

import sys
import tempfile
from itertools import batched
from pathlib import Path

import numpy as np
from measure import REAL_DATA, ROOT, print_table, timed

import tagfield
from tagfield.core.compiled import in_threads
from tagfield.recommender.models import Models
from tagfield.recommender.query_batch import BATCH_SIZE, QueryBatch

sys.path.append(str(ROOT / "tests" / "support"))
from plain_baselines import Folksonomy

SETS = {
    "BibSonomy": ("bibsonomy-split/train.csv", {}),
    "Last.fm": ("formats/hetrec-lastfm", {"since": "2005-01-01"}),
}
DEPTH = 100


def ours(store, name, queries):
    """Each query's best score. The model is fitted anew."""
    data = store.recommender.data()
    model = Models(data, store.methods)[name]
    records = [tagfield.Query(user=user, item=item, time=time) for user, item, time, _ in queries]

    def answer(batch):
        return model.rank(QueryBatch.of(data, batch), DEPTH).scores[:, 0]

    return np.concatenate([*in_threads(answer, batched(records, BATCH_SIZE, strict=False))])


def plain(folksonomy, name, queries):
    rows = getattr(folksonomy, name.replace("-", "_"))(queries)
    return np.array([np.sort(row[np.argpartition(-row, DEPTH)[:DEPTH]])[-1] for row in rows])


def compare(label, store):
    photos = store.table("photos").sort_values("uploaded", kind="stable")
    posts = [
        (photo.user_id, photo.item_id, int(photo.uploaded), tags)
        for photo in photos.itertuples()
        if (tags := photo.tags.split())
    ]
    folksonomy = Folksonomy(posts)
    queries = list({user: (user, item, time, []) for user, item, time, _ in posts}.values())
    for name in ("folkrank", "user-cf", "ease"):
        seconds, found = timed(ours, store, name, queries, repeat=2)
        peer, expected = timed(plain, folksonomy, name, queries, repeat=2)
        yield {
            "data": label,
            "method": name,
            "queries": len(queries),
            "tagfield, s": seconds,
            "scipy, s": peer,
            "ratio": peer / seconds,
            "same best score": f"{np.isclose(found, expected, atol=1e-4).mean():.1%}",
        }


if __name__ == "__main__":
    rows = []
    for label, (path, settings) in SETS.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            tagfield.open(Path(folder, "store.db"), create=True) as store,
        ):
            store.import_files(REAL_DATA / path, **settings)
            store.build(only="cooccurrence")
            rows += compare(label, store)
    print_table("Baselines", rows)
