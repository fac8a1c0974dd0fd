"""Turning Arrow columns of tags as given into numbered, clean tags."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array, Ragged
from tagfield.core.cleaning import clean_tag


class TagLists(NamedTuple):
    """Each photo's tags, as positions in `words`."""

    words: pa.Array
    photos: Ragged


def clean_words(words: pa.Array) -> pa.Array:
    """`clean_tag` over a column. Only words that need Python go through it."""
    lowered = pc.ascii_lower(words)
    unusual = pc.invert(pc.ascii_is_alnum(words))
    cleaned = [clean_tag(word) for word in words.filter(unusual).to_pylist()]
    return pc.replace_with_mask(lowered, unusual, pa.array(cleaned, words.type))


def split_tags(column: pa.Array) -> TagLists:
    """The words of a column of tab-separated tags, still as given."""
    lists = pc.split_pattern(column, "\t")
    encoded = lists.flatten().dictionary_encode()
    lengths = pc.list_value_length(lists).to_numpy()
    return TagLists(encoded.dictionary, Ragged.of_lengths(lengths, encoded.indices.to_numpy()))


def merged_lists(batches: list[TagLists]) -> TagLists:
    """The batches end to end with one list of words, emptying `batches` to keep the peak low."""
    words = pa.concat_arrays([batch.words for batch in batches]).dictionary_encode()
    ends = np.cumsum([len(batch.words) for batch in batches])
    places = np.split(words.indices.to_numpy(), ends[:-1])
    lengths = np.concatenate([batch.photos.lengths for batch in batches])
    values = np.empty(lengths.sum(), np.int32)
    end = len(values)
    while batches:
        codes = batches.pop().photos.values
        values[end - len(codes) : end] = places.pop()[codes]
        end -= len(codes)
    return TagLists(words.dictionary, Ragged.of_lengths(lengths, values))


def clean_vocabulary(words: pa.Array, stop_tags: Collection[str] = ()) -> tuple[pa.Array, Array]:
    """The words' clean tags in code-point order, and each word's place there, or -1."""
    cleaned = clean_words(words)
    unwanted = pa.array(["", *map(clean_tag, stop_tags)], cleaned.type)
    return numbered(pc.if_else(pc.is_in(cleaned, unwanted), None, cleaned))


def numbered(texts: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct texts in code-point order, and the place of each text there; -1 for null."""
    encoded = texts.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.full(len(order) + 1, -1, np.int32)
    places[order] = np.arange(len(order))
    return encoded.dictionary.take(order), places[encoded.indices.fill_null(-1).to_numpy()]


def join_words(lists: Ragged, words: pa.Array, separator: str) -> pa.Array:
    """One text a row, of the `words` that its values number."""
    rows = pa.LargeListArray.from_arrays(lists.offsets, words.take(lists.values))
    return pc.binary_join(rows, pa.scalar(separator, words.type))
