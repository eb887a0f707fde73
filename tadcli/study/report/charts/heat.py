"""Heat maps."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from tadcli.study.report.blocks import Heat
from tadcli.study.report.charts.style import COLUMN_WIDTH, INK, Size, choose_ticks, set_xticks
from tadcli.study.report.charts.text import Label


def draw_heat(axes: Axes, chart: Heat, label: Label, printed: bool) -> Size:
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
    places, shown = choose_ticks(names, 14, label)
    set_xticks(axes, places, shown, slanted=max(map(len, shown)) * len(shown) > 36)
    axes.set_yticks(places, shown)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    if printed:
        return COLUMN_WIDTH, 0.85 * COLUMN_WIDTH
    side = min(7.0, max(3.4, 0.55 * len(names)))
    return side, 0.75 * side
