"""How people spell each tag: `New York` for `newyork`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.compiled import kernel


@dataclass(frozen=True)
class Spellings:
    """Spellings as numbers into `texts`. All is empty if every tag was given in its clean form."""

    texts: Vocabulary
    commonest: Array  # for each tag, the spelling on most photos, or -1 for the clean form alone
    # Where a user's usual spelling is another: user << 32 | the commonest, ascending, and theirs.
    own_keys: Array
    own: Array

    @classmethod
    def count(
        cls, words: pa.Array, word_tags: Array, tags: pa.Array, photos: Ragged, owners: Array
    ) -> Self:
        """Find the usual spellings.

        Args:
            words: (words,) Every distinct spelling.
            word_tags: (words,) The number of each one's tag in `tags`, or -1.
            photos: Each photo's words.
            owners: (photos,) Each photo's user.
        """
        known = np.flatnonzero(word_tags >= 0)
        is_unclean = pc.not_equal(words.take(known), tags.take(word_tags[known]))
        has_spellings = np.zeros(len(tags), np.bool_)
        has_spellings[word_tags[known[is_unclean.to_numpy(zero_copy_only=False)]]] = True
        kept = known[has_spellings[word_tags[known]]]
        texts, nothing = Vocabulary.of(words.take(kept)), np.zeros(0, np.int32)
        if not len(kept):
            return cls(texts, nothing, nothing, nothing)
        numbers = np.full(len(words), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        by_owner = Ragged.of_lengths(np.bincount(owners), np.argsort(owners, kind="stable"))
        commonest, keys, own = _usual_spellings(
            (by_owner.offsets, by_owner.values),
            (photos.offsets, photos.values),
            numbers,
            word_tags[kept],
            len(tags),
        )
        order = np.argsort(keys)
        return cls(texts, commonest, keys[order], own[order])

    def of_tags(self, tags: Array) -> Self:
        """For a corpus that has only these tags, in this order."""
        return replace(self, commonest=self.commonest[tags]) if len(self.commonest) else self

    def usual(self, users: Array, tags: Array) -> Array:
        """Each user's usual spelling of the tag beside them, or else the commonest."""
        spellings = self.commonest[tags]
        if len(self.own):
            keys = users.astype(np.int64) << 32 | spellings
            places = self.own_keys.searchsorted(keys).clip(max=len(self.own) - 1)
            return np.where(self.own_keys[places] == keys, self.own[places], spellings)
        return spellings


@kernel
def _usual_spellings(
    user_photos: tuple[Array, Array],
    photo_words: tuple[Array, Array],
    word_spellings: Array,
    spelling_tags: Array,
    tag_count: int,
) -> tuple[Array, Array, Array]:
    """The arrays of `Spellings`, unsorted. A tie goes to the spelling that was stored first."""
    (user_offsets, photos), (offsets, words) = user_photos, photo_words
    uses = np.zeros(len(spelling_tags), np.int64)
    for word in words:
        if word_spellings[word] >= 0:
            uses[word_spellings[word]] += 1
    commonest = np.full(tag_count, -1, np.int32)
    for spelling, tag in enumerate(spelling_tags):
        if commonest[tag] < 0 or uses[spelling] > uses[commonest[tag]]:
            commonest[tag] = spelling

    uses[:] = 0
    usual, touched = commonest.copy(), np.empty(len(spelling_tags), np.int32)
    keys, own = [0][:0], [np.int32(0)][:0]  # empty lists of those types
    for user in range(len(user_offsets) - 1):
        found = 0
        for photo in photos[user_offsets[user] : user_offsets[user + 1]]:
            for entry in range(offsets[photo], offsets[photo + 1]):
                spelling = word_spellings[words[entry]]
                if spelling >= 0:
                    if not uses[spelling]:
                        touched[found] = spelling
                        found += 1
                    uses[spelling] += 1
        for spelling in touched[:found]:
            if uses[spelling] > uses[usual[spelling_tags[spelling]]]:
                usual[spelling_tags[spelling]] = spelling
        for spelling in touched[:found]:
            tag, uses[spelling] = spelling_tags[spelling], 0
            if usual[tag] != commonest[tag]:
                keys.append(user << 32 | commonest[tag])
                own.append(usual[tag])
                usual[tag] = commonest[tag]
    return commonest, np.array(keys), np.array(own)
