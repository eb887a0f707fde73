"""How a model's operating point holds over time, laid out and judged."""

from collections.abc import Iterator

from tadcli.analysis.periods import FEWEST_POSTS
from tadcli.analysis.precision_recall import RECALLS
from tadcli.analysis.results import PointScore
from tadcli.study.report.blocks import (
    Block,
    Entry,
    Finding,
    Lines,
    Point,
    Section,
    Series,
    Table,
    counted,
    described,
    in_order,
    level,
    percent,
    spaced,
)
from tadcli.study.report.rows import Results, grouped

MOST_CURVES = 3
METRICS = ("precision", "recall")


def sections(results: Results) -> Iterator[Section]:
    blocks: list[Block] = []
    for rows in _histories(results):
        subject = f"“{rows[-1].label}” by {results.name(rows[-1].model)}"
        blocks += [*_course(rows, subject), *_curves(rows, subject), _table(rows, subject)]
    yield Section("Operating point", blocks, "Ranges are 95% intervals.")


def _histories(results: Results) -> list[list[PointScore]]:
    """Each model's rows in the order of time."""
    histories = []
    for rows in grouped(results[PointScore], lambda row: row.model).values():
        by_period = {row.slice: row for row in rows}
        histories.append([by_period[name] for name in in_order(by_period)])
    return histories


def _target_line(row: PointScore, xs: list[str]) -> Series:
    return Series(f"target {row.metric}", dict.fromkeys(xs, Point(row.target)), reference=True)


def _course(rows: list[PointScore], subject: str) -> Iterator[Lines]:
    rows = [row for row in rows if row.n >= FEWEST_POSTS]
    if len(rows) < 2:
        return
    periods = [row.slice for row in rows]
    series = []
    for metric in METRICS:
        intervals = {row.slice: row.interval(metric) for row in rows}
        series.append(Series(metric, {x: Point.of(y) for x, y in intervals.items() if y}))
    series.append(_target_line(rows[-1], periods))
    yield Lines("operating_point", f"Precision and recall of {subject}", periods, series, "score")


def _curves(rows: list[PointScore], subject: str) -> Iterator[Lines]:
    shown = spaced([row for row in rows if row.curve and row.n >= FEWEST_POSTS], MOST_CURVES)
    if not shown:
        return
    recalls = [f"{recall:.0%}" for recall in RECALLS]
    series = [
        Series(row.slice, dict(zip(recalls, map(Point, row.curve), strict=False))) for row in shown
    ]
    if rows[-1].metric == "precision":
        series.append(_target_line(rows[-1], recalls))
    note = "Recall runs from left to right. Each point is the best precision with that recall."
    title = f"Precision-recall curve of {subject}"
    yield Lines("precision_recall", title, recalls, series, "precision", note)


def _table(rows: list[PointScore], subject: str) -> Table:
    body: list[list[Entry]] = [
        [
            row.slice,
            f"{row.n:,}",
            percent(row.predicted_share),
            *(level(getattr(row, metric), row.interval(metric)) for metric in METRICS),
        ]
        for row in rows
    ]
    header = ["period", ">labelled", ">predicted", ">precision", ">recall"]
    title = f"{subject}, set for {_aim(rows[-1])}"
    return Table(title, header, body, "Predicted: the share of all posts that got this class.")


def _aim(row: PointScore) -> str:
    return f"{100 * row.target:g}% {row.metric}"


def judge_operating_points(results: Results) -> Iterator[Finding]:
    """Each on its newest period with enough labels."""
    for rows in _histories(results):
        measured = [row for row in rows if row.n >= FEWEST_POSTS]
        if measured:
            yield _judge(measured[0], measured[-1], results.name(measured[-1].model))


def _judge(first: PointScore, row: PointScore, model: str) -> Finding:
    subject = f"target of {_aim(row)} for “{row.label}”"
    where = described(row.slice, row.start, row.end, counted(row.n, "labelled post"))
    score = row.interval(row.metric)
    if score is None:
        lacking = "was predicted as" if row.metric == "precision" else "has"
        claim = f"There is no telling whether model “{model}” meets its {subject}."
        return Finding(claim, f"On {where}, no post {lacking} that class.", "caution")
    evidence = (
        f"On {where}, its {row.metric} is {percent(score.value)} (95% interval "
        f"{percent(score.low)} to {percent(score.high)})."
    )
    other = "recall" if row.metric == "precision" else "precision"
    then, now = getattr(first, other), getattr(row, other)
    if now is not None and then is not None and first is not row:
        evidence += f" Its {other} is {percent(now)}, and was {percent(then)} on {first.slice}."
    elif now is not None:
        evidence += f" Its {other} is {percent(now)}."
    if score.high < row.target:
        evidence += " Set it again with `tadcli threshold`, on fresh labels."
        return Finding(f"Model “{model}” misses its {subject}.", evidence, "bad")
    if score.low >= row.target:
        return Finding(f"Model “{model}” meets its {subject}.", evidence, "good")
    return Finding(f"Model “{model}” does not clearly differ from its {subject}.", evidence)
