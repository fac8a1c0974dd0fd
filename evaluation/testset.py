"""A split applied to a corpus: what methods train on, what they are asked, and the answers."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import attrgetter, itemgetter

import numpy as np

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.errors import DataError
from tagfield.core.fields import QUERY_FIELDS
from tagfield.db.corpus import is_undated, photo_keys
from tagfield.db.crawl.history import graph_changed_since
from tagfield.db.database import Database
from tagfield.db.photos import read_photos
from tagfield.db.results import Json
from tagfield.db.splits import Split
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.snapshot import with_contacts_at
from tagfield.evaluation.splits import holdout_of
from tagfield.recommender.history import MAX_HISTORY

# What is known of a photo before anyone tags it, besides its owner and time.
FIELD_KEYS = {key: field.name for key, field in QUERY_FIELDS.items() if key not in ("tags", "time")}


class TestSet:
    """`corpus` is what the split was cut from.

    Attributes:
        training: All that a method may learn from.
        queries: What a method is asked, with the keys of `recommend --batch`.
        uploads: Under `replay`. A query's history is those strictly before it.
        users: (queries,) numbers in `training`, or -1.
        graph_time: When the contacts in `training` are from, unless they are today's.
    """

    def __init__(self, db: Database, split: Split, corpus: Corpus, settings: TagSettings) -> None:
        self.split = split
        keys = photo_keys(db, (query.photo_id for query in split.queries))
        self.training = holdout_of(corpus, split, list(keys.values())).training(corpus, settings)
        if not self.training.photo_count:
            raise DataError(
                f"split {split.name} has no photo left to train on; import photos other than its "
                "test photos, or cut a new split"
            )
        self.training = _with_own_items(self.training)
        self.users = np.array([*map(cache(corpus.users.find), (q.user for q in split.queries))])
        times = [query.time for query in split.queries]
        self.graph_time = None
        if split.cut is not None and graph_changed_since(db, split.cut):
            self.graph_time = split.cut
            self.training = with_contacts_at(db, self.training, split.cut)
        if "test" not in split.settings:
            self.training, times = _retimed(db, self.training, self.users, times)

        stored = read_fields(db, keys.values())
        self.queries: list[Json] = [
            {"user": query.user, "tags": query.given, "time": time}
            | dict(query.fields or stored.get(keys.get(query.photo_id, 0), {}))
            for query, time in zip(split.queries, times, strict=True)
        ]
        is_replayed = split.settings["protocol"] == "replay" and split.cut is not None
        self.uploads = LaterUploads(db, corpus, self, settings) if is_replayed else None

    def history(self, query: Json) -> list[Json]:
        """The photos that come with one of `queries`, oldest first."""
        if not self.uploads:
            return list(query.get("history", ()))
        own = self.uploads.of(query["user"])
        return own[: bisect_left(own, query["time"], key=itemgetter("time"))][-MAX_HISTORY:]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """The queries' tags. Those that training lacks are numbered after its own."""
        tags = self.training.tags
        texts = sorted({tag for q in self.split.queries for tag in chain(q.given, q.hidden)})
        found = enumerate(map(tags.find, texts), len(tags) + 1)
        return dict(zip(texts, (new if known < 0 else known for new, known in found), strict=True))

    @property
    def tag_count(self) -> int:
        """One more than the highest number of a tag."""
        return len(self.training.tags) + 1 + len(self._numbers)

    def numbered(self, lists: Sequence[Sequence[str]]) -> Ragged:
        """Tags that neither training nor a query has share the number after training's last."""
        tags = self.training.tags
        numbers = {text: self._numbers.get(text, -1) for text in set().union(*lists)}
        numbers |= {text: tags.find(text) for text, number in numbers.items() if number < 0}
        values = np.array([numbers[text] for texts in lists for text in texts], np.int32)
        values[values < 0] = len(tags)
        return Ragged.of_lengths(np.array([len(texts) for texts in lists], np.int64), values)

    @cached_property
    def hidden(self) -> Ragged:
        return self.numbered([query.hidden for query in self.split.queries])


class LaterUploads:
    """The test users' photos between the cut and their last query.

    They may be a fifth of the store, so they are read a user at a time, in the caller's thread.
    """

    def __init__(
        self, db: Database, corpus: Corpus, test_set: TestSet, settings: TagSettings
    ) -> None:
        self._db, self._corpus, self._min_tags = db, corpus, settings.min_tags
        self._cut, known = test_set.split.cut, test_set.training.tags
        self._last = {
            q.user: q.time for q in sorted(test_set.split.queries, key=attrgetter("time"))
        }
        self._counts = cache(lambda tag: settings.min_users == 1 or known.find(tag) >= 0)
        self.of = lru_cache(1)(self._read)  # a user's queries come together

    def _read(self, user: str) -> list[Json]:
        corpus, number = self._corpus, self._corpus.users.find(user)
        photos = np.arange(*corpus.user_photos[number : number + 2])
        times = corpus.times[photos]
        photos = photos[(times > self._cut) & (times < self._last[user])]
        keys = corpus.photo_keys[photos].tolist()
        stored, uploads = read_fields(self._db, keys), []
        for photo, key in zip(photos.tolist(), keys, strict=True):
            tags = corpus.tags.texts(corpus.photo_tags[photo].tolist())
            if key in stored and len(tags := sorted(filter(self._counts, tags))) >= self._min_tags:
                uploads.append({"tags": tags, "time": int(corpus.times[photo])} | stored[key])
        return uploads


def read_fields(db: Database, keys: Iterable[int]) -> dict[int, Json]:
    """Each photo's known FIELD_KEYS, by photos.id."""
    return {
        key: {
            name: value
            for name, value in zip(FIELD_KEYS, values, strict=True)
            if value not in (None, "")
        }
        for key, values in read_photos(db, list(keys), [*FIELD_KEYS.values()]).items()
    }


def _with_own_items(training: Corpus) -> Corpus:
    """An item that only other photos have must be unknown, as in a store of only `training`."""
    numbers = training.fields.item_id
    if not len(numbers):
        return training
    kept = np.unique(numbers[numbers >= 0])
    renumbered = np.where(numbers < 0, -1, kept.searchsorted(numbers)).astype(numbers.dtype)
    return replace(
        training,
        items=Vocabulary.of(training.items.to_arrow().take(kept)),
        fields=replace(training.fields, item_id=renumbered),
    )


def _retimed(
    db: Database, training: Corpus, users: Array, times: list[int]
) -> tuple[Corpus, list[int]]:
    """Give undated photos and queries the times that a store of only `training` would have."""
    if not training.dated:
        return _renumbered_times(training, users, times)
    earliest = training.times.min()
    is_later = training.times > earliest
    if not (is_later.any() and is_undated(db, int(training.photo_keys[is_later.argmin()]))):
        return training, times
    undated = int(training.times[is_later].min()) - 1
    moved = [undated if time == earliest else time for time in times]
    return replace(training, times=np.maximum(training.times, undated)), moved


def _renumbered_times(training: Corpus, users: Array, times: list[int]) -> tuple[Corpus, list[int]]:
    """A query stays between the same photos of its owner, as far after the earlier as it can."""
    ranks = np.argsort(np.argsort(training.times))
    moved = []
    for user, time in zip(users.tolist(), times, strict=True):
        first, stop = training.user_photos[user : user + 2]
        later = first + training.times[first:stop].searchsorted(time)
        rank = ranks[later - 1] + time - training.times[later - 1] if later > first else time
        moved.append(int(min(rank, ranks[later]) if later < stop else rank))
    return replace(training, times=ranks), moved
