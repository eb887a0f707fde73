"""Charts drawn with matplotlib, as SVG or PNG for a screen, or as PDF for a column of a paper."""

import io
import math
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from tadcli.progress import log
from tadcli.study.report.blocks import Chart, Gains, Heat, Lines, Shifts, shortened, ticks

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4b3f8f", "#222222")
INK, GREY, RULE = "#1f2933", "#7b8794", "#e4e7eb"
COLUMN_WIDTH = 3.3  # inches, in a paper with two columns
_MARKERS = "osD^vPX"
_DASHES: tuple[LineStyleType, ...] = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_STYLE = {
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
_PRINT_STYLE = {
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
_UNDATED = {  # so that the same rows give the same file
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}
Label = Callable[[str], str]
Size = tuple[float, float]


def draw_chart(chart: Chart | Gains, format: str = "svg") -> bytes:
    """The chart without its title, which a page or a paper sets as a caption.

    A PDF is one column wide, and its lines differ by more than their colour.
    """
    printed = format == "pdf"
    style = _STYLE | {"font.family": _fonts(), "svg.hashsalt": ascii(chart.title)}
    if printed:
        style |= _PRINT_STYLE
    label = _plain if format == "svg" else _drawable
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained" if printed else None)
        # On a screen, the image grows around the axes to hold the labels.
        axes = figure.add_subplot() if printed else figure.add_axes((0, 0, 1, 1))
        match chart:
            case Lines():
                size = _lines(axes, chart, label, printed)
            case Heat():
                size = _heat(axes, chart, label, printed)
            case Shifts():
                size = _shifts(axes, chart, label, printed)
            case Gains():
                size = _gains(axes, chart, label)
        figure.set_size_inches(size)
        image = io.BytesIO()
        bounds = None if printed else "tight"
        metadata = _UNDATED.get(format)
        figure.savefig(image, format=format, dpi=200, bbox_inches=bounds, metadata=metadata)
    return image.getvalue()


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1], "sans-serif"]


def _plain(text: str) -> str:
    kept = (c if c.isprintable() or c == "\u200d" else " " for c in shortened(text, 32))
    return "".join(kept)


@cache
def _drawable(text: str) -> str:
    """A PNG or PDF has only matplotlib's fonts, so an emoji that they lack is spelled by name."""
    text = _plain(text)
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _fonts()[:-1]]
    missing = {c for c in text if not any(font.get_char_index(ord(c)) for font in fonts)}
    if any(map(str.isalpha, missing)):
        log.warning(
            f'No font for PNG or PDF charts draws "{text}". Save as SVG, or install Noto Sans CJK.'
        )
    names = {ord(c): f"[{unicodedata.name(c, '?').lower()}]" for c in missing if not c.isalpha()}
    return text.translate(names)


def _percent(share: float, place: float) -> str:
    return f"{round(100 * share, 6) + 0:g}%"


def _ticks(names: list[str], most: int, label: Label) -> tuple[list[int], list[str]]:
    places = ticks(range(len(names)), most)
    return places, [label(names[place]) for place in places]


def _set_xticks(axes: Axes, places: list[int], names: list[str], *, slanted: bool) -> None:
    if slanted:
        axes.set_xticks(places, names, rotation=35, ha="right")
    else:
        axes.set_xticks(places, names)


def _legend_below(axes: Axes, handles: list[Line2D], names: list[str]) -> float:
    """For a printed chart. It returns the legend's height in inches."""
    columns = min(3, max(1, 72 // (max(map(len, names)) + 7)))
    axes.figure.legend(handles, names, loc="outside lower center", ncols=columns)
    return 0.14 * math.ceil(len(names) / columns)


def _lines(axes: Axes, chart: Lines, label: Label, printed: bool) -> Size:
    place = {name: i for i, name in enumerate(chart.xs)}
    looks = zip(cycle(COLOURS), cycle(_MARKERS), cycle(_DASHES if printed else _DASHES[:1]))
    width = matplotlib.rcParams["lines.linewidth"]
    dot = matplotlib.rcParams["lines.markersize"] / (1 if len(place) < 30 else 2)
    handles = []
    ranged = [line for line in chart.series if any(p.span for p in line.points.values())]
    dashes: LineStyleType
    for line in chart.series:
        if line.reference:
            colour, dashes = GREY, "--"
            marker = "*" if len(line.points) == 1 else ""
        else:
            colour, marker, dashes = next(looks)
            if not chart.joined:
                dashes = "none"
        found = sorted(line.points.items(), key=lambda item: place[item[0]])
        # Intervals that share an x are moved a little apart.
        xs = np.array([place[name] for name, _ in found], float)
        if line in ranged:
            step = min(0.06, 0.4 / len(chart.series))
            xs += step * (ranged.index(line) - (len(ranged) - 1) / 2)
        ys = np.array([point.value for _, point in found])
        axes.plot(
            xs, ys, color=colour, ls=dashes, lw=max(1, 0.6 * width) if line.reference else width
        )
        spans = [(x, *p.span) for x, (_, p) in zip(xs, found, strict=True) if p.span]
        if spans:
            axes.vlines(
                *np.transpose(spans), color=colour, lw=2 * width, alpha=0.3, capstyle="round"
            )
        if marker and found:
            faces = ["white" if point.hollow else colour for _, point in found]
            axes.scatter(xs, ys, dot**2, faces, marker=marker, edgecolors=colour, zorder=3)
        handles.append(Line2D([], [], color=colour, ls=dashes, marker=marker))
    places, names = _ticks(list(chart.xs), 12 if printed else 18, label)
    _set_xticks(axes, places, names, slanted=sum(map(len, names)) > (36 if printed else 60))
    axes.set_xlim(-0.4, len(place) - 0.6)
    low, high = axes.get_ylim()
    room = max(0, 0.04 - (high - low)) / 2  # a narrower scale would blow noise up
    axes.set_ylim(max(-0.005, low - room), min(1.01, high + room))
    axes.yaxis.set_major_formatter(_percent)
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.set_ylabel(chart.y)
    axes.grid(axis="y")
    names = [label(line.name) for line in chart.series]
    if printed:
        return COLUMN_WIDTH, 2.1 + _legend_below(axes, handles, names)
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1))
    return 7.0, max(3.0, 0.22 * len(names))


def _heat(axes: Axes, chart: Heat, label: Label, printed: bool) -> Size:
    names = list(chart.names)
    shades = [[chart.cells.get((a, b), (np.nan,))[0] for b in names] for a in names]
    small = len(names) <= (8 if printed else 14)
    colours = matplotlib.colormaps["Blues"].with_extremes(bad="#f7f8fa")
    edges = np.arange(len(names) + 1) - 0.5
    look = {"edgecolors": "white", "linewidth": 2} if small else {"rasterized": True}
    axes.pcolormesh(edges, edges, shades, cmap=colours, vmin=-0.15, vmax=1.2, **look)
    if small:
        for (a, b), (shade, caption) in chart.cells.items():
            ink = "white" if shade > 0.6 else INK
            axes.text(names.index(b), names.index(a), caption, ha="center", va="center", color=ink)
    places, shown = _ticks(names, 14, label)
    _set_xticks(axes, places, shown, slanted=max(map(len, shown)) * len(shown) > 36)
    axes.set_yticks(places, shown)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    if printed:
        return COLUMN_WIDTH, 0.85 * COLUMN_WIDTH
    side = min(7.0, max(3.4, 0.55 * len(names)))
    return side, 0.75 * side


def _shifts(axes: Axes, chart: Shifts, label: Label, printed: bool) -> Size:
    before, after = np.transpose(list(chart.moves.values()))
    ys = np.arange(len(before))
    colours = np.where(after < before, COLOURS[1], COLOURS[0]).tolist()
    axes.hlines(ys, before, after, colors=colours, lw=3, alpha=0.35)
    axes.scatter(before, ys, 30, "white", edgecolors=GREY, zorder=3)
    axes.scatter(after, ys, 38, colours, zorder=4)
    axes.set_yticks(ys, list(map(label, chart.moves)))
    axes.set_ylim(len(ys) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(_percent)
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.grid(axis="x")
    looks = [(GREY, "white"), (COLOURS[0], COLOURS[0]), (COLOURS[1], COLOURS[1])]
    handles = [Line2D([], [], ls="none", marker="o", mec=edge, mfc=face) for edge, face in looks]
    first, last = map(label, chart.ends)
    names = [first, f"{last}, rising", f"{last}, falling"]
    if printed:
        return COLUMN_WIDTH, 0.5 + 0.14 * len(ys) + _legend_below(axes, handles, names)
    axes.legend(
        handles,
        names,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        handletextpad=0,
        columnspacing=0.8,
    )
    return 3.4, max(1.0, 0.22 * len(ys))


def _gains(axes: Axes, chart: Gains, label: Label) -> Size:
    names = list(dict.fromkeys(name for score in chart.series for name in score.points))
    looks = zip(COLOURS, _MARKERS, cycle([False, True]), strict=False)
    handles = []
    for number, (score, (colour, marker, hollow)) in enumerate(
        zip(chart.series, looks, strict=False)
    ):
        face = "white" if hollow else colour
        offset = 0.26 * (number - (len(chart.series) - 1) / 2)
        for name, point in score.points.items():
            y = names.index(name) + offset
            if point.span:
                axes.plot(100 * np.array(point.span), [y, y], color=colour)
            axes.plot(100 * point.value, y, color=colour, marker=marker, mfc=face)
        handles.append(Line2D([], [], color=colour, marker=marker, mfc=face))
    axes.axvline(0, color="black", lw=0.6)
    axes.set_yticks(range(len(names)), list(map(label, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(chart.x)
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.grid(axis="x")
    legend = _legend_below(axes, handles, [score.name for score in chart.series])
    return COLUMN_WIDTH, 0.6 + 0.12 * len(chart.series) * len(names) + legend
