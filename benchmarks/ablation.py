"""What each family of `learned`'s features adds, on validation splits of the training parts."""

import argparse
from dataclasses import replace

import numpy as np
from measure import print_table
from quality import SIMULATED, Data, geometric_mean, scored
from worlds import REAL_SETS

from tagfield.config.evaluate import METRICS
from tagfield.config.recommend import Query
from tagfield.config.reporter import SILENT
from tagfield.recommender.learned import examples, training
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.features import FAMILIES, feature_columns
from tagfield.recommender.learned.view import View
from tagfield.recommender.queries import Queries
from tagfield.recommender.rankings import ranked

MOST_QUERIES = 3000  # of a validation split
LEFT_OUT = {family: {family} for family in FAMILIES if family != "title"} | {
    "personal and recency": {"personal", "recency"},
    "topic, taste and company": {"topic", "taste", "company"},
}


def ablate(name, protocol):
    """MAP with every family, and without each. A column of zeros is one that cannot be used."""
    data = Data.named(name)
    outer = data.training(data.split(protocol, 0))
    split = outer.split(protocol, 0)
    part = outer.training(split)
    index, queries = part.model.index, split.queries[:: len(split.queries) // MOST_QUERIES + 1]
    trial = part.trial(replace(split, queries=queries))
    examiner = examples.Examiner(part.db, index, 0)
    table, embedding = training.tabulate(examiner, SILENT), examiner.embedding

    asked = [Query(tags=query.given, user=query.user, time=query.time) for query in queries]
    evidence = Evidence(View.of_all(index.corpus, index.postings, Queries.of(index.corpus, asked)))
    columns = feature_columns(evidence, embedding.aligned(index.corpus))
    families = [column.split(".")[0] for column in columns]
    candidates = np.array([*columns.values()], np.float32).T

    def score(features, seed=0):
        ranker = training.fit(replace(table, features=features), embedding, seed, SILENT)
        points, tag_count = ranker.scores(candidates), len(index.corpus.tags)
        lists = ranked(evidence.tags, points, evidence.given, tag_count, split.settings["depth"])
        return scored(trial, lists.tags)[:, METRICS.index("map")].mean()

    maps = {"nothing": score(table.features)}
    maps["nothing, another seed"] = score(table.features, seed=1)
    for label, left_out in LEFT_OUT.items():
        is_out = np.isin(families, [*left_out])
        has_data = table.features[:, is_out].any()
        maps[label] = score(table.features * ~is_out) if has_data else None
    return maps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=[*REAL_SETS, SIMULATED])
    parser.add_argument("--protocol", default="latest")
    parser.add_argument("--queries", type=int, default=8000, help="training queries")
    options = parser.parse_args()
    examples.MOST_QUERIES = options.queries
    maps = {name: ablate(name, options.protocol) for name in options.sets}

    rows = [{"left out": "nothing (MAP)"} | {name: m["nothing"] for name, m in maps.items()}]
    for label in ("nothing, another seed", *LEFT_OUT):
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
