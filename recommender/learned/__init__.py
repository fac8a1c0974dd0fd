"""`learned`, the default method: candidates from every context, put in order by a trained ranker.

A query's `view` of the corpus yields `evidence`, and from that come candidates and their
`features`, some of which read an `embedding`. `factorising`, `examples` and `training` make the
`ranker`, which is that embedding, a `network` and `trees`.
"""

import numpy as np

from tagfield.core.arrays import load_arrays
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import StageOutput, StageRecord
from tagfield.recommender.batch import Batch
from tagfield.recommender.kernels import KEEP_FIRST
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.explaining import learned_reasons
from tagfield.recommender.learned.features import feature_matrix
from tagfield.recommender.learned.ranker import Ranker
from tagfield.recommender.learned.rows import Weighted, kept, peaks, repeated, side_by_side, spread
from tagfield.recommender.learned.view import View
from tagfield.recommender.rankings import Rankings, ranked
from tagfield.recommender.training_data import TrainingData

__all__ = ["Ranker", "learned_reasons", "listed", "load_ranker", "rank_learned", "ranker_stage"]


def load_ranker(records: dict[str, StageRecord]) -> Ranker | None:
    return load_arrays(Ranker, records["ranker"].folder) if "ranker" in records else None


def ranker_stage(
    db: Database, model: TrainingData, random_seed: int, reporter: Reporter
) -> StageOutput | None:
    """None if the model has too few photos. `db` is read only for those photos' titles."""
    # These load Arrow and LightGBM, which answering should not wait for.
    from tagfield.recommender.learned import examples, training

    examiner = examples.Examiner(db, model.index, random_seed)
    if len(examiner.usable) < training.MIN_PHOTOS:
        return None
    table = training.tabulate(examiner, reporter)
    if np.count_nonzero(table.labels) < training.MIN_ANSWERS:
        return None
    summary = {"queries": examiner.query_count, "candidates": len(table.labels)}
    return StageOutput(training.fit(table, examiner.embedding, random_seed, reporter), summary)


def rank_learned(batch: Batch, limit: int) -> Rankings:
    model = batch.model
    evidence = Evidence(View.of_all(model.corpus, model.index.postings, batch.queries))
    if (ranker := model.ranker) is None or evidence.is_blank.all():
        return listed(model, evidence, evidence.mixed, limit)
    aligned = model.once("embedding", lambda: ranker.embedding.aligned(model.corpus))
    candidates = evidence.tags, ranker.scores(feature_matrix(evidence, aligned))
    scored = side_by_side([candidates, _below(candidates, evidence.mixed)])
    return listed(model, evidence, scored, limit)


def listed(model: TrainingData, evidence: Evidence, scored: Weighted, limit: int) -> Rankings:
    """The scored tags, then the commonest, which score 0.

    A blank query gets tags by their share of the users instead. The ranker would have only the
    latest uploads to go by, and they are a worse guide.
    """
    corpus, given, parts = model.corpus, evidence.view.queries.given, [scored]
    length = min(limit + given.lengths.max(), len(corpus.tags))
    if evidence.is_blank.any():
        tags, scores = scored
        is_informed = ~spread(tags, evidence.is_blank)
        by_users = model.once("tags by users", lambda: np.argsort(-corpus.tag_users, kind="stable"))
        usual = repeated(by_users[:length], len(given))
        usual = kept(usual, spread(usual, evidence.is_blank))
        shares = corpus.tag_users[usual.values] / (len(corpus.users) + 1)
        parts = [(kept(tags, is_informed), scores[is_informed]), (usual, shares)]
    filler = repeated(np.arange(length), len(given))
    entries, points = side_by_side([*parts, (filler, np.zeros(len(filler.values)))])
    return ranked(entries, points, given, len(corpus.tags), limit, rule=KEEP_FIRST)


def _below(first: Weighted, rest: Weighted) -> Weighted:
    """The rest, in the same order, with scores under all of the first."""
    (tags, scores), lowest = rest, -peaks(first[0], -first[1])
    ceilings = np.where(first[0].lengths > 0, lowest, 1)
    return tags, spread(tags, ceilings) * scores / (1 + scores)
