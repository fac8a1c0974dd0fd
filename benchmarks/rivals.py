"""`learned` beside the papers' methods and what a user would otherwise pick, on the real sets."""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import outside_models
from measure import print_table
from quality import Data, geometric_mean, scored
from threadpoolctl import threadpool_limits
from worlds import REAL_SETS

from tagfield.config.evaluate import METRICS
from tagfield.config.methods import Methods
from tagfield.core.reporter import SILENT
from tagfield.evaluation.breakdowns import breakdowns
from tagfield.evaluation.statistics import paired_p_values
from tagfield.recommender.batch import lacks
from tagfield.recommender.learned import ranker_stage

SAME_TRAINING = (("latest",), ("temporal", "cold"))
SHOWN = ("hu", "rae", *outside_models.GRIDS, "mixture", "learned")
VARIANTS = ("mixture", "learned", "with titles", "asked now")
VALIDATION_QUERIES, RESAMPLES = 800, 1000
MAP = METRICS.index("map")


class Run(NamedTuple):
    """One set, protocol and seed."""

    users: np.ndarray
    is_near_copy: np.ndarray
    scores: dict

    def without_near_copies(self):
        rest = ~self.is_near_copy
        return Run(self.users[rest], None, {name: s[rest] for name, s in self.scores.items()})


def run_methods(part, test_set):
    """Every built-in method that has data, and `learned` as it is asked in other ways."""
    methods = Methods()
    names = [name for name in methods if not lacks(part.model, methods, name)[1]]
    scores = part.scores(test_set, names)
    untimed = [query._replace(time=None) for query in test_set.split.queries]
    now = part.test_set(replace(test_set.split, queries=untimed))
    scores["asked now"] = part.scores(now, ["learned"])["learned"]
    if any(query.title for query in test_set.split.queries):
        scores["with titles"] = part.scores(test_set, ["learned"], titles=True)["learned"]
    untrained = Data(part.db, replace(part.model, ranker=None))
    return scores | {"mixture": untrained.scores(test_set, ["learned"])["learned"]}


def outside_rivals(part, protocols):
    """For each protocol, each model and its blend, tuned on a split of the training part."""
    splits = [part.split(protocol, 0) for protocol in protocols]
    inner = part.training(splits[0])
    thinned = [s.queries[:: len(s.queries) // VALIDATION_QUERIES + 1] for s in splits]
    trials = [inner.test_set(replace(s, queries=q)) for s, q in zip(splits, thinned, strict=True)]
    fit = cache(lambda name, settings: outside_models.fitted(name, part.model.corpus, settings))
    rivals = defaultdict(dict)
    for name in outside_models.GRIDS:
        choices = outside_models.tuned(name, trials)
        for protocol, (settings, blend) in zip(protocols, choices, strict=True):
            rivals[protocol][name] = fit(name, settings), blend
    return rivals


def run_set(name, seeds):
    """Each protocol's runs. A seed changes the queries and the ranker, not the training photos."""
    data, runs = Data.named(name), defaultdict(list)
    for protocols in SAME_TRAINING if data.model.corpus.dated else SAME_TRAINING[:1]:
        part = data.training(data.split(protocols[0], 0))
        rivals = outside_rivals(part, protocols)
        for seed in range(seeds):
            ranker = ranker_stage(part.db, part.model, seed, SILENT).arrays
            part.model = replace(part.model, ranker=ranker)
            for protocol in protocols:
                test_set = part.test_set(data.split(protocol, seed))
                scores = run_methods(part, test_set)
                for rival, (model, blend) in rivals[protocol].items():
                    scores[rival] = scored(
                        test_set, *outside_models.answers(model, test_set, [blend])
                    )
                others = breakdowns(test_set)["near-copies"]["others"][test_set.hidden.offsets[:-1]]
                runs[protocol].append(Run(test_set.users, ~others, scores))
    return runs


def resampled(runs, name, metric=MAP):
    """Means by resample and seed. Whole users are drawn, alike for each method; row 0 is all."""
    users = np.unique(np.concatenate([run.users for run in runs]))
    evenly = np.full(len(users), 1 / len(users))
    draws = np.random.default_rng(len(users)).multinomial(len(users), evenly, RESAMPLES)
    draws[0] = 1
    means = []
    for run in runs:
        places = users.searchsorted(run.users)
        totals = np.bincount(places, run.scores[name][:, metric], len(users))
        means.append(draws @ totals / (draws @ np.bincount(places, minlength=len(users))))
    return np.column_stack(means)


def gain(runs, name="learned"):
    """MAP over that of the better paper's method, by resample."""
    better = np.maximum(resampled(runs, "hu"), resampled(runs, "rae"))
    return geometric_mean(resampled(runs, name) / better, axis=1)


def with_interval(numbers, form=".3f"):
    low, high = np.quantile(numbers[1:], [0.025, 0.975])
    return f"{numbers[0]:{form}} ({low:{form}} to {high:{form}})"


def comparison(by_set):
    rows = [
        {"MAP": name}
        | {s: with_interval(resampled(runs, name).mean(axis=1)) for s, runs in by_set.items()}
        for name in SHOWN
    ]
    gains = {name: gain(runs) for name, runs in by_set.items()}
    counts = {name: len(runs[0].users) for name, runs in by_set.items()}
    ratios = {name: with_interval(ratio) for name, ratio in gains.items()}
    return [*rows, {"MAP": "gain"} | ratios, {"MAP": "queries"} | counts]


def closest_rival(runs):
    """Over every other method, seed and three metrics: how often `learned` loses, and by what."""
    metrics = [METRICS.index(metric) for metric in ("map", "mrr", "p@5")]
    margins, defeats = {}, []
    for seed, run in enumerate(runs):
        for name in run.scores.keys() - set(VARIANTS):
            differences = (run.scores["learned"] - run.scores[name])[:, metrics]
            means = differences.mean(axis=0)
            for metric in np.compress((means < 0) & (paired_p_values(differences) < 0.05), metrics):
                lead = resampled([run], "learned", metric) - resampled([run], name, metric)
                interval = with_interval(lead[:, 0], "+.4f")
                defeats.append(f"{METRICS[metric].upper()} to {name}, seed {seed}: {interval}")
            margins[name, METRICS[metrics[means.argmin()]], seed] = means.min()
    name, metric, seed = min(sorted(margins), key=margins.get)
    return {
        "least lead": f"{margins[name, metric, seed]:+.3f} {metric.upper()}",
        "over": name,
        "significant defeats": "; ".join(sorted(defeats)) or "none",
    }


def report(results):
    tables = {
        protocol: {name: runs[protocol] for name, runs in results.items() if protocol in runs}
        for protocol in ("latest", "temporal", "cold")
    }
    tables = {protocol: by_set for protocol, by_set in tables.items() if by_set}
    rest = {
        f"{protocol}, without near-copies": {
            name: [run.without_near_copies() for run in runs] for name, runs in by_set.items()
        }
        for protocol, by_set in tables.items()
        if protocol != "cold"
    }
    gains = [
        {"protocol": title}
        | {
            name: with_interval(geometric_mean([gain(r, name) for r in by_set.values()], axis=0))
            for name in ("learned", "asked now", "mixture")
        }
        for title, by_set in (tables | rest).items()
    ]
    print_table("Gain over the better of hu and rae, as a geometric mean", gains)
    for title, by_set in (tables | rest).items():
        print_table(title, comparison(by_set))
    cases = [
        ({"protocol": protocol, "set": name}, runs)
        for protocol, by_set in tables.items()
        for name, runs in by_set.items()
    ]
    print_table("Closest rivals", [case | closest_rival(runs) for case, runs in cases])
    titled = [
        case
        | {name: resampled(runs, name)[0].mean() for name in ("learned", "with titles")}
        | {"ratio": with_interval(gain(runs, "with titles") / gain(runs))}
        for case, runs in cases
        if "with titles" in runs[0].scores
    ]
    print_table("MAP with titles", titled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=REAL_SETS, choices=REAL_SETS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with threadpool_limits(1, "blas"):  # as implicit asks
        report({name: run_set(name, options.seeds) for name in options.sets})


if __name__ == "__main__":
    main()
