"""What the captions and figures of several kinds of row share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tadcli.analysis.results import TITLES, PolicyScore, Run, gain_field
from tadcli.study.report.blocks import Chart, Lines, Point, Series, sentences

Scored = Run | PolicyScore


def scores_in(rows: Sequence[Scored]) -> list[tuple[str, str, str]]:
    """The heading, the field and the gain's field of each score that the rows have."""
    return [
        (title.title(), field, gain_field(field))
        for field, title in TITLES.items()
        if getattr(rows[0], field) is not None
    ]


def explain_scores(rows: Sequence[Scored]) -> str:
    if rows[0].micro_f1 is None:
        return ""
    return (
        "A post may have several labels, and accuracy counts it as right only if all of them are."
    )


def gain_series(rows: Mapping[str, Scored]) -> list[Series]:
    """For each score, the gain of each named row that has one."""
    series: list[Series] = []
    if not rows:
        return series
    for heading, _, field in scores_in(list(rows.values())):
        gains = {name: row.interval(field) for name, row in rows.items()}
        points = {name: Point.of(gain) for name, gain in gains.items() if gain}
        if points:
            series.append(Series(heading, points))
    return series


def explain_bars(chart: Chart) -> Chart:
    """For a chart of the page, where its section says this."""
    if not isinstance(chart, Lines):
        return chart
    if not any(point.span for line in chart.series for point in line.points.values()):
        return chart
    return replace(chart, note=sentences("Bars are 95% intervals.", chart.note))
