"""The tag stage across parts that each hold all the photos of some owners.

An owner is in one part only, so both a tag's photos and its users are sums over the parts. Each
part asks a tag's reducer for the sums, and sends one line a tag however common the tag is.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.fields import TAG_LIMIT
from tagfield.db.photos import TooManyTags
from tagfield.etl.index.tag_lists import clean_vocabulary, split_tags
from tagfield.etl.index.tag_sets import renumbered, tag_usage
from tagfield.etl.spark.pairs import CountedTags, Photos
from tagfield.etl.spark.shuffle import KeyedBlocks, Shuffle, hash_partitions


class Part(NamedTuple):
    number: int
    texts: pa.Array  # in code-point order
    tags: Ragged
    owners: Array  # ascending
    ids: pa.Table  # photo_id and user_id

    def with_only(self, numbers: Array, min_tags: int) -> Part:
        """Without the tags whose number is -1, nor the photos that are left with too few."""
        tags = renumbered(self.tags, np.arange(len(self.tags)), numbers)
        kept = np.flatnonzero(tags.lengths >= min_tags)
        return self._replace(
            tags=tags.take(kept), owners=self.owners[kept], ids=self.ids.take(kept)
        )


class Usage(NamedTuple):
    """Counts of some of a part's tags: its own on the way to their reducer, and the sums back."""

    part: int
    places: Array  # in the part's `texts`
    texts: pa.Array | None
    counts: Array  # a row of photos and users for each tag


@dataclass(frozen=True)
class Tagging:
    parts: int
    settings: TagSettings

    def clean(self, blocks: list[tuple[int, pa.Table]]) -> KeyedBlocks:
        """From a part's number and its rows of photo_id, user_id and tab-separated tags, a Part."""
        number, rows = blocks[0][0], pa.concat_tables(rows for _, rows in blocks)
        owner_ids = rows["user_id"].combine_chunks().dictionary_encode()
        owners = owner_ids.indices.to_numpy()
        keys = pa.table({"owner": owners, "id": rows["photo_id"]})
        order = pc.sort_indices(keys, [("owner", "ascending"), ("id", "ascending")]).to_numpy()
        owners, ids = owners[order], rows.select(["photo_id", "user_id"]).take(order)

        words, lists = split_tags(rows["tags"].cast(pa.large_string()).combine_chunks())
        texts, numbers = clean_vocabulary(words, self.settings.stop_tag)
        lists = lists.take(order)
        # A photo has the tags of all its rows, and a row without an id is a photo of its own.
        is_new = pc.not_equal(ids["photo_id"][1:], ids["photo_id"][:-1]).fill_null(True).to_numpy()
        firsts = np.flatnonzero(np.append(True, is_new | (owners[1:] != owners[:-1])))
        tags = Ragged(lists.offsets[np.append(firsts, len(lists))], lists.values)
        part = Part(number, texts, tags, owners[firsts], ids.take(firsts))
        # A tag's users are counted before any photo is left out.
        min_tags = self.settings.min_tags if self.settings.min_users == 1 else 1
        part = part.with_only(numbers, min_tags)
        if (most := part.tags.lengths.max(initial=0)) > TAG_LIMIT:
            raise TooManyTags(part.ids["photo_id"][part.tags.lengths.argmax()].as_py(), most)
        yield number, part

    def without_rare_tags(self, parts: Shuffle) -> Shuffle:
        def drop(blocks: list[Part | Usage]) -> KeyedBlocks:
            part, counts = _with_sums(blocks)
            is_kept = counts[:, 1] >= self.settings.min_users
            numbers = np.where(is_kept, np.arange(len(counts), dtype=np.int32), np.int32(-1))
            yield part.number, part.with_only(numbers, self.settings.min_tags)

        return _answered(parts, self.usage(parts)).then(drop)

    def usage(self, parts: Shuffle) -> Shuffle:
        """Blocks of Usage, at the tags' reducers."""

        def tell(blocks: list[Part]) -> KeyedBlocks:
            for number, texts, tags, owners, _ in blocks:
                every = np.ones(len(owners), np.bool_)
                counts = np.column_stack(
                    tag_usage(tags.offsets, tags.values, owners, every, len(texts))
                )
                used = np.flatnonzero(counts[:, 0]).astype(np.int32)
                for reducer, among_used in hash_partitions(texts.take(used), self.parts):
                    places = used[among_used]
                    yield reducer, Usage(number, places, texts.take(places), counts[places])

        return parts.then(tell).exchanged()


def ranked(parts: Shuffle, usage: Shuffle) -> Shuffle:
    """Blocks of Photos, ready to be counted."""

    def rank(blocks: list[Part | Usage]) -> KeyedBlocks:
        part, counts = _with_sums(blocks)
        used = np.flatnonzero(counts[:, 0])
        numbers = np.full(len(counts), -1, np.int32)
        vocabulary, numbers[used] = CountedTags(part.texts, counts[:, 0]).take(used).ranked()
        tags = renumbered(part.tags, np.arange(len(part.tags)), numbers)
        yield part.number, Photos(vocabulary, tags, part.owners)

    return _answered(parts, usage).then(rank)


def summed_usage(blocks: list[Usage]) -> tuple[pa.DictionaryArray, Array]:
    """The blocks' tags end to end, and the photos and users of each distinct one."""
    tags = pa.concat_arrays([block.texts for block in blocks]).dictionary_encode()
    sums = np.zeros((len(tags.dictionary), 2), np.int32)
    np.add.at(sums, tags.indices.to_numpy(), np.concatenate([block.counts for block in blocks]))
    return tags, sums


def _answered(parts: Shuffle, usage: Shuffle) -> Shuffle:
    """Each Part, together with the sums for its tags."""
    return (parts + usage.then(_answers)).exchanged()


def _answers(blocks: list[Usage]) -> KeyedBlocks:
    tags, sums = summed_usage(blocks)
    ends = np.cumsum([len(block.places) for block in blocks])
    for block, codes in zip(blocks, np.split(tags.indices.to_numpy(), ends[:-1]), strict=True):
        yield block.part, block._replace(texts=None, counts=sums[codes])


def _with_sums(blocks: list[Part | Usage]) -> tuple[Part, Array]:
    (part,) = (block for block in blocks if isinstance(block, Part))
    counts = np.zeros((len(part.texts), 2), np.int32)
    for block in blocks:
        if isinstance(block, Usage):
            counts[block.places] = block.counts
    return part, counts
