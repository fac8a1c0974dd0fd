"""Running methods on a batch of queries, sharing the work that they have in common."""

from tagfield.config.methods import DEPTH, Fusion, Methods, Scoring
from tagfield.recommender.contexts import ContextCounts
from tagfield.recommender.fusion import fuse
from tagfield.recommender.methods import scorers
from tagfield.recommender.methods.plugins import plugged_in
from tagfield.recommender.methods.rste import rste
from tagfield.recommender.queries import Queries
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData

BATCH_SIZE = 128
SCORERS: dict[object, scorers.Scorer] = {
    "sum": scorers.hu,
    "vote": scorers.hu,
    "rae": scorers.rae,
    "popular": scorers.popular,
    "recent": scorers.recent,
    "bll": scorers.bll,
    "rste": rste,
}


class Batch:
    def __init__(
        self, model: TrainingData, methods: Methods, queries: Queries, depth: int = DEPTH
    ) -> None:
        self.model, self.methods, self.queries, self.depth = model, methods, queries, depth
        self._contexts: dict[tuple[str, int, str], ContextCounts] = {}
        self._rankings: dict[tuple[str, int], Rankings] = {}

    def rank(self, name: str, limit: int) -> Rankings:
        if (name, limit) not in self._rankings:
            self._rankings[name, limit] = self._rank(name, limit)
        return self._rankings[name, limit]

    def context(self, method: Scoring) -> ContextCounts:
        key = (method.context, method.community_size, method.community_by)
        if key not in self._contexts:
            self._contexts[key] = ContextCounts(self.model, method, self.queries)
        return self._contexts[key]

    def _rank(self, name: str, limit: int) -> Rankings:
        method = self.methods[name]
        if isinstance(method, Fusion):
            parts = [self.rank(part, method.depth or self.depth) for part in method.parts]
            return fuse(method, parts, self.queries.given, len(self.model.corpus.tags), limit)
        if method.scorer == "learned":
            from tagfield.recommender.learned import rank_learned  # it is built on this module

            return rank_learned(self, limit)
        return SCORERS.get(method.scorer, plugged_in)(self.context(method), method, limit)


def lacks(model: TrainingData, methods: Methods, name: str) -> tuple[list[str], bool]:
    """What the method's contexts lack, and whether that leaves it with nothing at all."""
    found = [model.lack(leaf.context) for leaf in methods.leaves(name).values()]
    return list(dict.fromkeys(filter(None, found))), all(found)
