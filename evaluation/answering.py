"""Putting a test set's queries to models, and finding the hidden tags in their answers."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import batched

import numpy as np

from tagfield.config.recommend import Photo, Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter
from tagfield.db.results import Json
from tagfield.evaluation import calibration
from tagfield.evaluation.metrics import Exposure, HiddenRanks
from tagfield.evaluation.testset import TestSet
from tagfield.recommender.history import Uploads
from tagfield.recommender.interface import Recommender
from tagfield.recommender.query_batch import BATCH_SIZE, QueryBatch
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData


class TestQueries:
    """A test set's queries as methods get them: with no hidden tag, and no `withheld` key."""

    def __init__(self, test_set: TestSet, data: TrainingData, withheld: Set[str]) -> None:
        self.test_set, self.data = test_set, data

        def photos(history: Sequence[Json]) -> tuple[Photo, ...]:
            # The store has a history photo's title whether or not a query's own is given.
            hidden = withheld - {"title", "description"}
            return tuple(Photo.model_construct(**_record(photo, hidden)) for photo in history)

        records = [_record(query, withheld) for query in test_set.queries]
        for record in records:
            record["history"] = photos(record.get("history", ()))
        self._queries = [Query.model_construct(**record) for record in records]
        uploads = {} if "history" in withheld else test_set.uploads
        self._uploads = {user: Uploads(data, photos(own)) for user, own in uploads.items()}
        keys = {key for record in records for key, value in record.items() if value != ()}
        self._keys = keys | ({"history"} if uploads else set())

    def inputs(self, model: Recommender) -> list[str]:
        """Those of the model's inputs that some query has."""
        keys = self._keys | ({"place"} if "latitude" in self._keys else set())
        return [key for key in model.inputs if key in keys]

    def answers(
        self, models: Mapping[str, Recommender], reporter: Reporter
    ) -> Iterator[tuple[Sequence[int], QueryBatch, dict[str, Rankings]]]:
        """Batch by batch, the queries' places and each model's lists, in the batch's numbers."""
        depth, count = self.test_set.split.settings["depth"], len(self._queries)

        def answer(places: Sequence[int]) -> tuple[Sequence[int], QueryBatch, dict[str, Rankings]]:
            queries = [self._queries[place] for place in places]
            batch = QueryBatch.of(self.data, queries, self._uploads, replay=True, depth=depth)
            return places, batch, {name: model.rank(batch, depth) for name, model in models.items()}

        for answered in in_threads(answer, batched(range(count), BATCH_SIZE, strict=False)):
            reporter.progress("answering queries", answered[0][-1] + 1, count)
            yield answered


def _record(photo: Json, withheld: Set[str]) -> Json:
    return {key: value for key, value in photo.items() if key not in withheld} | {
        "tags": tuple(photo["tags"])
    }


class RankCollector:
    """Takes one method's lists, query by query in order, and keeps what the figures need."""

    def __init__(self, test_set: TestSet) -> None:
        self._test_set, corpus = test_set, test_set.training
        self._depth = test_set.split.settings["depth"]
        self._exposure = Exposure(corpus.tag_photos, corpus.photo_count, self._depth)
        self._ranks: list[Array] = []
        self._lengths: list[Array] = []
        self._top: list[tuple[Array, Array]] = []

    def add_batch(self, places: Sequence[int], batch: QueryBatch, rankings: Rankings) -> None:
        lists = rankings.tags.copy()
        is_new = lists >= len(self._test_set.training.tags)
        lists[is_new] = self._test_set.numbered([batch.tags.texts(lists[is_new].tolist())]).values
        used, top = self._add(places, lists), np.s_[:, : calibration.TOP]
        self._top.append((rankings.scores[top][lists[top] >= 0], used[top][lists[top] >= 0]))

    def add_texts(self, answers: list[list[str]]) -> None:
        """Every query's tags, from an outside model."""
        numbered = self._test_set.numbered(answers)
        for places in batched(range(len(answers)), BATCH_SIZE, strict=False):
            rows = numbered.take(np.array(places))
            lists = np.full((len(rows), self._depth), -1, np.int32)
            lists[np.arange(self._depth) < rows.lengths[:, None]] = rows.values
            self._add(places, lists)

    def _add(self, places: Sequence[int], lists: Array) -> Array:
        """Returns which of the (queries, depth) suggestions are hidden tags."""
        hidden = self._test_set.hidden.take(np.array(places))
        entries, found = np.nonzero(lists[hidden.rows] == hidden.values[:, None])
        ranks, used = np.zeros(len(hidden.values), np.int64), np.zeros(lists.shape, np.bool_)
        ranks[entries], used[hidden.rows[entries], found] = found + 1, True
        self._ranks.append(ranks)
        self._lengths.append((lists >= 0).sum(axis=1))
        self._exposure.add(lists)
        return used

    def hidden_ranks(self) -> HiddenRanks:
        ranks = Ragged(self._test_set.hidden.offsets, np.concatenate(self._ranks))
        return HiddenRanks(ranks, np.concatenate(self._lengths), self._exposure.curves())

    def calibration(self) -> Json:
        return calibration.calibration(*map(np.concatenate, zip(*self._top, strict=True)))
