"""The kinds of chart. Each function takes numbers, and returns what draws them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from tagfield.core.arrays import Array
from tagfield.report.blocks import Draw

# They differ in lightness too, so they survive colour blindness and a grey printer.
BLUE, ORANGE, GREEN, PLUM, SKY = "#1f63b5", "#e8962e", "#2a9d84", "#6b3f8c", "#8ec0ec"
GREY, PALE_GREY = "#737e8e", "#c3c9d2"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _logarithmic(axis: Axis, form: str = "{:g}") -> None:
    def text(value: float, _: float) -> str:
        return ticker.EngFormatter(sep="")(value) if value >= 1000 else form.format(value)

    axis.set_major_formatter(text)
    axis.set_minor_locator(ticker.NullLocator())


def _legend(axes: Axes, columns: int) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=columns)


def _sideways(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(visible=False, axis="y")


def labelled_bars(counts: Mapping[str, int]) -> Draw:
    def draw(axes: Axes) -> None:
        bars = axes.barh(range(len(counts)), list(counts.values()), 0.62, color=BLUE)
        axes.bar_label(bars, fmt="{:,.0f}", padding=4)
        _sideways(axes, list(counts))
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
        _logarithmic(axes.yaxis, "{:g}%")

    return draw


def histogram(edges: Array, shares: Array, label: str, of: str) -> Draw:
    def draw(axes: Axes) -> None:
        axes.bar((edges[:-1] + edges[1:]) / 2, shares, np.diff(edges) * 0.84, color=BLUE)
        axes.set(xlabel=label, ylabel=f"Share of {of}", xlim=(edges[0], edges[-1]))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5]))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5]))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))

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


def intervals(estimates: Mapping[str, Estimate], baseline: str | None, label: str) -> Draw:
    def draw(axes: Axes) -> None:
        values, lows, highs = np.array(list(estimates.values())).T
        colours = [ORANGE if name == baseline else BLUE for name in estimates]
        if baseline and baseline in estimates:
            axes.axvline(estimates[baseline].value, color=ORANGE, linewidth=0.8, linestyle="--")
        axes.hlines(range(len(values)), lows, highs, colours, alpha=0.35, linewidth=5)
        axes.scatter(values, range(len(values)), 22, colours, zorder=3)
        _sideways(axes, [name if len(name) < 25 else f"{name[:23]}…" for name in estimates])
        axes.grid(axis="x")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5]))
        axes.set(xlabel=label, xlim=(0 if lows.min() > 0 else None, None))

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
        _legend(axes, len(series))

    return draw


Stretch = list[tuple[datetime, Estimate]]


def over_time(lines: Mapping[str, list[Stretch]], label: str) -> Draw:
    """Only the points of one stretch are joined."""

    def draw(axes: Axes) -> None:
        colours = (BLUE, ORANGE, GREEN, PLUM, GREY)
        for (name, stretches), colour in zip(lines.items(), colours, strict=False):
            for stretch in stretches:
                times = np.array([time for time, _ in stretch])
                values, lows, highs = np.array([estimate for _, estimate in stretch]).T
                entry = name[:24] if stretch is stretches[0] else None
                marker = "o" if len(stretch) <= 30 else ""
                axes.plot(times, values, color=colour, marker=marker, markersize=3, label=entry)
                if colour == BLUE:  # more bands would hide one another
                    axes.fill_between(times, lows, highs, color=colour, alpha=0.1, linewidth=0)
        axes.tick_params(axis="x", labelsize=7.5)
        axes.set(ylabel=label, ylim=(0, None))
        _legend(axes, 5 if sum(map(len, lines)) < 36 else 2)

    return draw
