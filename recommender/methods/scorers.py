"""Scorers: from a context's counts to ranked tags."""

from collections.abc import Callable, Iterator

import numpy as np

from tagfield.config.methods import Scoring
from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.build import TOP
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.kernels import KEEP_FIRST, Totals, most_used, rae_scores, related_tags
from tagfield.recommender.rankings import Rankings, ranked, ranked_one_by_one

Scorer = Callable[[ContextCounts, Scoring, int], Rankings]

_LONGS, _INTS = np.zeros(0, np.int64), np.zeros(0, np.int32)
_NO_TOTALS = Totals(_LONGS, _LONGS, _INTS, _INTS, _LONGS, False)


def hu(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Hu eq. 8-12. Each given tag lists its best m; Sum adds measures, and Vote counts lists."""
    jaccard = method.measure == "jaccard"
    if context.is_collective and not jaccard and method.m <= TOP:
        rows, totals = context.top_rows(), _NO_TOTALS
    else:
        rows = context.rows()
        totals = context.totals() if jaccard or context.is_collective else _NO_TOTALS
    lists, measures = related_tags(rows, totals, jaccard, method.m)
    points = np.ones(measures.size) if method.scorer == "vote" else measures.ravel()
    given = context.queries.given
    entries = Ragged(given.offsets * method.m, lists.ravel())
    rankings = ranked(entries, points, given, len(context.model.corpus.tags), limit)
    return _or_priors(rankings, context, method, limit)


def rae(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Rae eq. 3."""
    rankings = Rankings(*rae_scores(context.rows(), context.totals(), limit))
    return _or_priors(rankings, context, method, limit)


def popular(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    given = context.queries.given
    return Rankings(*most_used(context.totals(), given.offsets, given.values, limit))


def _or_priors(rankings: Rankings, context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Hu §7: a query with no given tags gets o(s)/Σo."""
    cold = context.queries.given.lengths == 0
    if cold.any():
        tags, counts = popular(context, method, limit)
        sums = context.totals().sums[context.set_of_query[cold]]
        rankings.tags[cold], rankings.scores[cold] = tags[cold], counts[cold] / sums[:, None]
    return rankings


def recent(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Hu's PT. A tag of the newest photo scores 1, of the one before 1/2, and so on."""
    candidates = (
        (tags[::-1], (1 / np.arange(1, len(ages) + 1)).repeat(lengths[::-1]))
        for tags, lengths, ages in _histories(context)
    )
    tag_count = len(context.model.corpus.tags)
    return ranked_one_by_one(candidates, context.queries.given, tag_count, limit, rule=KEEP_FIRST)


def bll(context: ContextCounts, method: Scoring, limit: int) -> Rankings:
    """Kowald et al.'s base-level learning: ln Σ (age + 1)^−0.5 over the user's uses of a tag."""
    candidates = (
        (tags, (1 / np.sqrt(ages + 1)).repeat(lengths))
        for tags, lengths, ages in _histories(context)
    )
    tag_count = len(context.model.corpus.tags)
    return ranked_one_by_one(candidates, context.queries.given, tag_count, limit, as_log=True)


def _histories(context: ContextCounts) -> Iterator[tuple[Array, Array, Array]]:
    """For each query, its user's earlier photos: all their tags, and each one's size and age."""
    corpus, queries = context.model.corpus, context.queries
    for user, time in zip(queries.users.tolist(), queries.times.tolist(), strict=True):
        first, stop = corpus.user_photos[user : user + 2] if user >= 0 else (0, 0)
        stop = first + corpus.times[first:stop].searchsorted(time)
        offsets = corpus.photo_tags.offsets[first : stop + 1]
        tags = corpus.photo_tags.values[offsets[0] : offsets[-1]]
        yield tags, offsets[1:] - offsets[:-1], time - corpus.times[first:stop]
