"""A tag as its user would spell it."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.training_data import TrainingData


def labels(
    data: TrainingData, queries: QueryBatch, rows: Array, tags: Array, texts: list[str]
) -> list[str]:
    """The user's usual spelling of each tag, or else the commonest.

    Args:
        rows, tags, texts: (n,) The query that each tag is for, its number and its clean form.
    """
    corpus, users, is_built = data.corpus, queries.users[rows], tags < queries.tags.first_new
    found = texts.copy()
    if len(corpus.spellings.commonest):
        built = corpus.labels(users[is_built], tags[is_built])
        for place, label in zip(np.flatnonzero(is_built).tolist(), built, strict=True):
            found[place] = label
    for place, row in enumerate(rows.tolist() if any(queries.uploads) else ()):
        label, photos = own.spelling(texts[place]) if (own := queries.uploads[row]) else ("", 0)
        # The history's spelling takes over once it is as common as all the earlier uses.
        differs = photos and label != found[place]
        if differs and photos >= _built_uses(data, users[place], tags[place]):
            found[place] = label
    return found


def _built_uses(data: TrainingData, user: int, tag: int) -> int:
    corpus, postings = data.corpus, data.index.postings
    if user < 0 or tag >= len(corpus.tags):
        return 0
    runs = postings.tag_runs[tag]
    start, stop = runs.searchsorted(corpus.user_photos[user : user + 2].astype(runs.dtype))
    return int(postings.runs[runs[start:stop]].sum())
