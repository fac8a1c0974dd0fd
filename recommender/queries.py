"""Queries in the numbers of one corpus."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagfield.config.recommend import Query
from tagfield.core.arrays import Array, Ragged
from tagfield.core.cleaning import clean_tags
from tagfield.etl.index.corpus import Corpus


@dataclass(frozen=True)
class Queries:
    users: Array  # -1 where unknown
    given: Ragged  # -1 for a tag that the corpus lacks
    times: Array
    texts: Sequence[Query]  # with clean tags and a time

    @classmethod
    def of(cls, corpus: Corpus, queries: Sequence[Query]) -> Self:
        now = int(time.time())
        texts = [
            query.model_copy(
                update={
                    "tags": tuple(clean_tags(query.tags)),
                    "time": now if query.time is None else query.time,
                }
            )
            for query in queries
        ]
        users = [-1 if query.user is None else corpus.users.find(query.user) for query in texts]
        given = [corpus.tags.find(tag) for query in texts for tag in query.tags]
        lengths = np.array([len(query.tags) for query in texts], np.int64)
        return cls(
            np.array(users, np.int64),
            Ragged.of_lengths(lengths, np.array(given, np.int32)),
            np.array([query.time for query in texts], np.int64),
            texts,
        )

    def __len__(self) -> int:
        return len(self.users)
