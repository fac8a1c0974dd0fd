"""Finding photos by key and by place."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagfield.etl.index.lookups import Lookup, place_keys, spans_around


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), max_size=30))
def test_a_key_has_the_first_and_last_photo_of_each_owner(photos):
    owners, keys = np.array(sorted(photos, key=lambda photo: photo[0]), int).reshape(-1, 2).T
    lookup = Lookup.of(keys, owners)
    for key, (start, stop) in enumerate(lookup.spans(np.arange(6))):
        having = [np.flatnonzero((keys == key) & (owners == owner)) for owner in range(4)]
        ends = {photo for each in having if len(each) for photo in (each[0], each[-1])}
        assert lookup.photos[start:stop].tolist() == sorted(ends)


@given(st.floats(-90, 90) | st.just(90.0), st.floats(-180, 180), st.integers(1, 11))
def test_the_squares_around_a_point_hold_what_is_near_and_nothing_far(latitude, longitude, level):
    side = 360 / 2**18 * 2**level
    steps = np.array([[0, 0], [0.4, 0.4], [-0.4, 0.4], [0.4, -0.4], [0, 1.6], [0, -1.6]]) * side
    latitudes = np.append((latitude + steps[:, 0]).clip(-90, 90), np.nan)
    longitudes = np.append((longitude + steps[:, 1] + 180) % 360 - 180, np.nan)
    lookup = Lookup.of(place_keys(latitudes, longitudes), np.arange(7))
    point, nowhere = spans_around(lookup, latitudes[[0, 6]], longitudes[[0, 6]], np.array([level]))
    assert sorted(p for start, stop in point[0] for p in lookup.photos[start:stop]) == [0, 1, 2, 3]
    assert not np.diff(nowhere).any()
