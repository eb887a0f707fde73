"""Dot plots, with a row for each name."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tadcli.study.report.blocks import Gains, Shifts
from tadcli.study.report.charts.style import (
    COLOURS,
    COLUMN_WIDTH,
    GREY,
    MARKERS,
    Size,
    format_percent,
    legend_below,
)
from tadcli.study.report.charts.text import Label


def draw_shifts(axes: Axes, chart: Shifts, label: Label, printed: bool) -> Size:
    before, after = np.transpose(list(chart.moves.values()))
    ys = np.arange(len(before))
    colours = np.where(after < before, COLOURS[1], COLOURS[0]).tolist()
    axes.hlines(ys, before, after, colors=colours, lw=3, alpha=0.35)
    axes.scatter(before, ys, 30, "white", edgecolors=GREY, zorder=3)
    axes.scatter(after, ys, 38, colours, zorder=4)
    axes.set_yticks(ys, list(map(label, chart.moves)))
    axes.set_ylim(len(ys) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(format_percent)
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.grid(axis="x")
    looks = [(GREY, "white"), (COLOURS[0], COLOURS[0]), (COLOURS[1], COLOURS[1])]
    handles = [Line2D([], [], ls="none", marker="o", mec=edge, mfc=face) for edge, face in looks]
    first, last = map(label, chart.ends)
    names = [first, f"{last}, rising", f"{last}, falling"]
    if printed:
        return COLUMN_WIDTH, 0.5 + 0.14 * len(ys) + legend_below(axes, handles, names)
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


def draw_gains(axes: Axes, chart: Gains, label: Label) -> Size:
    names = list(dict.fromkeys(name for score in chart.series for name in score.points))
    looks = zip(COLOURS, MARKERS, cycle([False, True]), strict=False)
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
    legend = legend_below(axes, handles, [score.name for score in chart.series])
    return COLUMN_WIDTH, 0.6 + 0.12 * len(chart.series) * len(names) + legend
