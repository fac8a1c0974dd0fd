"""What a search outwards from a run of classes finds."""

from typing import NamedTuple

import numpy as np

from tagfield.core.arrays import Array


class Reach(NamedTuple):
    """Class `rows[i]` of the run has others of weight `weights[i]` at `keys[i]`."""

    rows: Array
    keys: Array
    weights: Array
    twin_keys: Array  # between two members of each class; the entries leave twins out

    @staticmethod
    def with_room(room: int, run: range) -> Reach:
        return Reach(np.empty(room, np.int32), np.empty(room), np.empty(room), np.zeros(len(run)))

    def first(self, size: int) -> Reach:
        return Reach(self.rows[:size], self.keys[:size], self.weights[:size], self.twin_keys)
