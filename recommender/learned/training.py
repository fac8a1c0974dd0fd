"""From training queries to a ranker."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from threadpoolctl import threadpool_limits

from tagfield.core.arrays import Array
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter
from tagfield.recommender.learned.embedding import Embedding
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.examples import Examiner, Examples
from tagfield.recommender.learned.features import feature_matrix
from tagfield.recommender.learned.network import Scaling, train_network
from tagfield.recommender.learned.ranker import Ranker, starting_score
from tagfield.recommender.learned.rows import among, ranks, spread, sums
from tagfield.recommender.learned.trees import DEPTH, Trees

MIN_PHOTOS = 200  # with a new set of two or more tags
MIN_ANSWERS = 500  # right candidates in the training table
MEMBERS = 2
ROUNDS = 40
SURE_RANKS, MIN_KEPT = 12, 0.1  # a wrong candidate's odds of being kept fall with its rank
BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.12,
    "num_leaves": 31,
    "max_depth": DEPTH,
    "min_sum_hessian_in_leaf": 20,
    "lambda_l2": 100,
    "feature_fraction": 0.25,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "use_missing": False,
    "force_col_wise": True,
    "num_threads": 1,  # members train side by side, so no sum depends on the number of cores
    "verbose": -1,
}


@dataclass(frozen=True)
class Table:
    """One row for each sampled candidate of each training query."""

    features: Array
    labels: Array
    weights: Array


def tabulate(examiner: Examiner, reporter: Reporter) -> Table:
    parts, done = [], 0
    for batches in examiner.rounds():
        for queries, part in in_threads(_rows, batches):
            parts.append(part)
            done += queries
            reporter.progress("cutting training queries", done, examiner.query_count)
    return Table(*map(np.concatenate, zip(*parts, strict=True)))


def _rows(examples: Examples) -> tuple[int, tuple[Array, Array, Array]]:
    """Most wrong candidates far down the mixture are left out, and the rest weigh more."""
    evidence = Evidence(examples.view)
    tags = evidence.tags
    right = among(tags, examples.answers)
    odds = (SURE_RANKS / (ranks(tags, evidence.mixture) + 1)).clip(MIN_KEPT, 1)
    odds[right] = 1
    chosen = (examples.random.random(len(odds)) < odds) & spread(tags, sums(tags, right) > 0)
    # Between counting each hidden tag once, as P@k does, and each query, as MAP does.
    weights = spread(tags, (4 / examples.answers.lengths) ** 0.35) / odds
    features = feature_matrix(evidence, examples.aligned)
    rows = features[chosen], right[chosen], weights[chosen].astype(np.float32)
    return len(examples.view), rows


def fit(table: Table, embedding: Embedding, random_seed: int, reporter: Reporter) -> Ranker:
    scaling = Scaling.of(table.features)
    inputs, labels = scaling.apply(table.features), table.labels.astype(np.float32)

    def train_member(member: int) -> tuple[Array, list[dict[str, Any]]]:
        random = np.random.default_rng([random_seed, member])
        network, scores = train_network(inputs, labels, table.weights, random)
        own = slice(member, None, MEMBERS)  # trees are slow to grow, so members share the rows
        data = lightgbm.Dataset(
            np.ascontiguousarray(inputs[own]),
            labels[own].copy(),
            weight=table.weights[own].copy(),
            init_score=starting_score(scores[own]),
        )
        booster = lightgbm.train(BOOSTING | {"seed": int(random.integers(2**31))}, data, ROUNDS)
        return network, booster.dump_model()["tree_info"]

    networks, trees = [], []
    reporter.progress("training the ranker", 0, MEMBERS)
    with threadpool_limits(1, "blas"):
        for network, grown in in_threads(train_member, range(MEMBERS)):
            networks.append(network)
            trees += grown
            reporter.progress("training the ranker", len(networks), MEMBERS)
    return Ranker(embedding, scaling, np.array(networks), Trees.of(trees))
