"""Training data as it would be if the store lacked some sources, to measure what each adds."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tagfield.config.evaluate import source_keys
from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.fields import QUERY_FIELDS
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.training_data import Texts, TrainingData


def corpus_without(corpus: Corpus, sources: Collection[str]) -> Corpus:
    keys = source_keys(sources)
    fields = (field for key, field in QUERY_FIELDS.items() if key in keys and field.in_index)
    emptied = {field.name: getattr(corpus.fields, field.name)[:0] for field in fields}
    nobody = Ragged.of_lengths(np.zeros(len(corpus.users), np.int64), np.zeros(0, np.int32))
    no_items = Vocabulary.of(corpus.items.to_arrow()[:0])
    return replace(
        corpus,
        fields=replace(corpus.fields, **emptied),
        items=no_items if "item" in sources else corpus.items,
        contacts=nobody if "contacts" in sources else corpus.contacts,
        memberships=nobody if "groups" in sources else corpus.memberships,
    )


def texts_without(data: TrainingData, sources: Collection[str]) -> TrainingData:
    def texts(photo_keys: Array) -> Texts:
        return [
            (None if "title" in sources else title, None if "description" in sources else text)
            for title, text in data.texts(photo_keys)
        ]

    return replace(data, texts=texts) if {"title", "description"} & {*sources} else data
