"""What the network and each family of features add to `learned`, on validation splits.

Usage: ablation.py STORE PROTOCOL [--queries N] [--titles] [--left-out NAME...]

Each variant is trained anew on one table of training queries, and has the same candidates.
Families overlap, so leave out several at once too: --left-out sequence-style-letters
"""

import argparse
from functools import partial

import numpy as np
from measure import print_table

import tagfield
from tagfield.recommender.learned import Learned, LearnedSettings, Ranker, network
from tagfield.recommender.learned.features import FAMILIES

_tables = {}  # the splits with and without given tags share their training part


class VariantSettings(LearnedSettings):
    left_out: str


class Variant(Learned):
    settings: VariantSettings

    def fit(self, rng, reporter):
        left_out, photos = self.settings.left_out, self.data.corpus.photo_keys.tobytes()
        if left_out == "network":
            return
        if photos not in _tables:
            _tables[photos] = self.training_table(np.random.default_rng(0), reporter), {}
        (feature_data, scaling, table), rankers = _tables[photos]
        if left_out not in rankers:
            families = np.strings.partition(scaling.names, ".")[0]
            kept = ~np.isin(families, left_out.split("-"))
            if kept.all() and left_out in FAMILIES:
                rankers[left_out] = rankers["nothing"]  # the store lacks the family's data
            else:
                fewer = table._replace(inputs=table.inputs.compress(kept, axis=1))
                seeded = np.random.default_rng(int(left_out == "nothing-reseeded"))
                members = 1 if left_out == "second-member" else self.settings.members
                networks = network.train_ensemble(
                    fewer, members, self.settings.epochs, seeded, reporter
                )
                scaling = network.Scaling(*(array[kept] for array in vars(scaling).values()))
                rankers[left_out] = Ranker(feature_data, scaling, networks)
        self.state = rankers[left_out]

    def features(self, feature_data, found, *candidates):
        compute = partial(super().features, feature_data, found, *candidates)
        return found.queries.batch.once("features", compute)

    def load(self, folder):
        raise ValueError("a variant is always trained anew")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("protocol")
    parser.add_argument("--queries", type=int, default=LearnedSettings().training_queries)
    parser.add_argument("--titles", action="store_true")
    names = ["nothing-reseeded", "network", "second-member", *FAMILIES]
    parser.add_argument("--left-out", nargs="+", default=names)
    options = parser.parse_args()
    store = tagfield.open(options.store)
    left_out = ["nothing", *options.left_out]
    rows = {f"without-{name}".replace("_", "-"): {"left out": name} for name in left_out}
    for method, name in zip(rows, left_out, strict=True):
        store.define(method, scorer=Variant, left_out=name, training_queries=options.queries)

    whole, *variants = rows
    for given in (0,) if options.protocol == "newest" else (2, 0):
        split = {"protocol": options.protocol, "given": given, "validation": True}
        evaluation = store.evaluate(**split, titles=options.titles, method=[*rows], baseline=whole)
        summary = evaluation.summary
        column, full = f"{given} given tags", summary["methods"][whole]["map"]
        rows[whole][column] = f"MAP {full:.4f}"
        for method in variants:
            change = summary["methods"][method]["map"] / full - 1
            low, high = np.divide(summary["difference_intervals"][method]["map"], full)
            rows[method][column] = f"{change:+.1%} ({low:+.1%} to {high:+.1%})"
    print_table(f"Change in MAP under {options.protocol}, with 95% intervals", [*rows.values()])


if __name__ == "__main__":
    main()
