"""Photos that the corpus lacks: uploads since the build, and those that a query brings."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from tagfield.config.recommend import Photo
from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.cleaning import clean_tag
from tagfield.etl.index.corpus import Corpus
from tagfield.recommender.training_data import TrainingData

MAX_HISTORY = 1000  # photos before a query's time, and as many after it
NO_PHOTOS = np.zeros(0, np.int64)


def ragged(rows: Sequence[Sequence[int] | Array], dtype: Any = np.int32) -> Ragged:
    offsets = np.array([0, *accumulate(map(len, rows))], np.int64)
    return Ragged(offsets, np.fromiter(chain.from_iterable(rows), dtype))


class ExtendedVocabulary:
    """The corpus's tags, and after them, in code-point order, those of `texts` that it lacks."""

    def __init__(self, data: TrainingData, texts: Iterable[str]) -> None:
        self._corpus: Vocabulary = data.corpus.tags
        self._find, self.first_new = data.tag_number, len(data.corpus.tags)
        self.new = sorted(text for text in set(texts) if self._find(text) < 0)
        self._numbers = {text: number for number, text in enumerate(self.new, self.first_new)}

    def __len__(self) -> int:
        return self.first_new + len(self.new)

    def find(self, text: str) -> int:
        """The number of `text`, or -1."""
        return self._numbers.get(text) or self._find(text)

    def texts(self, numbers: list[int]) -> list[str]:
        if not self.new:
            return self._corpus.texts(numbers)
        first = self.first_new
        return [self._corpus[n] if n < first else self.new[n - first] for n in numbers]

    def known(self, numbers: Array) -> Array:
        """With -1 for each tag that the corpus lacks."""
        return np.where(numbers < self.first_new, numbers, np.int32(-1)) if self.new else numbers

    def starting_with(self, prefix: str) -> Array:
        new = [number for text, number in self._numbers.items() if text.startswith(prefix)]
        return np.append(np.sort(self._corpus.starting_with(prefix)), np.array(new, np.int32))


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
        self._clean = {
            typed: tag
            for typed in set(chain.from_iterable(photo.tags for photo in photos))
            if (tag := clean_tag(typed)) not in stop_tags
            and (rules.min_users == 1 or data.tag_number(tag) >= 0)
        }
        self.tags = ExtendedVocabulary(data, self._clean.values())
        numbers = {typed: self.tags.find(tag) for typed, tag in self._clean.items()}
        rows = [
            (just_now if photo.time is None else photo.time, sorted(tags), photo)
            for photo in photos
            if len(tags := {numbers[t] for t in photo.tags if t in numbers}) >= rules.min_tags
        ]
        rows.sort(key=lambda row: row[0])
        self.times = np.array([row[0] for row in rows], np.int64)
        self.photo_tags = ragged([row[1] for row in rows])
        self.records = [row[2] for row in rows]

    @cached_property
    def spellings(self) -> dict[str, tuple[str, int]]:
        """For each clean tag, its commonest spelling here, and on how many photos that is."""
        uses = Counter(chain.from_iterable(photo.tags for photo in reversed(self.records)))
        return {
            self._clean[typed]: (" ".join(typed.split()), count)
            for typed, count in reversed(uses.most_common())
            if typed in self._clean
        }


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
        all_times, lengths, values = [NO_PHOTOS], [NO_PHOTOS], [np.zeros(0, np.int32)]
        for own in dict.fromkeys(filter(None, uploads)):
            rows = [row for row, other in enumerate(uploads) if other is own]
            stops = own.times.searchsorted(times[rows])
            starts = np.maximum(stops - MAX_HISTORY, 0)
            ends = stops if replay else np.minimum(stops + MAX_HISTORY, len(own.times))
            first, last = starts.min(), ends.max()
            shift = len(self.records) - first
            self.starts[rows], self.stops[rows] = starts + shift, stops + shift
            self.ends[rows] = ends + shift
            self.records += own.records[first:last]
            all_times.append(own.times[first:last])
            offsets = own.photo_tags.offsets[first : last + 1]
            lengths.append(offsets[1:] - offsets[:-1])
            values.append(numbers := own.photo_tags.values[offsets[0] : offsets[-1]].copy())
            is_new = numbers >= tags.first_new
            renumbered = np.array([*map(tags.find, own.tags.new)], np.int32)
            numbers[is_new] = renumbered[numbers[is_new] - tags.first_new]
        self.times = np.concatenate(all_times)
        self.photo_tags = Ragged.of_lengths(np.concatenate(lengths), np.concatenate(values))

    @cached_property
    def distinct_tags(self) -> Array:
        return np.unique(self.photo_tags.values)

    def photos(self, row: int) -> Array:
        """All the photos of a query, earlier and later."""
        return np.arange(self.starts[row], self.ends[row])
