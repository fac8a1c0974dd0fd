"""`learned`, the default method: candidates from every source, scored by a trained network.

For some `queries`, `retrieval` finds photos (`neighbors`) and draws candidate tags from them, and
the `network` turns their `features` into probabilities. `training` replays the store's photos.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field
lazy from threadpoolctl import threadpool_limits

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.reporter import Reporter
from tagfield.recommender.interface import Reason, Recommender
from tagfield.recommender.kernels import KEEP_FIRST
from tagfield.recommender.learned.embedding import Embedding
from tagfield.recommender.learned.explaining import reasons
from tagfield.recommender.learned.features import feature_values
from tagfield.recommender.learned.features.candidates import Candidates
from tagfield.recommender.learned.network import Scaling, Table, probabilities, train_ensemble
from tagfield.recommender.learned.queries import Queries, top
from tagfield.recommender.learned.retrieval import CANDIDATES, CandidateGenerator
from tagfield.recommender.learned.titles import RecentTitles
from tagfield.recommender.learned.training import TrainingQuerySampler, tabulate
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings

MIN_PHOTOS = 200  # with a new set of two or more tags
MIN_ANSWERS = 500  # right candidates in the training table
COMPLETIONS = 32  # further candidates for a prefix from the mixture, and as many common ones


class LearnedSettings(MethodSettings):
    training_queries: int = Field(40_000, ge=100, le=200_000, description="the most to train on")
    members: int = Field(2, ge=1, le=16, description="networks whose log odds are averaged")
    epochs: float = Field(2, gt=0, le=100, description="passes of each over the training table")


@dataclass(frozen=True)
class FeatureData:
    """What features read besides the index."""

    embedding: Embedding
    titles: RecentTitles


@dataclass(frozen=True)
class Ranker:
    """What `learned` trains. It suits any index of its store."""

    feature_data: FeatureData
    scaling: Scaling
    networks: Array  # (members, parameters)


class Learned(Recommender):
    """A score is the probability that the tag will be used."""

    settings: LearnedSettings
    state: Ranker | None = None
    build_stage, untrained = "ranker", "a fixed mixture"

    @property
    def inputs(self) -> tuple[str, ...]:
        return "tags", "user", "history", "time", "place", "item", "taken", "title", "description"

    @property
    def gives_probabilities(self) -> bool:
        return self.state is not None

    def lacks(self) -> list[str]:
        return [] if self.state else ["fixed mixture"]

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int] | None:
        if not (made := self.training_table(rng, reporter)):
            return None
        feature_data, scaling, table = made
        networks = train_ensemble(table, self.settings.members, self.settings.epochs, rng, reporter)
        self.state = Ranker(feature_data, scaling, networks)
        return {"queries": table.query_count, "candidates": len(table.labels)}

    def training_table(
        self, rng: np.random.Generator, reporter: Reporter
    ) -> tuple[FeatureData, Scaling, Table] | None:
        """None if the data is too little to learn from."""
        sampler = TrainingQuerySampler(self.data, self.settings.training_queries, rng)
        if len(sampler.usable) < MIN_PHOTOS:
            return None
        with threadpool_limits(1, "blas"):  # our own threads fill the cores
            feature_data = FeatureData(Embedding.fit(self.data.index), RecentTitles.of(self.data))
            scaling, table = tabulate(sampler, partial(self.features, feature_data), reporter)
        return (feature_data, scaling, table) if table.labels.sum() >= MIN_ANSWERS else None

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        """The candidates, a prefix's further ones, the rest of the mixture, then common tags."""
        found = CandidateGenerator(Queries(self.data, queries, np.arange(len(queries))))
        rest, weights = found.mixed
        parts, ceiling = [], np.ones((len(queries), 1))
        if self.state:
            tags, mixture = top(rest, weights, CANDIDATES)
            scores = self._probabilities(self.state, found, tags, mixture)
            parts.append((tags, scores))
            lowest = scores.min(axis=1, keepdims=True, where=tags >= 0, initial=1)
            ceiling = lowest / 1000
            if queries.has_prefix:
                # They stay below the usual candidates, so a prefix only filters the usual list.
                more, more_mixture = _completions(found)
                both = np.hstack([tags, more]), np.hstack([mixture, more_mixture])
                scores = self._probabilities(self.state, found, *both)[:, CANDIDATES:]
                parts.append((more, _below(lowest, scores)))
            else:
                width = (rest[(tags >= 0).sum(axis=1) < k] >= 0).sum(axis=1).max(initial=0)
                rest, weights = rest[:, :width], weights[:, :width]
        parts.append((np.where(weights > 0, rest, -1), _below(ceiling, weights)))
        common = _commonest(found.queries, k + queries.given.lengths.max())
        tags, scores = map(np.hstack, zip(*parts, (common, np.zeros(common.shape)), strict=True))
        listed = tags >= 0
        entries = Ragged.of_lengths(listed.sum(axis=1), tags[listed])
        return queries.rank(entries, scores[listed], k, rule=KEEP_FIRST)

    def _probabilities(
        self, ranker: Ranker, found: CandidateGenerator, tags: Array, mixture: Array
    ) -> Array:
        inputs = ranker.scaling.inputs(self.features(ranker.feature_data, found, tags, mixture))
        return probabilities(ranker.networks, inputs).reshape(tags.shape)

    def features(
        self, fitted: FeatureData, found: CandidateGenerator, tags: Array, mixture: Array
    ) -> dict[str, Array]:
        """Of the candidate `tags` (queries, n), which have those weights in the fixed mixture."""
        aligned = self.data.once(self, lambda: fitted.embedding.aligned(self.data.corpus))
        return feature_values(Candidates(found, tags, mixture, aligned, fitted.titles))

    def explain(
        self, queries: QueryBatch, row: int, ranks: Mapping[int, int]
    ) -> list[list[Reason]]:
        return reasons(Queries(self.data, queries, np.array([row])), [*ranks])


def _below(ceilings: Array, scores: Array) -> Array:
    """In the same order, between 0 and the ceiling."""
    scores = np.maximum(scores, 0, dtype=float)
    return np.asarray(ceilings * scores / (1 + scores))


def _commonest(queries: Queries, count: int) -> Array:
    """(queries, n) The commonest tags that each may see and that begin with its prefix."""
    width = min(2 * count, len(queries.corpus.tags))
    tags = np.tile(np.arange(width, dtype=np.int32), (len(queries), 1))
    for row in range(len(queries)):
        if (completions := queries.batch.completions(row)) is not None:
            built = completions[completions < len(queries.corpus.tags)][:width]
            tags[row] = np.pad(built, (0, width - len(built)), constant_values=-1)
    if queries.has_hidden.any():
        tags[queries.usage(tags).only_hidden] = -1
    return tags


def _completions(found: CandidateGenerator) -> tuple[Array, Array]:
    """(queries, 2 * COMPLETIONS) Tags with the prefix that are no candidates, and weights."""
    queries, (tags, weights) = found.queries, found.mixed
    usual = top(tags, weights, CANDIDATES)[0]
    is_new = [
        queries.batch.completes(n, row) & ~np.isin(row, usual[n]) for n, row in enumerate(tags)
    ]
    mixed, mixture = top(tags, np.where(is_new, weights, 0), COMPLETIONS)
    common = np.full(mixed.shape, -1, np.int32)
    for n, row in enumerate(_commonest(queries, COMPLETIONS)):
        unseen = row[~np.isin(row, tags[n])][:COMPLETIONS]
        common[n, : len(unseen)] = unseen
    has_prefix = np.array([[bool(query.prefix)] for query in queries.records])
    return np.where(has_prefix, np.hstack([mixed, common]), -1), np.hstack([mixture, 0 * mixture])
