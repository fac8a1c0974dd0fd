"""The papers' scorers: from a context's counts to ranked tags. They learn nothing."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from tagfield.config.methods import MAX_LIST_LENGTH, ContextSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.build import TOP
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.kernels import GivenRows, Totals, most_used, rae_scores, related_tags
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.sources import sources

WHOSE = {
    "collective": "everyone's photos",
    "personal": "the user's own photos",
    "contacts": "contacts' photos",
    "community": "the community's photos",
    "groups": "group pools",
}
_LONGS, _INTS = np.zeros(0, np.int64), np.zeros(0, np.int32)
_NO_TOTALS = Totals(_LONGS, _LONGS, _INTS, _INTS, _LONGS, False)


class ContextScorer(Recommender):
    """A method that draws on one context, in which o(s) photos have tag s and c(s,q) also q."""

    settings: ContextSettings
    reads: tuple[str, ...] = ("tags",)  # besides what finds the context

    @property
    def inputs(self) -> tuple[str, ...]:
        finders = {"collective": (), "personal": ("user", "history")}
        return (*self.reads, *finders.get(self.settings.context, ("user",)))

    def counts(self, queries: QueryBatch) -> ContextCounts:
        return ContextCounts.of(self.data, self.settings, queries)

    def explain(
        self, queries: QueryBatch, row: int, ranks: Mapping[int, int]
    ) -> list[list[Reason]]:
        context = self.settings.context
        named = sources(self.data, self.settings, queries, row, list(ranks))
        texts = (f"no. {rank} in {WHOSE[context]} ({self.name})" for rank in ranks.values())
        return [
            [Reason(context, f"{text}: {', '.join(names)}" if names else text, names)]
            for text, names in zip(texts, named, strict=True)
        ]

    def lacks(self) -> list[str]:
        return [lack] if (lack := self.data.lack(self.settings.context)) else []

    def can_answer(self) -> bool:
        return not self.lacks()


class Popular(ContextScorer):
    """o(s), whatever is given."""

    reads = ()

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        return _most_used(queries, self.counts(queries).totals, k)


class Rae(ContextScorer):
    """Rae eq. 3, as a log: o(s)/Σo times, for each given q, c(s,q)/o(q), or ε where that is 0."""

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        counts = self.counts(queries)
        rankings = Rankings(*rae_scores(_completing(queries, counts.rows), counts.totals, k))
        return _or_priors(rankings, queries, counts)


class HuSettings(ContextSettings):
    measure: Literal["probability", "jaccard"] = "probability"
    m: int = Field(100, ge=1, le=MAX_LIST_LENGTH)  # the length of each given tag's list


class Sum(ContextScorer):
    """Hu eq. 8-12. Each given q lists its best m by c(s,q)/o(q) or Jaccard, and those are added."""

    settings: HuSettings

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        counts, m = self.counts(queries), self.settings.m
        if counts.is_collective and self.settings.measure == "probability" and m <= TOP:
            rankings = self._ranked(queries, counts.top_rows, _NO_TOTALS, m, k)
        else:
            rankings = self._ranked(queries, counts.rows, self._totals(counts), m, k)
        if queries.has_prefix:
            rows = _completing(queries, counts.rows)
            more = self._ranked(queries, rows, self._totals(counts), max(m, k), k)
            rankings = queries.with_completions(rankings, more)
        return _or_priors(rankings, queries, counts)

    def _totals(self, counts: ContextCounts) -> Totals:
        is_needed = counts.is_collective or self.settings.measure == "jaccard"
        return counts.totals if is_needed else _NO_TOTALS

    def _ranked(
        self, queries: QueryBatch, rows: GivenRows, totals: Totals, m: int, k: int
    ) -> Rankings:
        lists, measures = related_tags(rows, totals, self.settings.measure == "jaccard", m)
        entries = Ragged(rows.offsets * m, lists.ravel())
        return queries.rank(entries, self._points(measures.ravel()), k)

    def _points(self, measures: Array) -> Array:
        return measures


class Vote(Sum):
    """As Sum, but a tag scores the number of lists that it is on."""

    def _points(self, measures: Array) -> Array:
        return np.ones(len(measures))


def _completing(queries: QueryBatch, rows: GivenRows) -> GivenRows:
    """The rows, with only the tags that begin with their query's prefix."""
    if not (queries.has_prefix and len(rows.tags)):
        return rows
    tags, counts = [], []
    for given, query in enumerate(queries.given.rows.tolist()):
        others, together = rows.row(given)
        kept = queries.completes(query, others)
        tags.append(others[kept])
        counts.append(together[kept])
    fresh = np.cumsum([0, *map(len, tags)]), np.concatenate(tags), np.concatenate(counts)
    return rows._replace(is_stored=np.zeros_like(rows.is_stored), fresh=fresh)


def _most_used(queries: QueryBatch, totals: Totals, k: int) -> Rankings:
    if not queries.has_prefix:
        return Rankings(*most_used(totals, queries.given.offsets, queries.given.values, k))

    def counted(row: int) -> tuple[Array, Array]:
        if not totals.by_tag:
            entries = slice(*totals.offsets[totals.row_of_query[row] :][:2])
            return totals.tags[entries], totals.counts[entries]
        tags = queries.completions(row)
        needed = k + len(queries.given[row])  # lower numbers are commoner
        tags = np.arange(needed) if tags is None else tags[:needed]
        tags = tags[tags < len(totals.counts)]
        tags = tags[totals.counts[tags] > 0]
        return tags, totals.counts[tags]

    return queries.rank_each(map(counted, range(len(queries))), k)


def _or_priors(rankings: Rankings, queries: QueryBatch, counts: ContextCounts) -> Rankings:
    """Hu §7: a query with no given tags gets o(s)/Σo."""
    cold = queries.given.lengths == 0
    if cold.any():
        tags, photos = _most_used(queries, counts.totals, rankings.tags.shape[1])
        sums = counts.totals.sums[counts.set_of_query[cold]]
        rankings.tags[cold], rankings.scores[cold] = tags[cold], photos[cold] / sums[:, None]
    return rankings
