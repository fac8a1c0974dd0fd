"""The kinds of chart. Each function takes numbers, and returns what draws them."""

import textwrap
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import cycle
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from tagfield.core.arrays import Array
from tagfield.report.blocks import Draw

# They differ in lightness too, so they survive colour blindness and a grey printer.
BLUE, ORANGE, GREEN, PLUM = "#1f63b5", "#e8962e", "#2a9d84", "#6b3f8c"
GREY, PALE_GREY = "#737e8e", "#c3c9d2"
LINE_COLOURS, MARKERS = (BLUE, ORANGE, GREEN, PLUM, GREY), "oxs^+"
LABEL_LETTERS, KEY_LETTERS = 22, 4  # in a line of a row's label, and as wide as a legend's key
LETTERS_PER_INCH, INCHES_PER_LINE = 15, 0.13


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def width_of(axes: Axes) -> float:
    """Of its figure, in inches."""
    return float(axes.figure.bbox.width / axes.figure.dpi)


def compact(value: float) -> str:
    return ticker.EngFormatter(sep="")(value) if value >= 1000 else f"{value:g}"


def _logarithmic(axis: Axis, unit: str = "") -> None:
    axis.set_major_formatter(lambda value, _: compact(value) + unit)
    axis.set_minor_locator(ticker.NullLocator())


def _wrapped(label: str, letters: int = LABEL_LETTERS) -> str:
    """Labels are wrapped and never cut, since their qualifiers come last."""
    return textwrap.fill(label, letters, break_on_hyphens=False)


def _legend(axes: Axes) -> None:
    """Above the plot, in as many columns as fit."""
    handles, labels = axes.get_legend_handles_labels()
    room = int(width_of(axes) * LETTERS_PER_INCH)
    labels = [_wrapped(label, room - KEY_LETTERS) for label in labels]
    widths = [len(label) + KEY_LETTERS for label in labels]
    columns = len(labels) if sum(widths) <= room else max(1, room // max(widths))
    columns = ceil(len(labels) / ceil(len(labels) / columns))  # even rows
    axes.figure.legend(handles, labels, loc="outside upper left", ncols=columns)


def _row_edges(labels: Sequence[str]) -> Array:
    """Where each label's row starts and ends, in lines of text."""
    return np.cumsum([0, *(_wrapped(label).count("\n") + 1.5 for label in labels)])


def fitted(width: float, labels: Sequence[str]) -> tuple[float, float]:
    """The size of a chart with a row for each label."""
    return width, 0.6 + INCHES_PER_LINE * _row_edges(labels)[-1]


def _sideways(axes: Axes, labels: Sequence[str]) -> Array:
    """Give each label a row, and return the rows' positions."""
    edges = _row_edges(labels)
    rows: Array = (edges[:-1] + edges[1:]) / 2
    axes.set_yticks(rows, list(map(_wrapped, labels)))
    axes.set_ylim(edges[-1], 0)
    axes.grid(visible=False, axis="y")
    return rows


def labelled_bars(counts: Mapping[str, int]) -> Draw:
    def draw(axes: Axes) -> None:
        bars = axes.barh(_sideways(axes, list(counts)), list(counts.values()), 1, color=BLUE)
        axes.bar_label(bars, fmt="{:,.0f}", padding=4)
        axes.set(xticks=[], xlim=(0, 1.18 * max(counts.values())))
        axes.spines["bottom"].set_visible(False)

    return draw


def tail(counts: Array, unit: str, of: str) -> Draw:
    """The share with at least each of these positive counts, on logarithmic axes."""
    values, times = np.unique(counts, return_counts=True)
    shares = 100 * times[::-1].cumsum()[::-1] / len(counts)
    values, shares = np.append(1, values), np.append(100, shares)
    floor = min(shares[-1] / 2, 9)

    def draw(axes: Axes) -> None:
        axes.loglog(values, shares, color=BLUE, drawstyle="steps-pre")
        axes.fill_between(values, shares, floor, step="pre", color=BLUE, alpha=0.1, linewidth=0)
        axes.set(xlabel=f"{unit}, at least", ylabel=f"Share of {of}")
        axes.set(xlim=(1, max(10, values[-1] * 1.2)), ylim=(floor, 130))
        _logarithmic(axes.xaxis)
        _logarithmic(axes.yaxis, "%")

    return draw


def histogram(edges: Array, shares: Array, label: str, of: str, ticks: Sequence[str] = ()) -> Draw:
    def draw(axes: Axes) -> None:
        axes.bar((edges[:-1] + edges[1:]) / 2, shares, np.diff(edges) * 0.84, color=BLUE)
        axes.set(xlabel=label, ylabel=f"Share of {of}", xlim=(edges[0], edges[-1]))
        axes.xaxis.set_major_locator(
            ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1)
        )
        if ticks:
            axes.set_xticks(range(len(ticks)), list(ticks))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5]))
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))

    return draw


def entropy_curve(curve: list[dict[str, float]], sigma: float, entropy: float) -> Draw:
    def draw(axes: Axes) -> None:
        sigmas = [point["sigma"] for point in curve]
        axes.semilogx(sigmas, [point["entropy"] for point in curve], color=BLUE)
        axes.plot(sigma, entropy, "o", color=ORANGE, markersize=7, markeredgecolor="white")
        side = 1 if sigma**2 < sigmas[0] * sigmas[-1] else -1
        axes.annotate(
            f"σ = {sigma:.4g}",
            (sigma, entropy),
            (8 * side, -9),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            weight="bold",
        )
        axes.margins(y=0.08)
        axes.set(xlabel="σ", ylabel="Entropy")
        _logarithmic(axes.xaxis)

    return draw


def intervals(
    estimates: Mapping[str, Estimate], label: str, line: float | None, baseline: str | None = None
) -> Draw:
    """A row for each estimate, and a dashed `line` to judge them by."""

    def draw(axes: Axes) -> None:
        values, lows, highs = np.array(list(estimates.values())).T
        rows = _sideways(axes, list(estimates))
        colours = [ORANGE if name == baseline else BLUE for name in estimates]
        if line is not None:
            axes.axvline(line, color=ORANGE, linewidth=0.8, linestyle="--")
        axes.hlines(rows, lows, highs, colours, alpha=0.35, linewidth=5)
        axes.scatter(values, rows, 22, colours, zorder=3)
        axes.grid(axis="x")
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5]))
        axes.set(xlabel=_wrapped(label, 28), xlim=(0 if lows.min() > 0 and line else None, None))

    return draw


def grouped_bars(
    groups: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    colours: Sequence[str],
    labels: tuple[str, str],
) -> Draw:
    def draw(axes: Axes) -> None:
        width = 0.8 / len(series)
        for number, (name, estimates) in enumerate(series.items()):
            values, lows, highs = np.array(estimates).T
            places = np.arange(len(groups)) - 0.4 + width * (number + 0.5)
            axes.bar(places, values, width * 0.9, color=colours[number], label=name)
            axes.vlines(places, lows, highs, "#1c2430", linewidth=0.6)
        axes.set_xticks(range(len(groups)), groups)
        axes.margins(0.02, 0.05)
        axes.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, None))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5]))
        _legend(axes)

    return draw


def reliability(curves: Mapping[str, Sequence[tuple[float, float]]]) -> Draw:
    """Each curve is points of (mean predicted probability, share of those tags that were used)."""

    def draw(axes: Axes) -> None:
        axes.axline((0, 0), (1, 1), color=GREY, linewidth=0.8, linestyle="--")
        for (name, points), colour in zip(curves.items(), cycle(LINE_COLOURS)):
            axes.plot(*np.reshape(points, (-1, 2)).T, "o-", color=colour, markersize=4, label=name)
        axes.set(xlabel="Predicted probability", ylabel="Share used", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(axis="x")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(ticker.PercentFormatter(1))
        _legend(axes)

    return draw


class Stretch(NamedTuple):
    """Results of one method that may be joined by a line."""

    label: str
    points: list[tuple[datetime, Estimate]]


def over_time(lines: Sequence[Sequence[Stretch]], label: str) -> Draw:
    """A colour for each line, and a marker for each label within it."""

    def draw(axes: Axes) -> None:
        for stretches, colour in zip(lines, LINE_COLOURS, strict=False):
            markers: dict[str, str] = {}
            for name, points in stretches:
                entry = None if name in markers else name
                marker = markers.setdefault(name, MARKERS[len(markers) % len(MARKERS)])
                times = np.array([time for time, _ in points])
                values, lows, highs = np.array([estimate for _, estimate in points]).T
                axes.plot(
                    times,
                    values,
                    color=colour,
                    marker=marker,
                    markersize=4,
                    markevery=ceil(len(points) / 30),
                    label=entry,
                )
                if colour == BLUE:  # more bands would hide one another
                    axes.fill_between(times, lows, highs, color=colour, alpha=0.1, linewidth=0)
        ticks: Any = axes.xaxis.get_major_locator()
        ticks.minticks, ticks.maxticks = 2, dict.fromkeys(ticks.maxticks, 6)
        axes.set(ylabel=label, ylim=(0, None))
        _legend(axes)

    return draw
