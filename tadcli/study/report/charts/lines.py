"""Line charts, with intervals."""

import math
from dataclasses import replace
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from tadcli.study.report.blocks import Lines, shortened
from tadcli.study.report.charts.style import (
    COLOURS,
    COLUMN_WIDTH,
    GREY,
    MARKERS,
    Size,
    choose_ticks,
    format_percent,
    legend_below,
    set_xticks,
)
from tadcli.study.report.charts.text import Label

_DASHES: tuple[LineStyleType, ...] = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))


def draw_lines(axes: Axes, chart: Lines, label: Label, printed: bool) -> Size:
    handles = _plot_series(axes, chart, printed)
    places, names = choose_ticks(list(chart.xs), 12 if printed else 18, label)
    set_xticks(axes, places, names, slanted=sum(map(len, names)) > (36 if printed else 60))
    _set_scales(axes, chart, y_bins=6)
    axes.set_ylabel(chart.y)
    names = [label(line.name) for line in chart.series]
    if printed:
        return COLUMN_WIDTH, 2.1 + legend_below(axes, handles, names)
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1))
    return 7.0, max(3.0, 0.22 * len(names))


def draw_panels(figure: Figure, chart: Lines, label: Label, printed: bool) -> Size:
    figure.set_layout_engine("constrained", hspace=0.1, wspace=0.06)
    rows = math.ceil(len(chart.series) / 2)
    longest = max(len(label(name)) for name in chart.xs)
    most_ticks = max(2, (24 if printed else 45) // (longest + 2))
    panels: list[Axes] = []
    for number, line in enumerate(chart.series, 1):
        axes = figure.add_subplot(rows, 2, number, sharey=panels[0] if panels else None)
        _plot_series(axes, replace(chart, series=[line]), printed)
        title = shortened(line.name, 24) if printed else line.name
        axes.set_title(label(title), loc="left", fontsize="medium")
        axes.set_xticks(*choose_ticks(list(chart.xs), most_ticks, label))
        axes.tick_params(labelleft=number % 2 == 1)
        panels.append(axes)
    for axes in panels:  # the shared scale must hold every series before it is fixed
        _set_scales(axes, chart, y_bins=4)
    figure.supylabel(chart.y, fontsize="medium", color=matplotlib.rcParams["axes.labelcolor"])
    return (COLUMN_WIDTH, 1.1 * rows) if printed else (9.5, 1.9 * rows)


def _plot_series(axes: Axes, chart: Lines, printed: bool) -> list[Line2D]:
    """It returns a handle for each series, for a legend."""
    place = {name: i for i, name in enumerate(chart.xs)}
    looks = zip(cycle(COLOURS), cycle(MARKERS), cycle(_DASHES if printed else _DASHES[:1]))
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
    return handles


def _set_scales(axes: Axes, chart: Lines, y_bins: int) -> None:
    axes.set_xlim(-0.4, len(chart.xs) - 0.6)
    low, high = axes.get_ylim()
    room = max(0, 0.04 - (high - low)) / 2  # a narrower scale would blow noise up
    axes.set_ylim(max(-0.005, low - room), min(1.01, high + room))
    axes.yaxis.set_major_formatter(format_percent)
    axes.locator_params(axis="y", nbins=y_bins, steps=[1, 2, 5, 10])
    axes.grid(axis="y")
