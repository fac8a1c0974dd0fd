"""Putting a test set's queries to models, and finding the hidden tags in their answers."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import accumulate, batched, pairwise, starmap
from typing import NamedTuple

import numpy as np

from tagfield.config.evaluate import ChoiceSettings, source_keys
from tagfield.config.recommend import Photo, Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads, kernel
from tagfield.core.reporter import Reporter
from tagfield.db.results import Json
from tagfield.evaluation import calibration
from tagfield.evaluation.metrics import Exposure, HiddenRanks
from tagfield.evaluation.testset import TestSet
from tagfield.recommender.history import Uploads
from tagfield.recommender.interface import Recommender
from tagfield.recommender.query_batch import BATCH_SIZE, QueryBatch, in_batches
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.training_data import TrainingData

_BLANK_QUERY, _BLANK_PHOTO = Query(), Photo()  # to copy, which is faster than constructing


class Answers(NamedTuple):
    places: Sequence[int]  # among the test set's queries
    batch: QueryBatch
    lists: dict[str, Rankings]  # each model's, in the batch's numbers


class TestQueries:
    """A test set's queries as methods get them: with no hidden tag, and nothing withheld."""

    def __init__(self, test_set: TestSet, data: TrainingData, settings: ChoiceSettings) -> None:
        self.test_set, self.data = test_set, data
        self._uploads = None if "history" in settings.without else test_set.uploads
        # The store has an earlier photo's texts, whether or not a query's own are given.
        self._withheld_in_history = source_keys(settings.without)
        texts = () if settings.titles else ("title", "description")
        withheld = source_keys([*settings.without, *texts])
        records = [_record(query, withheld) for query in test_set.queries]
        self._keys = {key for record in records for key, value in record.items() if value != ()}
        for record in records:
            record["history"] = self._photos(record.get("history", ()))
        self._queries = [_BLANK_QUERY.model_copy(update=record) for record in records]

    def inputs(self, model: Recommender) -> list[str]:
        """Those of the model's inputs that some query has."""
        has = {"place": "latitude" in self._keys, "history": self._uploads is not None}
        return [key for key in model.inputs if key in self._keys or has.get(key)]

    def answers(self, models: Mapping[str, Recommender], reporter: Reporter) -> Iterator[Answers]:
        """Batch by batch, on every core."""

        def answer(numbered: tuple[Sequence[int], QueryBatch]) -> Answers:
            places, batch = numbered
            lists = {name: model.rank(batch, batch.depth) for name, model in models.items()}
            return Answers(places, batch, lists)

        ends = accumulate(map(len, in_batches(self._queries)), initial=0)
        spans = starmap(range, pairwise(ends))
        for answers in in_threads(answer, ((places, self._batch(places)) for places in spans)):
            reporter.progress("answering queries", answers.places[-1] + 1, len(self._queries))
            yield answers

    def _batch(self, places: Sequence[int]) -> QueryBatch:
        queries, uploads = [self._queries[place] for place in places], {}
        if self._uploads:
            users = dict.fromkeys(str(query.user) for query in queries)
            uploads = {u: Uploads(self.data, self._photos(self._uploads.of(u))) for u in users}
        depth = self.test_set.split.settings["depth"]
        return QueryBatch.of(self.data, queries, uploads, replay=True, depth=depth)

    def _photos(self, history: Sequence[Json]) -> tuple[Photo, ...]:
        records = (_record(photo, self._withheld_in_history) for photo in history)
        return tuple(_BLANK_PHOTO.model_copy(update=record) for record in records)


def _record(photo: Json, withheld: Set[str]) -> Json:
    kept = {key: value for key, value in photo.items() if key not in withheld}
    return kept | {"tags": tuple(photo["tags"])}


class RankCollector:
    """Takes one method's lists, query by query in order, and keeps what the figures need."""

    def __init__(self, test_set: TestSet) -> None:
        self._test_set, corpus = test_set, test_set.training
        self._depth = test_set.split.settings["depth"]
        self._exposure = Exposure(corpus.tag_photos, corpus.photo_count, self._depth)
        self._rank_of_tag = np.zeros(test_set.tag_count + 1, np.int16)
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
        ranks, used = _find_hidden(lists, hidden.offsets, hidden.values, self._rank_of_tag)
        self._ranks.append(ranks)
        self._lengths.append((lists >= 0).sum(axis=1))
        self._exposure.add(lists)
        return used

    def hidden_ranks(self) -> HiddenRanks:
        ranks = Ragged(self._test_set.hidden.offsets, np.concatenate(self._ranks))
        return HiddenRanks(ranks, np.concatenate(self._lengths), self._exposure.curves())

    def calibration(self) -> Json:
        return calibration.calibration(*map(np.concatenate, zip(*self._top, strict=True)))


@kernel
def _find_hidden(
    lists: Array, offsets: Array, hidden: Array, rank_of_tag: Array
) -> tuple[Array, Array]:
    """Each hidden tag's rank or 0, and which entries of `lists` are hidden tags.

    `rank_of_tag` is zeros before and after, with a last entry for the lists' padding.
    """
    ranks, used = np.zeros(len(hidden), np.int64), np.zeros(lists.shape, np.bool_)
    for query, tags in enumerate(lists):
        for place, tag in enumerate(tags):
            rank_of_tag[tag] = place + 1
        for entry in range(offsets[query], offsets[query + 1]):
            ranks[entry] = rank_of_tag[hidden[entry]]
            if ranks[entry]:
                used[query, ranks[entry] - 1] = True
        for tag in tags:
            rank_of_tag[tag] = 0
    return ranks, used
