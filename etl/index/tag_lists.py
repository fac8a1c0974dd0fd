"""Turning Arrow columns of tags as given into numbered, clean tags."""

from collections.abc import Collection, Sequence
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


def shared_vocabulary(
    word_lists: Sequence[pa.Array], stop_tags: Collection[str] = ()
) -> tuple[pa.Array, list[Array]]:
    """The clean tags in code-point order, and for each list its words' places there, or -1."""
    words = pa.concat_arrays([words.cast(pa.large_string()) for words in word_lists])
    distinct = words.dictionary_encode()
    cleaned = clean_words(distinct.dictionary)
    unwanted = pa.array(["", *map(clean_tag, stop_tags)], cleaned.type)
    kept = pc.invert(pc.is_in(cleaned, unwanted))

    # A dense rank numbers equal texts equally, so one sort both merges and orders them.
    places = np.full(len(cleaned), -1, np.int32)
    wanted = cleaned.filter(kept)
    ranks = pc.rank(wanted, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    places[kept.to_numpy(zero_copy_only=False)] = ranks
    examples = np.empty(ranks.max(initial=-1) + 1, np.int64)
    examples[ranks] = np.arange(len(ranks))

    ends = np.cumsum([len(words) for words in word_lists])
    return wanted.take(examples), np.split(places[distinct.indices.to_numpy()], ends[:-1])


def joined(lists: Ragged, texts: pa.Array, opening: str, separator: str, closing: str) -> pa.Array:
    """One string a row, where `texts` holds the text of each of the lists' values."""
    start, between, end, nothing = (
        pa.scalar(text, texts.type) for text in (opening, separator, closing, "")
    )
    rows = pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, texts), between)
    return pc.binary_join_element_wise(start, rows, end, nothing)
