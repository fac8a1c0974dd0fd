"""A drawing of a few users and their contacts, in which no label can cover another."""

import re
import unicodedata

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from tagfield.core.arrays import Array
from tagfield.report.blocks import HALF, Draw
from tagfield.report.charts import BLUE, GREY, width_of

LABEL_WIDTH = 14  # in Latin letters
RING_WIDTH = 0.78  # as a share of its height


def network(labels: list[str], potentials: list[float], edges: list[tuple[int, int]]) -> Draw:
    """Users come highest first, and an edge is the places of a follower and the followed."""
    points = _ring(len(labels))[np.argsort(_friends_together(len(labels), edges))]
    radii = 0.058 + 0.034 * np.sqrt(np.array(potentials) / (max(potentials) or 1))

    def draw(axes: Axes) -> None:
        # Labels keep their size, so in a narrow figure the ring gives way.
        is_narrow = width_of(axes) < HALF[0]
        reach = 1.85 if is_narrow else 1.6
        axes.set(xlim=(-reach, reach), ylim=(-1.08, 1.08))
        axes.set_axis_off()
        for start, end in edges:
            is_mutual = (end, start) in edges
            if is_mutual and start > end:
                continue
            centres = points[[start, end]]
            # In a full ring, lines bend inwards to pass the discs between their ends.
            bend = centres.mean(axis=0) * (0.6 if len(points) > 14 else 0.8)
            heading = (bend - centres) / np.linalg.norm(bend - centres, axis=1, keepdims=True)
            ends = centres + heading * radii[[start, end], None]
            axes.add_artist(
                FancyArrowPatch(
                    path=Path([ends[0], bend, ends[1]], [Path.MOVETO, Path.CURVE3, Path.CURVE3]),
                    arrowstyle="-" if is_mutual else "-|>",
                    mutation_scale=8,
                    color=BLUE if is_mutual else GREY,
                    alpha=0.7,
                    linewidth=1 if is_mutual else 0.7,
                )
            )
        axes.scatter(
            points[:, 0], points[:, 1], (radii * 200) ** 2, color=BLUE, edgecolors="white", zorder=3
        )
        for place, (x, y) in enumerate(points):
            centred = {"ha": "center", "va": "center_baseline", "size": 8, "weight": "bold"}
            axes.text(x, y, str(place + 1), color="white", zorder=4, **centred)  # type: ignore[arg-type]
            axes.annotate(
                shortened(labels[place], 10 if is_narrow else LABEL_WIDTH),
                (x, y),
                (11 * np.sign(x), 0),
                textcoords="offset points",
                ha="left" if x > 0 else "right",
                va="center_baseline",
                size=8,
                in_layout=False,
            )

    return draw


def _ring(count: int) -> Array:
    """Points down the right of an ellipse and up its left."""
    steps = np.linspace(1, -1, 2 * ((count + 1) // 2) + 1)[1::2]
    # Even heights keep labels apart, and even angles keep lines apart.
    heights = (steps + np.sin(steps * np.pi / 2)) / 2
    widths = RING_WIDTH * np.sqrt(1 - heights**2)
    sides = [np.column_stack([widths, heights]), np.column_stack([-widths, heights])[::-1]]
    return np.vstack(sides)[:count]


def _friends_together(count: int, edges: list[tuple[int, int]]) -> list[int]:
    """An order around the ring that keeps lines short."""
    graph = nx.empty_graph(count)
    graph.add_edges_from(edges)
    circles = nx.community.greedy_modularity_communities(graph)
    return [user for circle in sorted(circles, key=min) for user in sorted(circle)]


def shortened(label: str, width: int = LABEL_WIDTH) -> str:
    """One line of at most `width` letters, without the characters that XML cannot hold."""
    label = re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", label)
    widths = np.cumsum([_width(character) for character in label])
    return label if widths[-1] <= width else f"{label[: (widths < width).sum()]}…"


def _width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0.1
    is_wide = unicodedata.east_asian_width(character) in "WF" or character in "MWmw"
    return 1.7 if is_wide else 1
