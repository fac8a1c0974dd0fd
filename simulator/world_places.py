"""Where photos are taken: parks, and spots within them.

Spot `rank * len(PARKS) + park` is that park's spot of that rank in popularity.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tagfield.core.arrays import Array
from tagfield.simulator.world_draws import stable_uniform, zipf_ranks

# Name, state, latitude and longitude, the most visited first.
PARKS = [
    ("Acadia", "Maine", 44.35, -68.21),
    ("Yellowstone", "Wyoming", 44.60, -110.50),
    ("Yosemite", "California", 37.83, -119.50),
    ("Shenandoah", "Virginia", 38.53, -78.35),
    ("Rocky Mountain", "Colorado", 40.40, -105.58),
    ("Everglades", "Florida", 25.32, -80.93),
    ("Arches", "Utah", 38.68, -109.57),
    ("Badlands", "South Dakota", 43.75, -102.50),
    ("Big Bend", "Texas", 29.25, -103.25),
    ("Olympic", "Washington", 47.97, -123.50),
    ("White Sands", "New Mexico", 32.78, -106.17),
    ("Cuyahoga Valley", "Ohio", 41.24, -81.55),
]
_NAMES = "Eagle Bear Cedar Otter Hidden Crystal Pine Maple Echo Mirror Raven Willow Granite Elk Fox"
_FEATURES = "Lake Falls Ridge Creek Point Meadow Canyon Pond Peak Cove Arch Overlook"
SPOT_NAMES = [f"{name} {feature}" for name in _NAMES.split() for feature in _FEATURES.split()]
PLACE_WORDS = pa.array([*(park[0] for park in PARKS), *(park[1] for park in PARKS), *SPOT_NAMES])

SPOTS_PER_PARK = 400
PARK_RADIUS, SPOT_RADIUS = 0.25, 0.001  # degrees


def draw_spots(owners: Array, rng: Generator) -> Array:
    """A spot for each session, most often in its owner's nearest park."""
    count = len(owners)
    uniform = np.where(rng.random(count) < 0.6, stable_uniform(owners), rng.random(count))
    park = zipf_ranks(uniform, len(PARKS), 3)
    return np.asarray(zipf_ranks(rng.random(count), SPOTS_PER_PARK) * len(PARKS) + park)


def place_words(spots: Array, uniform: Array) -> Array:
    """Numbers in PLACE_WORDS: the name of each spot's park, of its state, or its own."""
    park = spots % len(PARKS)
    name = 2 * len(PARKS) + (stable_uniform(spots) * len(SPOT_NAMES)).astype(np.int64)
    words: Array = np.select([uniform < 0.4, uniform < 0.65], [park, len(PARKS) + park], name)
    return words


def coordinates(spots: Array, session: Array, unknown: Array, rng: Generator) -> dict[str, Any]:
    """Each photo's place. Most sessions pin all their photos to one point, as real ones do."""
    centres = np.array([park[2:] for park in PARKS])[spots % len(PARKS)]
    offsets = stable_uniform(~(2 * spots[:, None] + [0, 1])) * 2 - 1
    pins = centres + PARK_RADIUS * offsets + rng.normal(0, SPOT_RADIUS, centres.shape)
    has_gps = (rng.random(len(spots)) < 0.37)[session, None]
    points = (pins[session] + has_gps * rng.normal(0, SPOT_RADIUS, (len(session), 2))).round(6)
    return {
        "latitude": pa.array(points[:, 0], mask=unknown),
        "longitude": pa.array(points[:, 1], mask=unknown),
        "accuracy": pa.array(np.where(has_gps[:, 0], 16, 14), mask=unknown),
    }
