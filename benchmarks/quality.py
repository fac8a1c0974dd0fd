"""Stores, splits and scores, shared by the benchmarks of `learned`'s quality."""

from dataclasses import dataclass

import numpy as np
from worlds import store_path

import tagfield
from tagfield.api.recommending import load_model
from tagfield.config.methods import Methods
from tagfield.config.protocols import ProtocolSettings
from tagfield.core.reporter import SILENT
from tagfield.db.database import Database
from tagfield.etl.index.build import build_index
from tagfield.evaluation.metrics import metrics, query_scores
from tagfield.evaluation.splits import cut_split, holdout_of
from tagfield.evaluation.testset import TestSet
from tagfield.recommender.training_data import TrainingData

SIMULATED = "simulated"


@dataclass
class Data:
    """A store, and a model of all its photos or of a training part."""

    db: Database
    model: TrainingData

    @classmethod
    def named(cls, name):
        store = tagfield.open(store_path("0.01" if name == SIMULATED else name))
        store.build(only=["cooccurrence", "influence"])
        return cls(store.db, load_model(store.db))

    def split(self, protocol, seed, **changes):
        corpus = self.model.corpus
        rules = ProtocolSettings.of(protocol=protocol, random_seed=seed, **changes)
        return cut_split(self.db, corpus, rules.resolved(corpus.dated))

    def training(self, split):
        """Splitting the result again gives a validation split."""
        corpus, seed = self.model.corpus, split.settings["random_seed"]
        index = build_index(holdout_of(self.db, corpus, split).training(corpus))
        return Data(self.db, TrainingData(index, self.model.potential, random_seed=seed))

    def test_set(self, split):
        return TestSet(split, self.model.corpus)

    def scores(self, test_set, names, titles=False):
        """Each method's metrics, a row a query."""
        answers = [
            lists for _, lists in test_set.answers(self.model, Methods(), names, titles, SILENT)
        ]
        return {name: scored(test_set, np.vstack([a[name] for a in answers])) for name in names}


def scored(test_set, lists):
    ranks = test_set.ranks(range(len(lists)), lists)
    return metrics(query_scores(ranks, test_set.hidden.rows, len(lists)))


def geometric_mean(numbers, axis=None):
    return np.exp(np.log(numbers).mean(axis=axis))
