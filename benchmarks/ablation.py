"""What each family of `learned`'s features adds, on validation splits of the training parts."""

import argparse
from dataclasses import replace

import numpy as np
from measure import print_table
from quality import SIMULATED, Data, geometric_mean, scored
from worlds import REAL_SETS

from tagfield.config.evaluate import METRICS
from tagfield.config.recommend import Query
from tagfield.core.reporter import SILENT
from tagfield.recommender.learned import examples, listed, training
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.features import FAMILIES, feature_columns
from tagfield.recommender.learned.rows import ragged
from tagfield.recommender.learned.view import View
from tagfield.recommender.queries import Queries
from tagfield.recommender.training_data import TrainingData

MAX_QUERIES = 3000  # of a validation split
SEEDS = 3  # one alone moves MAP by as much as most families do
LEFT_OUT = {family: {family} for family in FAMILIES if family != "title"} | {
    "personal and recency": {"personal", "recency"},
    "topic, taste and company": {"topic", "taste", "company"},
}
NO_SOCIAL_DATA = "contacts and groups, as sources too"


def scorer(db, index, test_set):
    """A function that gives the MAP without some families, or None if those have no data."""
    examiner, corpus = examples.Examiner(db, index, 0), index.corpus
    table, embedding = training.tabulate(examiner, SILENT), examiner.embedding
    asked = [Query(tags=q.given, user=q.user, time=q.time) for q in test_set.split.queries]
    evidence = Evidence(View.of_all(corpus, index.postings, Queries.of(corpus, asked)))
    columns = feature_columns(evidence, embedding.aligned(corpus))
    families = [column.split(".")[0] for column in columns]
    candidates = np.array([*columns.values()], np.float32).T

    def score_once(features, seed):
        ranker = training.fit(replace(table, features=features), embedding, seed, SILENT)
        scores = evidence.tags, ranker.scores(candidates)
        lists = listed(TrainingData(index), evidence, scores, test_set.split.settings["depth"])
        return scored(test_set, lists.tags)[:, METRICS.index("map")].mean()

    def score(left_out=(), first_seed=0):
        is_out = np.isin(families, [*left_out])
        if left_out and not table.features[:, is_out].any():
            return None
        features = table.features * ~is_out  # a column of zeros is one that cannot be used
        return np.mean([score_once(features, first_seed + step) for step in range(SEEDS)])

    return score


def ablate(name, protocol, given, labels):
    data = Data.named(name)
    outer = data.training(data.split(protocol, 0))
    changes = {} if given is None else {"given": given, "test_tags": given + 2}
    split = outer.split(protocol, 0, **changes)
    part = outer.training(split)
    index, queries = part.model.index, split.queries[:: len(split.queries) // MAX_QUERIES + 1]
    test_set = part.test_set(replace(split, queries=queries))
    score = scorer(part.db, index, test_set)
    maps = {"nothing": score(), "nothing, other seeds": score(first_seed=SEEDS)}
    maps |= {label: score(LEFT_OUT[label]) for label in labels if label in LEFT_OUT}
    if NO_SOCIAL_DATA not in labels:
        return maps

    # Without their features, contacts and groups still propose candidates and move the mixture.
    has_contacts = len(index.corpus.contacts.values) > 0
    nobody = ragged([[]] * len(index.corpus.users))
    alone = replace(index, corpus=replace(index.corpus, contacts=nobody, memberships=nobody))
    return maps | {NO_SOCIAL_DATA: scorer(part.db, alone, test_set)() if has_contacts else None}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=[*REAL_SETS, SIMULATED])
    parser.add_argument("--protocol", default="latest")
    parser.add_argument("--given", type=int, help="tags a query, if not the protocol's number")
    labels = [*LEFT_OUT, NO_SOCIAL_DATA]
    parser.add_argument("--left-out", nargs="+", choices=labels, default=labels)
    parser.add_argument("--queries", type=int, default=8000, help="training queries")
    options = parser.parse_args()
    examples.MAX_QUERIES = options.queries
    maps = {n: ablate(n, options.protocol, options.given, options.left_out) for n in options.sets}

    rows = [{"left out": "nothing (MAP)"} | {name: m["nothing"] for name, m in maps.items()}]
    for label in ("nothing, other seeds", *options.left_out):
        ratios = {name: m[label] / m["nothing"] for name, m in maps.items() if m[label]}
        if real := [ratio for name, ratio in ratios.items() if name != SIMULATED]:
            ratios["real sets"] = geometric_mean(real)
        cells = {
            n: f"{ratios[n] - 1:+.1%}" if n in ratios else "no data" for n in [*maps, "real sets"]
        }
        rows.append({"left out": label} | cells)
    print_table(f"Change in MAP without a family of features, under {options.protocol}", rows)


if __name__ == "__main__":
    main()
