"""Photos that the corpus lacks: uploads since the build, and those that a query brings."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np

from tagfield.config.recommend import Photo
from tagfield.core.arrays import Array, Ragged
from tagfield.core.cleaning import clean_tag
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.training_data import TrainingData

MAX_HISTORY = 1000  # photos before a query's time, and as many after it
NO_PHOTOS = np.zeros(0, np.int64)


def ragged(rows: Sequence[Sequence[int] | Array], dtype: Any = np.int32) -> Ragged:
    offsets = np.array([0, *accumulate(map(len, rows))], np.int64)
    return Ragged(offsets, np.fromiter(chain.from_iterable(rows), dtype))


def span_of(rows: Ragged, start: int, stop: int) -> Ragged:
    """Consecutive rows, whose values are not copied."""
    offsets = rows.offsets[start : stop + 1]
    return Ragged(offsets - offsets[0], rows.values[offsets[0] : offsets[-1]])


def stacked(parts: Sequence[Ragged]) -> Ragged:
    """The rows of each part, one part after another."""
    lengths, values = zip(*((part.lengths, part.values) for part in parts), strict=True)
    return Ragged.of_lengths(np.concatenate(lengths), np.concatenate(values))


@dataclass(frozen=True, eq=False)
class ExtendedVocabulary:
    """The corpus's tags, and after them some `new` ones, in code-point order."""

    data: TrainingData
    new: Sequence[str] = ()

    @classmethod
    def of(cls, data: TrainingData, texts: Iterable[str]) -> Self:
        return cls(data, sorted(text for text in set(texts) if data.tag_number(text) < 0))

    @cached_property
    def first_new(self) -> int:
        return len(self.data.corpus.tags)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {text: number for number, text in enumerate(self.new, self.first_new)}

    def __len__(self) -> int:
        return self.first_new + len(self.new)

    def find(self, text: str) -> int:
        """The number of `text`, or -1."""
        return self._numbers.get(text) or self.data.tag_number(text)

    def texts(self, numbers: list[int]) -> list[str]:
        built, first = self.data.corpus.tags, self.first_new
        if not self.new:
            return built.texts(numbers)
        return [built[number] if number < first else self.new[number - first] for number in numbers]

    def known(self, numbers: Array) -> Array:
        """With -1 for each tag that the corpus lacks."""
        return np.where(numbers < self.first_new, numbers, np.int32(-1)) if self.new else numbers

    def starting_with(self, prefix: str) -> Array:
        """Their numbers, ascending."""
        ends = (self.first_new + bisect_left(self.new, prefix + end) for end in ("", "\U0010ffff"))
        built = np.sort(self.data.corpus.tags.starting_with(prefix))
        return np.append(built, np.arange(*ends, dtype=np.int32))

    def union(self, others: Iterable[Self]) -> Self:
        widest, *rest = sorted([self, *others], key=len, reverse=True)
        added = {text for other in rest for text in other.new if widest.find(text) < 0}
        return replace(widest, new=sorted([*widest.new, *added])) if added else widest

    def renumbered(self, rows: Ragged, part: Self) -> Ragged:
        """Tags that are numbered by a `part` of this vocabulary, in this one's numbers."""
        if len(part) in (self.first_new, len(self)):
            return rows
        numbers, is_new = rows.values.copy(), rows.values >= self.first_new
        numbers[is_new] = np.array([*map(self.find, part.new)])[numbers[is_new] - self.first_new]
        return Ragged(rows.offsets, numbers)


class Uploads:
    """One user's photos that the corpus lacks, oldest first, numbered once for many queries.

    Args:
        photos: In any order, with tags as typed. The build's stop tags and minimums apply.
        outdated: The corpus's photos, ascending, of which `photos` has newer versions.
        now: A photo without a time counts as uploaded just before this.
    """

    def __init__(
        self,
        data: TrainingData,
        photos: Iterable[Photo],
        outdated: Array = NO_PHOTOS,
        now: int | None = None,
    ) -> None:
        photos, rules, self.outdated = list(photos), data.tag_settings, outdated
        just_now = (int(time.time()) if now is None else now) - 1
        stop_tags = data.once("stop tags", lambda: {"", *rules.stop_tag})
        uses = Counter(chain.from_iterable(photo.tags for photo in photos))
        clean = {
            typed: tag
            for typed in uses
            if (tag := clean_tag(typed)) not in stop_tags
            and (rules.min_users == 1 or data.tag_number(tag) >= 0)
        }
        self.tags = ExtendedVocabulary.of(data, clean.values())
        numbers = {typed: self.tags.find(tag) for typed, tag in clean.items()}
        rows = [
            (just_now if photo.time is None else photo.time, sorted(tags), photo)
            for photo in photos
            if len(tags := {numbers[t] for t in photo.tags if t in numbers}) >= rules.min_tags
        ]
        rows.sort(key=lambda row: row[0])
        self.times = np.array([row[0] for row in rows], np.int64)
        self.photo_tags = ragged([row[1] for row in rows])
        self.records = [row[2] for row in rows]
        spellings: dict[str, dict[str, int]] = {}
        for typed, tag in clean.items():
            spellings.setdefault(tag, {})[typed] = uses[typed]
        self._spellings = [spellings]

    def joined(self, other: Uploads) -> Self:
        """With the photos of `other` too."""
        both, parts = copy(self), (self, other)
        both.tags = self.tags.union([other.tags])
        photo_tags = stacked([both.tags.renumbered(part.photo_tags, part.tags) for part in parts])
        times, records = np.append(self.times, other.times), self.records + other.records
        order = np.argsort(times, kind="stable")
        both.times, both.records = times[order], [records[photo] for photo in order.tolist()]
        both.photo_tags = photo_tags.take(order)
        both._spellings = self._spellings + other._spellings
        return both

    def spelling(self, tag: str) -> tuple[str, int]:
        """A clean tag's commonest spelling here, and on how many photos that is."""
        uses = Counter[str]()
        for part in self._spellings:
            uses.update(part.get(tag))
        typed, count = max(uses.items(), key=lambda use: use[1], default=(tag, 0))
        return " ".join(typed.split()), count


class PhotoColumns:
    """The fields of some photos as arrays, each made when first read."""

    corpus: Corpus
    records: Sequence[Photo]

    def __len__(self) -> int:
        return len(self.records)

    def column(self, key: str) -> Array:
        """A numeric key of a query, with NaN where it is missing."""
        return np.array([getattr(record, key) for record in self.records], np.float64)

    @cached_property
    def items(self) -> Array:
        """Numbers in `corpus.items`, or -1."""
        items = [record.item for record in self.records]
        numbers = {item: -1 if item is None else self.corpus.items.find(item) for item in {*items}}
        return np.array([numbers[item] for item in items], np.int32)

    @cached_property
    def taken(self) -> Array:
        return self.column("taken")

    @cached_property
    def latitudes(self) -> Array:
        return np.asarray(self._places[0])

    @cached_property
    def longitudes(self) -> Array:
        return np.asarray(self._places[1])

    @cached_property
    def _places(self) -> Array:
        places = np.array([self.column("latitude"), self.column("longitude")])
        places[:, ~places.any(axis=0)] = np.nan  # 0,0 is how programs write "no place"
        return places


class History(PhotoColumns):
    """One table of the uploads of a batch's queries. Queries with the same uploads share rows.

    Attributes:
        photo_tags: Each photo's tags, ascending, in the batch's numbers.
        starts, stops: (queries,) the range of each query's photos strictly before its time.
        ends: (queries,) where its later photos, which follow those, end.
        outdated: For each query, the corpus's photos that its photos replace.
    """

    def __init__(
        self,
        corpus: Corpus,
        tags: ExtendedVocabulary,
        uploads: Sequence[Uploads | None],
        times: Array,
        *,
        replay: bool = False,
    ) -> None:
        self.corpus = corpus
        self.records: list[Photo] = []
        self.starts, self.stops, self.ends = np.zeros((3, len(uploads)), np.int64)
        self.outdated = ragged([own.outdated if own else () for own in uploads], np.int64)
        all_times, all_tags = [NO_PHOTOS], [ragged([])]
        for own in dict.fromkeys(filter(None, uploads)):
            rows = [row for row, other in enumerate(uploads) if other is own]
            stops = own.times.searchsorted(times[rows])
            starts = np.maximum(stops - MAX_HISTORY, 0)
            ends = stops if replay else np.minimum(stops + MAX_HISTORY, len(own.times))
            first, last = int(starts.min()), int(ends.max())
            shift = len(self.records) - first
            self.starts[rows], self.stops[rows] = starts + shift, stops + shift
            self.ends[rows] = ends + shift
            self.records += own.records[first:last]
            all_times.append(own.times[first:last])
            all_tags.append(tags.renumbered(span_of(own.photo_tags, first, last), own.tags))
        self.times, self.photo_tags = np.concatenate(all_times), stacked(all_tags)

    @cached_property
    def distinct_tags(self) -> Array:
        return np.unique(self.photo_tags.values)

    def photos(self, row: int) -> Array:
        """All the photos of a query, earlier and later."""
        return np.arange(self.starts[row], self.ends[row])
