"""A snapshot of the store as arrays, and parts of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.etl.index.spellings import Spellings
from tagfield.etl.index.tag_sets import renumbered, tag_usage


@dataclass(frozen=True)
class IndexedFields:
    """The photo fields marked `in_index`. Each is (photos,), or empty if the store lacks it."""

    item_id: Array  # int32, a number in `Corpus.items`, or -1
    taken: Array  # int64, or UNDATED
    latitude: Array  # float32, or NaN
    longitude: Array

    def take(self, photos: Array) -> Self:
        return replace(self, **{name: a[photos] for name, a in vars(self).items() if len(a)})


@dataclass(frozen=True)
class Corpus:
    """The tagged photos, and the users, contacts and groups around them.

    Tags are numbered by falling photo count, then text, and users and groups by text, so a tie
    always goes to the lower number. Photos go by owner, time and id, so a user's photos are one
    range. Photos met only in a pool come after all others, and count for no tag or user.
    """

    tags: Vocabulary
    tag_photos: Array  # o(t)
    tag_users: Array
    spellings: Spellings
    photo_tags: Ragged  # ascending
    photo_keys: Array  # photos.id
    owners: Array
    times: Array  # Unix seconds, or ranks where no photo is dated
    dated: bool
    fields: IndexedFields
    items: Vocabulary
    users: Vocabulary
    user_keys: Array  # users.id
    user_photos: Array  # user u owns photos user_photos[u] to user_photos[u + 1] - 1
    contacts: Ragged  # whom each user follows
    contacts_listed: Array
    groups: Vocabulary
    memberships: Ragged  # each user's groups
    pools: Ragged  # each group's photos
    pool_added: Array  # beside pools.values
    watermark: Array  # the state of the store that was read, for `fresh_photos`

    @property
    def photo_count(self) -> int:
        """The number of photos, less those met only in a pool."""
        return int(self.user_photos[-1])

    def labels(self, users: Array, tags: Array) -> list[str]:
        """How each user usually spells the tag beside them, or else how most photos do.

        Args:
            users: (n,) Numbers of users, or -1 for nobody in particular.
            tags: (n,) Numbers of tags.
        """
        labels = self.tags.texts(tags.tolist())
        if len(self.spellings.commonest):
            usual = self.spellings.usual(users, tags)
            spelled = np.flatnonzero(usual >= 0)
            texts = self.spellings.texts.texts(usual[spelled].tolist())
            for place, text in zip(spelled.tolist(), texts, strict=True):
                labels[place] = text
        return labels

    def filtered(self, settings: TagSettings) -> Corpus:
        """Without the tags and photos that fall below the settings' minimums."""
        if settings.min_tags == settings.min_users == 1:
            return self
        return self.part(np.ones(len(self.owners), np.bool_), settings)

    def part(
        self, photos: Array, settings: TagSettings | None = None, pooled_by: int | None = None
    ) -> Corpus:
        """What the corpus would be with only the `photos` of this mask, and pools up to a date.

        Counts, minimums and tag numbers are worked out anew, so nothing shows of the rest.
        """
        settings = settings or TagSettings()
        source, lengths = self.photo_tags, self.photo_tags.lengths
        if settings.min_users > 1:
            common = self._usage(source, photos)[1] >= settings.min_users
            numbers = np.where(common, np.arange(len(common), dtype=np.int32), np.int32(-1))
            source = renumbered(source, np.arange(len(source)), numbers)
            lengths = source.lengths
        photos = photos & (lengths >= settings.min_tags)
        kept = np.flatnonzero(photos)
        listed = kept[: np.searchsorted(kept, self.photo_count)]

        tag_photos, tag_users = self._usage(source, photos)
        is_used = tag_photos > 0
        is_used[source.take(kept[len(listed) :]).values] = True
        by_text = self.tags.by_text[is_used[self.tags.by_text]]
        order = by_text[np.argsort(-tag_photos[by_text], kind="stable")]
        numbers = np.full(len(self.tags), -1, np.int32)
        numbers[order] = np.arange(len(order))

        pooled = photos[self.pools.values]
        if pooled_by is not None:
            pooled &= self.pool_added <= pooled_by
        new_place = np.cumsum(photos, dtype=np.int32) - 1
        pool_sizes = np.bincount(self.pools.rows[pooled], minlength=len(self.groups))
        return replace(
            self,
            tags=Vocabulary.of(self.tags.to_arrow().take(order), numbers[by_text]),
            tag_photos=tag_photos[order],
            tag_users=tag_users[order],
            spellings=self.spellings.of_tags(order),
            photo_tags=renumbered(source, kept, numbers),
            photo_keys=self.photo_keys[kept],
            owners=self.owners[kept],
            times=self.times[kept],
            fields=self.fields.take(kept),
            user_photos=np.searchsorted(listed, self.user_photos),
            pools=Ragged.of_lengths(pool_sizes, new_place[self.pools.values[pooled]]),
            pool_added=self.pool_added[pooled],
        )

    def _usage(self, photo_tags: Ragged, photos: Array) -> tuple[Array, Array]:
        owners = self.owners[: self.photo_count]
        return tag_usage(photo_tags.offsets, photo_tags.values, owners, photos, len(self.tags))
