"""What a search outwards from a run of classes finds."""

from typing import NamedTuple

from tagfield.db.arrays import Array


class Reach(NamedTuple):
    """Class `rows[i]` of the run has others of weight `weights[i]` at `keys[i]`."""

    rows: Array
    keys: Array
    weights: Array
    twin_keys: Array  # between two members of each class; the entries leave twins out
