"""Turning charts into SVG for the page, and into files for a paper."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import Markup
from matplotlib import font_manager, rc_context, style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tagfield.config.report import ReportSettings
from tagfield.core.outputs import FIGURE_CREATOR, PSEUDONYMOUS_CREATOR, ends_of
from tagfield.core.reporter import Reporter
from tagfield.report.blocks import THIRD, Chart

INK, MUTED, LINE = "#1c2430", "#5d6878", "#e6e9ed"
FONT = "DejaVu Sans"  # it comes with matplotlib
STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, and the reader's own fonts draw every script
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a $ in a name is a dollar
    "savefig.dpi": 220,  # of a map's land and dots; all else is vectors
    "date.converter": "concise",
    "text.hinting": "no_hinting",  # measure text as SVG and PDF will draw it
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
    "legend.borderaxespad": 0.4,
    "legend.columnspacing": 0.9,
    "legend.handlelength": 0.9,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.6,
}
FIGURE_NAME = re.compile(
    r"((hu|rae)-figure-\d[abc]?|history-\d+|\w+-per-(user|tag|photo)|users-by-hop|repeated-tag-sets"
    r"|influence-network|methods|differences|sources|calibration|map(-detail)?|licences"
    r"|taken-by-(year|month))\.(svg|pdf)"
)


def inline_svgs(chart: Chart) -> Markup:
    """A wide chart is drawn again for narrow places, since shrinking it would shrink its text."""
    size = THIRD[0], chart.narrow_height or chart.size[1]
    narrow = replace(chart, name=f"{chart.name}-narrow", size=size)
    variants = {"wide": chart, "narrow": narrow} if chart.size[0] > THIRD[0] else {"only": chart}
    svgs = []
    for kind, variant in variants.items():
        svg = _rendered(variant, "svg", ["sans-serif"]).decode().partition("<svg")[2]
        # Every figure numbers its groups alike, and a page's ids must differ.
        svgs.append(f'<svg class="{kind}"' + re.sub(r'<g id="[^"]*"', "<g", svg))
    return Markup("".join(svgs))


def earlier_figures(folder: Path) -> list[str]:
    """The files that a report saved: named as its figures are, by matplotlib, and with no date."""

    def is_undated_plot(text: str) -> bool:
        is_plot = 'id="figure_1"' in text or "Matplotlib pdf" in text
        return is_plot and "<dc:date>" not in text and "/CreationDate" not in text

    named = (file for file in folder.glob("*") if FIGURE_NAME.fullmatch(file.name))
    return [file.name for file in named if is_undated_plot(ends_of(file))]


def save_figures(
    charts: list[Chart], folder: Path, settings: ReportSettings, reporter: Reporter
) -> None:
    form, stamp = settings.figure_format, "Simulated data" if settings.simulated else ""
    creator = PSEUDONYMOUS_CREATOR if settings.pseudonymous else FIGURE_CREATOR
    for chart in charts:
        fonts, missing = _fonts_for(chart) if form == "pdf" else (["sans-serif"], False)
        (folder / f"{chart.name}.{form}").write_bytes(_rendered(chart, form, fonts, stamp, creator))
        if missing:
            reporter.note(
                f"{chart.name}.pdf shows boxes for letters that no font known to matplotlib has; "
                "save it as SVG, or install the Noto fonts and delete matplotlib's font cache."
            )


def _rendered(
    chart: Chart, form: str, fonts: list[str], stamp: str = "", creator: str | None = None
) -> bytes:
    own: Any = {"font.family": fonts, "svg.hashsalt": chart.name}
    # Without dates, the same store gives the same files.
    blank = ("CreationDate",) if form == "pdf" else ("Date", "Format", "Type")
    with style.context("default"), rc_context(STYLE | own), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(chart.size, layout="constrained"), io.BytesIO()
        chart.draw(figure.add_subplot())
        if stamp:
            figure.supxlabel(stamp, x=0.99, ha="right", size=7, color=MUTED)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)  # or saving would draw it twice
        figure.savefig(file, format=form, metadata=dict.fromkeys(blank) | {"Creator": creator})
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
