"""k-cores, the dense part of a data set that many published results are on."""

from dataclasses import replace

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.errors import DataError
from tagfield.etl.index.corpus import Corpus


def k_core(corpus: Corpus, k: int) -> Corpus:
    """The largest part in which every user, item and tag is on k photos (Jäschke et al.'s p-core).

    A rare tag leaves its photos, and a photo goes with its last tag, its user or its item.
    """
    photo_of_use, tags = corpus.photo_tags.rows, corpus.photo_tags.values
    items = corpus.fields.item_id
    uses = np.flatnonzero(photo_of_use < corpus.photo_count)
    while True:
        is_kept = np.zeros(len(corpus.owners), np.bool_)
        is_kept[photo_of_use[uses]] = True
        photos = np.flatnonzero(is_kept)
        is_kept[photos] = _is_common(corpus.owners[photos], k)
        if len(items):
            is_kept[photos] &= _is_common(items[photos] + 1, k) | (items[photos] < 0)
        stays = is_kept[photo_of_use[uses]] & _is_common(tags[uses], k)
        if stays.all():
            break
        uses = uses[stays]
    if not len(uses):
        raise DataError(f"the {k}-core is empty; lower --core")
    lengths = np.bincount(photo_of_use[uses], minlength=len(is_kept))
    return replace(corpus, photo_tags=Ragged.of_lengths(lengths, tags[uses])).part(is_kept)


def _is_common(numbers: Array, k: int) -> Array:
    return np.asarray(np.bincount(numbers)[numbers] >= k)
