"""A corpus's photos by item, by place and by date, for finding those that are near a query."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.fields import UNDATED
from tagfield.etl.index.corpus import Corpus

DAY = 86_400
PHOTO_BITS = 28
CELLS = 2**18  # around the equator, which makes one 153 m wide
_CORNERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, None, None]


@dataclass(frozen=True)
class Lookup:
    """Photos in order of a key. Of one user's photos with one key, only the first and the last."""

    keys: Array
    photos: Array

    @classmethod
    def of(cls, keys: Array, owners: Array) -> Self:
        """`keys` has a number below 2**35 for each photo, or -1."""
        photos = np.flatnonzero(keys[: len(owners)] >= 0)
        packed = keys[photos].astype(np.int64) << PHOTO_BITS | photos
        packed.sort()
        keys, photos = packed >> PHOTO_BITS, (packed % 2**PHOTO_BITS).astype(np.int32)
        owners, is_end = owners[photos], np.ones(len(photos), np.bool_)
        is_end[1:-1] = (keys[2:] != keys[:-2]) | (owners[2:] != owners[:-2])
        return cls(keys[is_end], photos[is_end])

    def spans(self, keys: Array, width: int | Array = 1) -> Array:
        """For each key, the (start, stop) in `photos` of the `width` keys from it on."""
        return self.keys.searchsorted(np.stack([keys, keys + width], axis=-1))


@dataclass(frozen=True)
class Lookups:
    items: Lookup
    places: Lookup  # by cell of a grid, in Z-order, so that each larger square is one span
    days: Lookup  # on which they were taken, or else uploaded

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        fields, owners = corpus.fields, corpus.owners[: corpus.photo_count]
        dates = corpus.times if corpus.dated else np.full(len(corpus.times), UNDATED)
        if len(fields.taken):
            dates = np.where(fields.taken == UNDATED, dates, fields.taken)
        keys = fields.item_id, place_keys(fields.latitude, fields.longitude), day_keys(dates)
        return cls(*(Lookup.of(key, owners) for key in keys))


def day_keys(dates: Array) -> Array:
    """Negative for UNDATED."""
    return np.asarray(np.minimum(dates // DAY + 2**33, 2**34))


def place_keys(latitudes: Array, longitudes: Array) -> Array:
    """-1 for NaN."""
    cells = _z_order(*_grid(latitudes, longitudes).astype(np.int32))
    cells[np.isnan(latitudes)] = -1
    return cells


def spans_around(places: Lookup, latitudes: Array, longitudes: Array, levels: Array) -> Array:
    """(points, levels, 4, 2) The spans of the four nearest squares of 2**level cells a side.

    They are empty for a point that is NaN.
    """
    corners = np.floor(_grid(latitudes, longitudes)[..., None] / 2**levels - 0.5).astype(np.int64)
    rows, columns = (corners[..., None] + _CORNERS) << levels[:, None] & CELLS - 1
    widths = 4 ** levels[:, None] * ~np.isnan(latitudes)[:, None, None]
    return places.spans(_z_order(rows, columns), widths)


def _grid(latitudes: Array, longitudes: Array) -> Array:
    """(2, points) Rows and columns, with fractions."""
    cells = np.array([latitudes + 90, longitudes + 180], np.float32) * (CELLS / 360)
    last = np.array([[CELLS / 2 - 0.1], [CELLS - 0.1]], np.float32)
    return np.asarray(np.minimum(np.fmax(cells, 0), last))


def _z_order(rows: Array, columns: Array) -> Array:
    spaced = _spaced_bits()
    return np.asarray(spaced[rows] << 1 | spaced[columns])


@cache
def _spaced_bits() -> Array:
    """Each number below CELLS, with a zero before each of its bits."""
    spaced = np.zeros(1, np.int64)
    while len(spaced) < CELLS:
        spaced = np.append(spaced, spaced + len(spaced) ** 2)
    return spaced
