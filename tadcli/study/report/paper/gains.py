"""What the captions and figures of a study and a backtest share."""

from collections.abc import Mapping, Sequence

from tadcli.analysis.results import PolicyScore, Run
from tadcli.study.report.blocks import Point, Series

Scored = Run | PolicyScore
_SCORES = (  # a score's heading, its field, and the field of its gain
    ("Micro-F1", "micro_f1", "micro_f1_gain"),
    ("Accuracy", "accuracy", "gain"),
    ("Macro-F1", "macro_f1", "macro_f1_gain"),
)


def scores_in(rows: Sequence[Scored]) -> list[tuple[str, str, str]]:
    return [score for score in _SCORES if getattr(rows[0], score[1], None) is not None]


def explain_scores(rows: Sequence[Scored]) -> str:
    if getattr(rows[0], "micro_f1", None) is None:
        return ""
    return (
        "A post may have several labels, and accuracy counts it as right only if all of them are."
    )


def gain_series(rows: Mapping[str, Scored]) -> list[Series]:
    """For each score, the gain of each named row that has one."""
    series = []
    for heading, _, field in scores_in(list(rows.values())):
        gains = {name: row.interval(field) for name, row in rows.items()}
        points = {name: Point.of(gain) for name, gain in gains.items() if gain}
        if points:
            series.append(Series(heading, points))
    return series
