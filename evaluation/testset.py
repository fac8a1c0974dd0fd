"""A split's queries put to a model that was built from its training part."""

from collections.abc import Iterator, Sequence

import numpy as np

from tagfield.config.methods import Methods
from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter
from tagfield.db.splits import Split, SplitQuery
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.statistics import Sample
from tagfield.recommender.batch import BATCH_SIZE, Batch
from tagfield.recommender.queries import Queries
from tagfield.recommender.training_data import TrainingData

NEVER_SUGGESTED = -3  # a hidden tag that training lacks; it must not match the padding, -1


class TestSet:
    """The split in the training corpus's numbers."""

    def __init__(self, split: Split, training: Corpus) -> None:
        self.split, self.training = split, training
        queries = split.queries
        self.users = np.array([training.users.find(query.user) for query in queries])
        self.given = self._numbered([query.given for query in queries])
        self.hidden = self._numbered([query.hidden for query in queries])
        self.photo_counts = np.diff(training.user_photos)[self.users]
        sets = np.array([query.sample for query in queries])
        self.sample = Sample(self.users, sets, self.photo_counts == 0)

    def _numbered(self, lists: list[list[str]]) -> Ragged:
        numbers = {tag: self.training.tags.find(tag) for tag in set().union(*lists)}
        tags = np.array([numbers[tag] for tags in lists for tag in tags], np.int32)
        tags[tags < 0] = NEVER_SUGGESTED
        return Ragged.of_lengths(np.array([len(tags) for tags in lists]), tags)

    def answers(
        self,
        model: TrainingData,
        methods: Methods,
        names: Sequence[str],
        titles: bool,
        reporter: Reporter,
    ) -> Iterator[tuple[range, dict[str, Array]]]:
        """Batch by batch, the queries' places and each method's lists. No method sees `hidden`."""
        queries, depth = self.split.queries, self.split.settings["depth"]

        def asked(query: SplitQuery) -> Query:
            title = query.title if titles else None
            return Query.model_construct(
                tags=tuple(query.given), user=query.user, time=query.time, title=title
            )

        def answer(start: int) -> tuple[range, dict[str, Array]]:
            places = range(start, min(start + BATCH_SIZE, len(queries)))
            numbered = Queries.of(model.corpus, [asked(queries[place]) for place in places])
            batch = Batch(model, methods, numbered, depth)
            return places, {name: batch.rank(name, depth).tags for name in names}

        for places, lists in in_threads(answer, range(0, len(queries), BATCH_SIZE)):
            reporter.progress("answering queries", places.stop, len(queries))
            yield places, lists

    def ranks(self, places: range, lists: Array) -> Array:
        """Where each hidden tag of these queries stands in its list, from 1; 0 if it is absent."""
        hidden = self.hidden.take(np.array(places))
        matches = lists[hidden.rows] == hidden.values[:, None]
        return np.asarray((matches.argmax(axis=1) + 1) * matches.any(axis=1))

    def ranks_of_texts(self, lists: list[list[str]]) -> Array:
        """`ranks` for an outside model, which may suggest tags that training lacks."""
        return np.array(
            [
                listed.index(tag) + 1 if tag in listed else 0
                for query, listed in zip(self.split.queries, lists, strict=True)
                for tag in query.hidden
            ]
        )
