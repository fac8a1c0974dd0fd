"""Each user's photos since a build, read from the store when a query first needs them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tagfield.config.recommend import Photo, Query
from tagfield.db.database import Database
from tagfield.db.fresh import fresh_photos
from tagfield.db.tallies import revisions
from tagfield.recommender.history import MAX_HISTORY, Uploads
from tagfield.recommender.training_data import TrainingData

MAX_CACHED_PHOTOS = 100_000

type Rows = list[tuple[int, dict[str, Any]]]


class _Read(NamedTuple):
    revision: int
    rows: Rows
    uploads: Uploads | None


class FreshPhotos:
    """For one thread at a time."""

    def __init__(self, db: Database, data: TrainingData) -> None:
        self._db, self.data = db, data
        self._revision = self._built_revision = int(data.corpus.watermark[1])
        self._users: dict[str, _Read] = {}
        self._size = 0

    def catch_up(self) -> None:
        """Call it when the store has changed."""
        self._revision = revisions(self._db)["photos"]

    def of(self, queries: Iterable[Query]) -> dict[str, Uploads]:
        """By id, for those of the queries' users who have any."""
        if self._revision == self._built_revision:
            return {}
        with self._db.session():
            users = {query.user: self._read(query.user) for query in queries if query.user}
        return {user: uploads for user, uploads in users.items() if uploads}

    def _read(self, user: str) -> Uploads | None:
        last = self._users.get(user, _Read(-1, [], None))
        if last.revision == self._revision:
            return last.uploads
        rows = fresh_photos(self._db, user, self.data.corpus.watermark, None, 2 * MAX_HISTORY)
        # During a crawl the store changes all the time, but seldom for this user.
        uploads = last.uploads if rows == last.rows else self._numbered(user, rows)
        if self._size > MAX_CACHED_PHOTOS:
            self._users, self._size = {}, 0
        self._users[user] = _Read(self._revision, rows, uploads)
        self._size += 1 + len(rows) * (uploads is not last.uploads)
        return uploads

    def _numbered(self, user: str, rows: Rows) -> Uploads:
        corpus, number = self.data.corpus, self.data.corpus.users.find(user)
        first, stop = corpus.user_photos[number : number + 2] if number >= 0 else (0, 0)
        is_edited = np.isin(corpus.photo_keys[first:stop], [key for key, _ in rows])
        photos = (Photo.model_construct(**fields) for _, fields in rows)
        return Uploads(self.data, photos, first + np.flatnonzero(is_edited))
