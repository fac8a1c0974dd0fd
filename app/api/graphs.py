"""Topological potential for any networkx graph."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, cast

import networkx as nx
import numpy as np

from tagfield.config.influence import InfluenceSettings
from tagfield.core.arrays import Array
from tagfield.core.errors import DataError, SettingsError, check_type
from tagfield.core.reporter import SILENT, Reporter
from tagfield.recommender.potential.solve import Solution, solve

Mass = str | Mapping[Any, float] | Iterable[float]


class Potentials(dict[Any, float]):
    """Each node's potential, highest first. A node without an edge to another has 0.

    `sigma` and `entropy` are None if there is no such edge at all.
    """

    def __init__(self, nodes: list[Hashable], solution: Solution | None) -> None:
        self.sigma = solution.search.sigma if solution else None
        self.entropy = solution.entropy if solution else None
        self.on_boundary = solution.search.on_boundary if solution else False
        self.curve = solution.search.curve if solution else []
        self._field = field = solution.field if solution else None
        self._linked = [nodes[key] for key in field.user_keys.tolist()] if field else []
        self._numbers = {node: number for number, node in enumerate(self._linked)}
        if field:
            values = field.potential.tolist()
            self.update((self._linked[i], values[i]) for i in np.argsort(field.rank).tolist())
        self.update((node, 0.0) for node in nodes if node not in self._numbers)

    def pairwise(self, node: Hashable) -> dict[Any, float]:
        """k(D(other, node)) for every node, highest first."""
        if node not in self:
            raise DataError(f"the graph has no node {node!r}")
        found = {node: 1.0}
        if self._field and node in self._numbers:
            number, others = self._numbers[node], np.arange(len(self._linked))
            values = self._field.pairwise(number, others).tolist()
            order = np.argsort(-self._field.closeness(number, others), kind="stable")
            found = {self._linked[i]: values[i] for i in order.tolist()}
        return found | {other: 0.0 for other in self if other not in found}


def topological_potential(
    graph: nx.Graph, *, mass: Mass = "equal", reporter: Reporter = SILENT, **settings: Any
) -> Potentials:
    """Hu et al.'s potential of each node. Loops, repeated edges and edge weights are ignored.

    `mass` is "equal", the name of a node attribute, a mapping from nodes, or numbers in the
    graph's order of nodes. `settings` are those of `tagfield influence`.
    """
    check_type(graph, nx.Graph, "a networkx graph")
    check_type(reporter, Reporter, "a tagfield.Reporter")
    checked = InfluenceSettings.of(**settings)
    if not graph.is_directed():
        checked = checked.model_copy(update={"directed": False})
    nodes = list(graph)
    key_of = {node: key for key, node in enumerate(nodes)}
    contacts = [contacts for _, contacts in graph.adjacency()]
    followers = np.array([key_of[node] for node, _ in graph.adjacency()], np.int64)
    followers = np.repeat(followers, list(map(len, contacts)))
    followed = np.fromiter(map(key_of.__getitem__, chain.from_iterable(contacts)), np.int64)
    by_text = np.array(sorted(key_of.values(), key=lambda key: str(nodes[key])), np.int64)
    solution = solve(by_text, followers, followed, checked, _masses(graph, mass), reporter)
    return Potentials(nodes, solution)


def _masses(graph: nx.Graph, mass: Mass) -> Array | None:
    if isinstance(mass, str):
        if mass == "equal":
            return None
        mass = {node: data[mass] for node, data in graph.nodes(data=True) if mass in data}
    try:
        if hasattr(mass, "keys"):  # a pandas Series has keys too
            mass = map(dict(cast(Any, mass)).__getitem__, graph)
        masses = np.fromiter(mass, float)
    except KeyError as missing:
        raise SettingsError(f"mass: node {missing} has none; give every node a mass") from None
    except (TypeError, ValueError) as error:
        raise SettingsError(f"mass: {error}; give every node a number") from None
    if len(masses) != len(graph) or not np.all(np.isfinite(masses) & (masses >= 0)):
        raise SettingsError(f"mass: give each of the {len(graph)} nodes a finite number, 0 or more")
    return masses
