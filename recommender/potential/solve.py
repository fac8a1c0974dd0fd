"""From a list of edges to potentials: one sweep to search for σ, and one for the exact sums."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagfield.config.influence import InfluenceSettings
from tagfield.core.arrays import Array
from tagfield.core.compiled import thread_count
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.reporter import SILENT, Reporter
from tagfield.core.wording import duration
from tagfield.recommender.potential.field import PotentialField
from tagfield.recommender.potential.formulas import distances_of, entropy, pair_potential, ranks
from tagfield.recommender.potential.lane_sweep import LaneSweep
from tagfield.recommender.potential.search import Search, bracket, least_entropy
from tagfield.recommender.potential.sweeps import Progress, Sweep, hop_sweep, path_sweep
from tagfield.recommender.potential.twins import TwinGraph, merge_twins

DEFAULT_PATH_LENGTH = 3
MAX_PATH_LENGTH = 64  # a much longer path's conductance is too small for the histogram
SECONDS_BEFORE_LANES = 1  # a smaller graph is done before their kernels would be compiled
MIN_SECONDS_TO_ANNOUNCE = 10
MAX_SECONDS = 24 * 3600  # on one core


class Solution(NamedTuple):
    field: PotentialField
    entropy: float  # with equal masses
    search: Search
    edges: int


def solve(
    user_keys: Array,
    followers: Array,
    followed: Array,
    settings: InfluenceSettings,
    masses: Array | None = None,
    reporter: Reporter = SILENT,
) -> Solution | None:
    """The potential of the users who have an edge, or None if there is no edge.

    `user_keys` lists all users in the order that breaks ties. Edges name users by those keys,
    which also index `masses`. Loops and repeated edges are ignored.
    """
    followers, followed = followers[followers != followed], followed[followers != followed]
    if not len(followers):
        return None
    node_of = np.zeros(user_keys.max() + 1, np.int32)
    node_of[followers] = node_of[followed] = 1
    user_keys = user_keys[node_of[user_keys] > 0]
    node_of[user_keys] = np.arange(len(user_keys))
    if masses is not None:
        masses = masses[user_keys].astype(float)
        if not masses.any():
            raise DataError("every user with a contact has a mass of 0; use equal masses")

    graph = merge_twins(len(user_keys), node_of[followers], node_of[followed], settings.directed)
    length = _path_length(settings, len(user_keys))
    sweep = choose_sweep(graph, settings, length)
    _announce(sweep.seconds * (1 + (settings.sigma is None) + (masses is not None)), reporter)
    job = _Job(graph, sweep, settings, reporter)
    search = job.search() if settings.sigma is None else Search(settings.sigma, False, [])
    equal = job.potentials(search.sigma, np.ones(len(user_keys)))
    potential = equal if masses is None else job.potentials(search.sigma, masses)
    field = PotentialField(
        user_keys,
        potential,
        ranks(potential),
        graph,
        settings.kernel,
        settings.distance,
        length,
        search.sigma,
    )
    links = int(np.sum(graph.sizes * graph.around(graph.sizes)))
    edges = links if settings.directed else links // 2
    return Solution(field, entropy(equal, np.ones(len(equal))), search, edges)


def _path_length(settings: InfluenceSettings, user_count: int) -> int:
    wanted = settings.path_length
    if wanted is None and settings.distance == "paths":
        wanted = DEFAULT_PATH_LENGTH
    length = min(wanted or user_count, user_count - 1)
    if settings.distance == "paths" and length > MAX_PATH_LENGTH:
        raise SettingsError(
            f"parallel paths are counted up to {MAX_PATH_LENGTH} steps; "
            "set a shorter path length, or the distance to hops"
        )
    return length


def choose_sweep(graph: TwinGraph, settings: InfluenceSettings, length: int) -> Sweep:
    if settings.distance == "hops":
        return hop_sweep(graph, length)
    sweep = path_sweep(graph, length)
    if length == 3 and not settings.directed and sweep.seconds > SECONDS_BEFORE_LANES:
        lanes = LaneSweep(graph)
        return lanes if lanes.seconds < sweep.seconds else sweep
    return sweep


@dataclass(frozen=True)
class _Job:
    graph: TwinGraph
    sweep: Sweep
    settings: InfluenceSettings
    reporter: Reporter

    def search(self) -> Search:
        kernel, sizes = self.settings.kernel, self.graph.sizes
        histogram = self.sweep.count(self._progress("influence: distances"))
        distances = distances_of(self.settings.distance, histogram.keys)

        def entropy_at(sigma: float) -> float:
            return entropy(1 + histogram.counts @ pair_potential(kernel, sigma, distances), sizes)

        return least_entropy(entropy_at, *bracket(kernel, distances, sizes.sum()))

    def potentials(self, sigma: float, masses: Array) -> Array:
        """Equation 1: a user's own mass, then that of its twins, then the other classes."""

        def strength(keys: Array) -> Array:
            distances = distances_of(self.settings.distance, keys)
            return pair_potential(self.settings.kernel, sigma, distances)

        class_of = self.graph.class_of
        class_masses = np.bincount(class_of, masses)
        progress = self._progress("influence: potentials")
        sums, twin_keys = self.sweep.sums(strength, class_masses, progress)
        from_twins = (class_masses[class_of] - masses) * strength(twin_keys)[class_of]
        return np.asarray((masses + from_twins + sums[class_of]) / masses.sum() / len(masses))

    def _progress(self, task: str) -> Progress:
        start = time.monotonic()

        def report(share: float) -> None:
            left = (time.monotonic() - start) * (1 - share) / share
            self.reporter.progress(task, share, 1, f"{share:.0%}, about {duration(left)} left")

        return report


def _announce(core_seconds: float, reporter: Reporter) -> None:
    seconds = core_seconds / thread_count()
    if core_seconds > MAX_SECONDS:
        raise SettingsError(
            f"the potential would take about {duration(seconds)} on this graph; "
            "set a shorter path length, or the distance to hops"
        )
    if seconds > MIN_SECONDS_TO_ANNOUNCE:
        reporter.note(f"influence: this should take about {duration(seconds)}")
