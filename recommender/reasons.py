"""Where a suggested tag came from."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tagfield.config.methods import Fusion, Scoring
from tagfield.db.arrays import Array, spanned
from tagfield.recommender.batch import Batch
from tagfield.recommender.contexts import photo_ranges

MOST_SOURCES = 3
WHOSE = {
    "collective": "everyone's photos",
    "personal": "the user's own photos",
    "contacts": "contacts' photos",
    "community": "the community's photos",
    "groups": "group pools",
}


@dataclass(frozen=True)
class Reason:
    context: str
    text: str
    sources: tuple[str, ...] = ()  # the contacts or groups that have the tag most


def reasons(batch: Batch, name: str, query: int, tags: list[int], limit: int) -> list[list[Reason]]:
    """For each of `tags`, the scorers within the method that put it on their lists."""
    method = batch.methods[name]
    if isinstance(method, Scoring) and method.scorer == "learned":
        from tagfield.recommender.learned import learned_reasons  # it is built on this module

        return learned_reasons(batch, query, tags)
    listed = batch.rank(name, limit).tags[query].tolist()
    if isinstance(method, Fusion):
        parts = [reasons(batch, p, query, tags, method.depth or batch.depth) for p in method.parts]
        return [
            list(dict.fromkeys(reason for part in by_part for reason in part))
            if tag in listed
            else []
            for tag, *by_part in zip(tags, *parts, strict=True)
        ]

    def reason(tag: int, names: tuple[str, ...]) -> Reason:
        text = f"no. {listed.index(tag) + 1} in {WHOSE[method.context]} ({name})"
        return Reason(method.context, f"{text}: {', '.join(names)}" if names else text, names)

    found = zip(tags, sources(batch, method, query, tags), strict=True)
    return [[reason(tag, names)] if tag in listed else [] for tag, names in found]


def sources(batch: Batch, method: Scoring, query: int, tags: list[int]) -> list[tuple[str, ...]]:
    """The contacts or groups that most often have each tag, with a given tag if any do."""
    if method.context in ("collective", "personal"):
        return [()] * len(tags)
    corpus, user = batch.model.corpus, batch.queries.users[query]
    starts, stops = photo_ranges(batch.model, method, user)
    if method.context == "groups":
        groups = corpus.memberships[user] if user >= 0 else starts
        pools = corpus.pools.take(groups)
        photos, holders, names = pools.values, groups[pools.rows], corpus.groups
    else:
        photos = spanned(starts, stops - starts)
        holders, names = corpus.owners[photos], corpus.users
    entries = corpus.photo_tags.take(photos)
    photo_of_entry = entries.rows
    has_given = np.zeros(len(photos), np.bool_)
    has_given[photo_of_entry[np.isin(entries.values, batch.queries.given[query])]] = True

    def best(holding: Array) -> tuple[str, ...]:
        counted = holding[has_given[holding]] if has_given[holding].any() else holding
        commonest = Counter(holders[counted].tolist()).most_common(MOST_SOURCES)
        return tuple(names[holder] for holder, _ in commonest)

    return [best(photo_of_entry[entries.values == tag]) for tag in tags]
