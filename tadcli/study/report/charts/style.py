"""The colours, ticks and legends that all charts share."""

import math

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tadcli.study.report.blocks import ticks
from tadcli.study.report.charts.text import Label

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4b3f8f", "#222222")
INK, GREY, RULE = "#1f2933", "#7b8794", "#e4e7eb"
COLUMN_WIDTH = 3.3  # inches, in a paper with two columns
MARKERS = "osD^vPX"
STYLE = {
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw emoji and any script
    "font.size": 10,
    "lines.linewidth": 2,
    "lines.markersize": 6,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": RULE,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
PRINT_STYLE = {
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "font.size": 7,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.5,
    "text.color": "black",
    "axes.labelcolor": "black",
    "xtick.major.pad": 3,
    "xtick.labelcolor": "black",
    "ytick.labelcolor": "black",
    "legend.fontsize": 6.5,
    "legend.columnspacing": 1,
    "legend.handlelength": 2.8,
    "legend.handletextpad": 0.5,
}
Size = tuple[float, float]


def format_percent(share: float, place: float) -> str:
    return f"{round(100 * share, 6) + 0:g}%"


def choose_ticks(names: list[str], most: int, label: Label) -> tuple[list[int], list[str]]:
    places = ticks(range(len(names)), most)
    return places, [label(names[place]) for place in places]


def set_xticks(axes: Axes, places: list[int], names: list[str], *, slanted: bool) -> None:
    if slanted:
        axes.set_xticks(places, names, rotation=35, ha="right")
    else:
        axes.set_xticks(places, names)


def legend_below(axes: Axes, handles: list[Line2D], names: list[str]) -> float:
    """For a printed chart. It returns the legend's height in inches."""
    columns = min(3, max(1, 72 // (max(map(len, names)) + 7)))
    axes.figure.legend(handles, names, loc="outside lower center", ncols=columns)
    return 0.14 * math.ceil(len(names) / columns)
