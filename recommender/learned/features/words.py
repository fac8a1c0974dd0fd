"""Features from the letters of a tag."""

import numpy as np

from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.features.candidates import RECENT, Candidates, Features
from tagfield.recommender.learned.queries import normalized, total, weighted
from tagfield.recommender.learned.retrieval import pair_keys
from tagfield.recommender.learned.titles import TITLES

STEM = 4  # the first bytes of a tag


def letters(c: Candidates) -> Features:
    offsets, lengths, utf8 = c.spelled
    yield "length", lengths
    if "alike" in c.on:
        shared = spelling.shared_bytes((offsets, utf8), c.found.given_texts)
        yield "shared", shared
        yield "within", (shared == lengths) & (shared > 0)
        yield "beside", c.shares["alike"]

    # One user writes "blogs" where others write "blog".
    starts = utf8.take(offsets[:-1, None] + np.arange(STEM), mode="clip").view(np.uint32)
    stems = pair_keys(np.arange(len(lengths))[:, None], starts.reshape(lengths.shape))
    groups = np.sort(stems, axis=None).searchsorted(stems.ravel())
    has_stem = (lengths >= STEM) & (c.tags >= 0)
    for name, amounts in {"expected": c.expected * has_stem, "habit": c.habit * has_stem}.items():
        pooled = np.bincount(groups, amounts.ravel())[groups].reshape(lengths.shape)
        yield f"stem {name}", np.maximum(pooled - amounts, 0) * has_stem


def text(c: Candidates) -> Features:
    """The title and the description."""
    found = c.found
    if "text" not in c.on:
        return
    offsets, lengths, utf8 = c.spelled
    texts = ["".join(a + b) for a, b in zip(found.titles, found.descriptions, strict=True)]
    shared = spelling.shared_bytes((offsets, utf8), spelling.encoded(texts))
    yield "shared", shared
    yield "within", (shared == lengths) & (shared > 0)
    yield "named", c.among(found.named["text"][0])
    yield "beside", c.shares["text"]
    yield "title words", np.array([*map(len, found.titles)])[:, None]
    yield "description words", np.array([*map(len, found.descriptions)])[:, None]

    # Whether the user's tags follow their titles, and which went with an earlier title.
    titles = _recent_titles(c)
    earlier = spelling.encoded([" ".join(map("".join, each)) for each in titles])
    was_named = spelling.shared_bytes((offsets, utf8), earlier) == np.maximum(lengths, 3)
    was_used = c.recent[:, :TITLES].any(axis=1)
    likeness = np.zeros((len(titles), RECENT), "f4")
    for row, words in enumerate(map(set, found.titles)):
        likeness[row, : len(titles[row])] = [
            len(words.intersection(other)) / len(words.union(other)) for other in titles[row]
        ]
    yield "was named", was_named
    yield "followed", total(c.idf * was_named * was_used) / (total(c.idf * was_named) + 1)
    yield "like title", weighted(normalized(likeness**2), c.recent)
    yield "best likeness", likeness.max(axis=1, keepdims=True)


def _recent_titles(c: Candidates) -> list[list[list[str]]]:
    """For each query with a title, the words of the titles of the user's newest runs."""
    own, corpus, fresh = c.found.sources["own"], c.found.corpus, c.queries.batch.history.records
    is_wanted = (own.positions < TITLES) & own.each(np.array([*map(bool, c.found.titles)]))
    photos, count = own.photos[is_wanted], len(corpus.owners)
    stored = iter(c.titles.read(c.queries.data, corpus.photo_keys[photos[photos < count]]))
    titles: list[list[list[str]]] = [[] for _ in c.tags]
    for row, photo in zip(own.rows[is_wanted].tolist(), photos.tolist(), strict=True):
        title = next(stored) if photo < count else fresh[photo - count].title
        titles[row].append(spelling.words(title))
    return titles
