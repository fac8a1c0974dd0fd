"""Turning charts into SVG for the page, and into files for a paper."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from markupsafe import Markup
from matplotlib import font_manager, rc_context, style
from matplotlib.figure import Figure

from tagfield.config.report import ReportSettings
from tagfield.core.reporter import Reporter
from tagfield.report.blocks import Chart

INK, MUTED, LINE = "#1c2430", "#5d6878", "#e6e9ed"
FONT = "DejaVu Sans"  # it comes with matplotlib
STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, and the reader's own fonts draw every script
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a $ in a name is a dollar
    "date.converter": "concise",
    "timezone": "UTC",
    "font.size": 8.5,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#aab1bc",
    "axes.linewidth": 0.7,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": LINE,
    "xtick.color": "#aab1bc",
    "xtick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 8,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 0.9,
    "legend.handlelength": 0.9,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.6,
}
# Without dates, the same store gives the same files.
METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
}


def inline_svg(chart: Chart) -> Markup:
    svg = _rendered(chart, "svg", ["sans-serif"]).decode()
    # Every figure numbers its groups alike, and a page's ids must differ.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def save_figures(
    charts: list[Chart], folder: Path, settings: ReportSettings, reporter: Reporter
) -> None:
    form, stamp = settings.figure_format, "Simulated data" if settings.simulated else ""
    folder.mkdir(parents=True, exist_ok=True)
    for chart in charts:
        fonts, missing = _fonts_for(chart) if form == "pdf" else (["sans-serif"], False)
        (folder / f"{chart.name}.{form}").write_bytes(_rendered(chart, form, fonts, stamp))
        if missing:
            reporter.note(
                f"{chart.name}.pdf shows boxes for letters that no font known to matplotlib has; "
                "save it as SVG, or install the Noto fonts and delete matplotlib's font cache."
            )
    reporter.note(f"Saved {len(charts)} figures in {folder}.")


def _rendered(chart: Chart, form: str, fonts: list[str], stamp: str = "") -> bytes:
    own: Any = {"font.family": fonts, "svg.hashsalt": chart.name}
    with style.context("default"), rc_context(STYLE | own), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(chart.size, layout="constrained"), io.BytesIO()
        chart.draw(figure.add_subplot())
        if stamp:
            figure.supxlabel(stamp, x=0.99, ha="right", size=7, color=MUTED)
        figure.savefig(file, format=form, metadata=METADATA[form])
    return file.getvalue()


def _fonts_for(chart: Chart) -> tuple[list[str], bool]:
    """A PDF embeds its letters: the installed fonts that have them, and whether any is left."""
    wanted = {ord(letter) for text in chart.texts for letter in text if letter.isprintable()}
    installed = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    fonts = []
    for name in sorted(installed, key=lambda name: (name != FONT, "Sans" not in name, name)):
        if not wanted:
            break
        if found := wanted & font_manager.get_font(installed[name]).get_charmap().keys():
            fonts.append(name)
            wanted -= found
    return list(dict.fromkeys([FONT, *fonts])), bool(wanted)
