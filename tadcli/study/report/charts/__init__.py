"""Charts drawn with matplotlib, as SVG or PNG for a screen, or as PDF for a column of a paper."""

import io
import warnings

import matplotlib
from matplotlib.figure import Figure

from tadcli.study.report.blocks import Chart, Gains, Heat, Lines, Shifts
from tadcli.study.report.charts.dots import draw_gains, draw_shifts
from tadcli.study.report.charts.heat import draw_heat
from tadcli.study.report.charts.lines import draw_lines, draw_panels
from tadcli.study.report.charts.style import PRINT_STYLE, STYLE, Size
from tadcli.study.report.charts.text import Label, drawable, font_names, printable

_UNDATED = {  # so that the same rows give the same file
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}


def draw_chart(chart: Chart | Gains, format: str = "svg") -> bytes:
    """The chart without its title, which a page or a paper sets as a caption.

    A PDF is one column wide, and its lines differ by more than their colour.
    """
    printed = format == "pdf"
    style = STYLE | {"font.family": font_names(), "svg.hashsalt": ascii(chart.title)}
    if printed:
        style |= PRINT_STYLE
    label = printable if format == "svg" else drawable
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained" if printed else None)
        figure.set_size_inches(_draw(figure, chart, label, printed))
        image = io.BytesIO()
        bounds = None if printed else "tight"
        metadata = _UNDATED.get(format)
        figure.savefig(image, format=format, dpi=200, bbox_inches=bounds, metadata=metadata)
    return image.getvalue()


def _draw(figure: Figure, chart: Chart | Gains, label: Label, printed: bool) -> Size:
    if isinstance(chart, Lines) and chart.panels:
        return draw_panels(figure, chart, label, printed)
    # On a screen, the image grows around the axes to hold the labels.
    axes = figure.add_subplot() if printed else figure.add_axes((0, 0, 1, 1))
    match chart:
        case Lines():
            return draw_lines(axes, chart, label, printed)
        case Heat():
            return draw_heat(axes, chart, label, printed)
        case Shifts():
            return draw_shifts(axes, chart, label, printed)
        case Gains():
            return draw_gains(axes, chart, label)
