"""The tag stage across parts that each hold all the photos of some owners.

An owner is in one part only, so both a tag's photos and its users are sums over the parts. Each
part asks a tag's home for the sums, and sends one line a tag however common the tag is.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.etl.index.tag_lists import clean_vocabulary, split_tags
from tagfield.etl.index.tag_sets import renumbered, tag_usage
from tagfield.etl.spark.pairs import Photos, Vocabulary
from tagfield.etl.spark.post import Addressed, Shuffle, homes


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
    """The counts of some of a part's tags: on the way to their home its own, and back the sums."""

    part: int
    places: Array  # in the part's `texts`
    texts: pa.Array | None
    counts: Array  # a row of photos and users for each tag


@dataclass(frozen=True)
class Tagging:
    parts: int
    settings: TagSettings

    def clean(self, parcels: list[tuple[int, pa.Table]]) -> Addressed:
        """From a part's number and its rows of photo_id, user_id and tab-separated tags, a Part."""
        number, rows = parcels[0][0], pa.concat_tables(rows for _, rows in parcels)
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
        yield number, part.with_only(numbers, min_tags)

    def without_rare_tags(self, parts: Shuffle) -> Shuffle:
        def drop(parcels: list[Part | Usage]) -> Addressed:
            part, counts = _with_sums(parcels)
            is_kept = counts[:, 1] >= self.settings.min_users
            numbers = np.where(is_kept, np.arange(len(counts), dtype=np.int32), np.int32(-1))
            yield part.number, part.with_only(numbers, self.settings.min_tags)

        return _answered(parts, self.usage(parts)).then(drop)

    def usage(self, parts: Shuffle) -> Shuffle:
        """Parcels of Usage, at the tags' homes."""

        def tell(parcels: list[Part]) -> Addressed:
            for number, texts, tags, owners, _ in parcels:
                every = np.ones(len(owners), np.bool_)
                counts = np.column_stack(
                    tag_usage(tags.offsets, tags.values, owners, every, len(texts))
                )
                used = np.flatnonzero(counts[:, 0]).astype(np.int32)
                for home, among_used in homes(texts.take(used), self.parts):
                    places = used[among_used]
                    yield home, Usage(number, places, texts.take(places), counts[places])

        return parts.then(tell).delivered()


def ranked(parts: Shuffle, usage: Shuffle) -> Shuffle:
    """Parcels of Photos, ready to be counted."""

    def rank(parcels: list[Part | Usage]) -> Addressed:
        part, counts = _with_sums(parcels)
        used = np.flatnonzero(counts[:, 0])
        numbers = np.full(len(counts), -1, np.int32)
        vocabulary, numbers[used] = Vocabulary(part.texts, counts[:, 0]).take(used).ranked()
        tags = renumbered(part.tags, np.arange(len(part.tags)), numbers)
        yield part.number, Photos(vocabulary, tags, part.owners)

    return _answered(parts, usage).then(rank)


def summed_usage(parcels: list[Usage]) -> tuple[pa.DictionaryArray, Array]:
    """The parcels' tags end to end, and the photos and users of each distinct one."""
    tags = pa.concat_arrays([parcel.texts for parcel in parcels]).dictionary_encode()
    sums = np.zeros((len(tags.dictionary), 2), np.int32)
    np.add.at(sums, tags.indices.to_numpy(), np.concatenate([parcel.counts for parcel in parcels]))
    return tags, sums


def _answered(parts: Shuffle, usage: Shuffle) -> Shuffle:
    """Each Part, together with the sums for its tags."""
    return (parts + usage.then(_answers)).delivered()


def _answers(parcels: list[Usage]) -> Addressed:
    tags, sums = summed_usage(parcels)
    ends = np.cumsum([len(parcel.places) for parcel in parcels])
    for parcel, codes in zip(parcels, np.split(tags.indices.to_numpy(), ends[:-1]), strict=True):
        yield parcel.part, parcel._replace(texts=None, counts=sums[codes])


def _with_sums(parcels: list[Part | Usage]) -> tuple[Part, Array]:
    (part,) = (parcel for parcel in parcels if isinstance(parcel, Part))
    counts = np.zeros((len(part.texts), 2), np.int32)
    for parcel in parcels:
        if isinstance(parcel, Usage):
            counts[parcel.places] = parcel.counts
    return part, counts
