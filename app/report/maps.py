"""Drawing photos on a map. The outlines come with the package, so nothing is fetched."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from tagfield.core.arrays import Array
from tagfield.report.blocks import Draw
from tagfield.report.charts import BLUE, ORANGE, PLUM, compact, width_of

ASPECT = 1.6  # of the ground that a map shows
CELLS_ACROSS = 100
MIN_OUTLINED_DEGREES = 1.5  # the outlines are too coarse for a closer view
LAND, WATER = "#f1efe9", "#dfeaf5"
LAYERS = {"countries": (LAND, 0.5), "states": ("none", 0.25), "lakes": (WATER, 0.25)}
COLOURS = LinearSegmentedColormap.from_list("photos", ["#5c9bd9", BLUE, PLUM, "#c2402f", ORANGE])


class Frame(NamedTuple):
    """The part of the world that a map shows. Each field is (longitude, latitude) in degrees."""

    low: Array
    high: Array

    @classmethod
    def around(cls, places: Array, min_degrees: float) -> Self:
        """All but the few outlying `places` (n, 2), so that one stray cannot shrink the rest."""
        low = np.quantile(places, 0.002, axis=0, method="lower")
        high = np.quantile(places, 0.998, axis=0, method="higher")
        middle = (low + high) / 2
        shape = np.array([ASPECT / _narrowing(middle[1]), 1])
        half = shape * max(0.56 * ((high - low) / shape).max(), min_degrees / 2)
        world = np.array([180, 90])
        return cls(np.maximum(middle - half, -world), np.minimum(middle + half, world))

    @property
    def narrowing(self) -> float:
        return _narrowing((self.low[1] + self.high[1]) / 2)

    @property
    def cell(self) -> Array:
        """The sides of a cell that is square on the ground, in degrees."""
        sides: Array = np.array([1, self.narrowing]) * (self.high - self.low)[0] / CELLS_ACROSS
        return sides

    @property
    def is_outlined(self) -> bool:
        return bool((self.high - self.low)[1] >= MIN_OUTLINED_DEGREES)

    def holds(self, places: Array) -> Array:
        inside: Array = np.all((self.low <= places) & (places <= self.high), axis=1)
        return inside


def _narrowing(latitude: float) -> float:
    """A degree of longitude there, in degrees of latitude."""
    return max(float(np.cos(np.radians(latitude))), 0.2)


def cells(frame: Frame, places: Array) -> tuple[Array, Array]:
    """The mean place (cells, 2) and the photos of each cell that has any, the fullest last."""
    places = places[frame.holds(places)]
    column, row = ((places - frame.low) // frame.cell).astype(np.int64).T
    cell = row * (CELLS_ACROSS + 1) + column
    counts = np.bincount(cell)
    order = np.argsort(counts, kind="stable")[-np.count_nonzero(counts) :]
    sums = np.column_stack([np.bincount(cell, degrees) for degrees in places.T])
    return sums[order] / counts[order, None], counts[order]


@cache
def _outlines() -> dict[str, list[Array]]:
    layers = json.loads(Path(__file__).with_name("outlines.json").read_bytes())
    return {
        name: [np.reshape(steps, (-1, 2)).cumsum(axis=0) / 100 for steps in layers[name]]
        for name in LAYERS
    }


def _degrees(positive: str, negative: str) -> ticker.FuncFormatter:
    def text(value: float, _: int) -> str:
        side = positive if value > 0 else negative if value < 0 else ""
        return f"{abs(value):.7g}°{side}"

    return ticker.FuncFormatter(text)


def photo_map(frame: Frame, centres: Array, counts: Array, labels: dict[str, Array]) -> Draw:
    """A dot for each cell, and `labels` beside their places."""

    def draw(axes: Axes) -> None:
        (west, south), (east, north) = frame
        axes.set(xlim=(west, east), ylim=(south, north), aspect=1 / frame.narrowing)
        axes.set_rasterization_zorder(2.5)  # as paths, land and dots would take megabytes
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
        for axis, sides in ((axes.xaxis, "EW"), (axes.yaxis, "NS")):
            axis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5]))
            axis.set_major_formatter(_degrees(*sides))
            axis.set_zorder(3)
        axes.grid(visible=False)
        axes.set_facecolor(WATER if frame.is_outlined else "#f6f7f9")
        for name, (fill, width) in LAYERS.items() if frame.is_outlined else ():
            style = {"facecolor": fill, "edgecolor": "#b9bcc0", "linewidth": width}
            axes.add_collection(PolyCollection(_outlines()[name], **style), autolim=False)  # type: ignore[arg-type]

        scale = LogNorm(1, max(10, counts.max()))
        areas = width_of(axes) ** 2 / 5 * (1 + 9 * np.sqrt(counts / scale.vmax))
        dots = axes.scatter(
            centres[:, 0], centres[:, 1], areas, c=counts, cmap=COLOURS, norm=scale, lw=0, zorder=2
        )
        key = axes.figure.colorbar(dots, location="bottom", fraction=0.05, pad=0.02, aspect=40)
        key.ax.xaxis.set_major_formatter(lambda value, _: compact(value))
        key.ax.set_xlabel("Photos in a cell")
        key.minorticks_off()
        key.outline.set_visible(False)
        for label, (x, y) in labels.items():
            side = 1 if x < (west + east) / 2 + (east - west) / 6 else -1
            axes.annotate(
                label,
                (x, y),
                (6 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                size=8,
                bbox={"facecolor": "white", "alpha": 0.7, "pad": 1, "linewidth": 0},
            )

    return draw
