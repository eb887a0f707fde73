"""The rows of `eval`, laid out."""

from collections.abc import Iterator

from tadcli.analysis.decay import History, has_enough_labels, interval_of, judged, metric_of
from tadcli.analysis.metrics import Metric
from tadcli.analysis.periods import FEWEST_POSTS, is_calendar
from tadcli.analysis.results import Difference, Drop, Score, Summary
from tadcli.study.report.blocks import (
    NO_SCORE,
    Cell,
    Entry,
    Lines,
    Point,
    Section,
    Series,
    Span,
    Strip,
    Table,
    change,
    in_order,
    level,
    percent,
    points,
    sentences,
)
from tadcli.study.report.rows import Results, grouped

_FEW_LABELS = Cell("too few labels", tone="muted")
_NOTES = {
    "estimate": "Estimate: made without labels, so a warning sign and no score.",
    "baseline": "Baseline: always the period's commonest label.",
    "micro-F1": "Accuracy: the share of posts whose whole list is right.",
    "baseline F1": "Baseline F1: the micro-F1 of always giving the period's commonest classes.",
    "text": "Text: whether the model learned from these posts' words.",
}


def sections(results: Results) -> Iterator[Section]:
    histories = results.histories
    changes = _changes(results)
    has_lists = any(score.metric == "micro-f1" or score.class_shares for score in results[Score])
    yield Section(
        "Scores over time" if has_lists else "Accuracy over time",
        [
            *_charts(histories),
            *_score_tables(results, changes),
            *_summaries(changes),
            *_dates(results[Score]),
        ],
        "Ranges are 95% intervals. A change is in points, and coloured if its interval excludes 0.",
    )
    yield Section(
        "Models compared",
        list(_differences(results)),
        "Gains are in points, on the same posts, with 95% intervals.",
    )


def _changes(results: Results) -> dict[str, list[Drop | Summary]]:
    """Worked out afresh from the scores, which may come from many runs."""
    changes = {history.model: list(history.changes()) for history in results.histories}
    scored = {score.model for score in results[Score]}
    stored: list[Drop | Summary] = [*results[Drop], *results[Summary]]
    return changes | grouped((row for row in stored if row.model not in scored), lambda r: r.model)


def _point(score: Score) -> Point | None:
    """The accuracy, or its estimate."""
    accuracy = interval_of(score, "accuracy")
    if score.estimated_accuracy is not None and not has_enough_labels(score):
        return Point(score.estimated_accuracy, hollow=True)
    return Point.of(accuracy) if accuracy else None


def _main_point(score: Score) -> Point | None:
    if score.metric != "micro-f1":
        return _point(score)
    micro_f1 = judged(score)
    return Point.of(micro_f1) if micro_f1 else None


def _charts(histories: list[History]) -> Iterator[Lines]:
    """Small periods are left out, as their scores would set the scale."""
    scores = [score for history in histories for score in history.compared]
    periods = in_order(score.slice for score in scores)
    if len(periods) < 2:
        return
    metrics = dict.fromkeys(score.metric for score in scores)
    has_estimates = any(point and point.hollow for point in map(_point, scores))
    if list(metrics) != ["micro-f1"] or has_estimates:
        yield from _accuracy_chart(histories, scores, periods)

    for metric in filter(None, metrics):
        series = []
        for history in histories:
            values = {s.slice: judged(s) for s in history.measured if s.metric == metric}
            line = {name: Point.of(value) for name, value in values.items() if value}
            if line:
                series.append(Series(history.model, line))
        if series:
            if metric == "micro-f1":
                series += _baseline(scores, "majority_micro_f1")
            title = Metric.parse(metric).title
            yield Lines("metric", f"The {title} by period", periods, series, title)


def _accuracy_chart(
    histories: list[History], scores: list[Score], periods: list[str]
) -> Iterator[Lines]:
    series = [
        Series(history.model, {s.slice: point for s in history.compared if (point := _point(s))})
        for history in histories
    ]
    series = [line for line in series if line.points]
    drawn = [point for line in series for point in line.points.values()]
    if len(drawn) < 2:
        return
    note = ""
    if any(point.hollow for point in drawn):
        note = "Hollow points are estimates, made without labels."
    series += _baseline(scores, "majority_accuracy")
    yield Lines("accuracy", "Accuracy by period", periods, series, note=note)


def _baseline(scores: list[Score], field: str) -> list[Series]:
    line = {
        score.slice: Point(getattr(score, field))
        for score in scores
        if getattr(score, field) and has_enough_labels(score)
    }
    return [Series("majority baseline", line, reference=True)] if line else []


def _score_tables(results: Results, changes: dict[str, list[Drop | Summary]]) -> Iterator[Table]:
    histories = {history.model: history for history in results.histories}
    drawn = [_main_point(score) for history in histories.values() for score in history.compared]
    ends = [end for point in drawn if point for end in point.span or [point.value]]
    axis = min(ends, default=0), max(ends, default=1)
    for name, own in changes.items():
        drops = {drop.slice: drop for drop in own if isinstance(drop, Drop)}
        if name in histories:
            yield _score_table(histories[name], drops, axis, results)
        elif drops:
            body = [[Cell(period), _change_of(drop, "drop")] for period, drop in drops.items()]
            yield Table(name, ["period", ">change"], body)


def _score_table(history: History, drops: dict[str, Drop], axis: Span, results: Results) -> Table:
    metric = metric_of(history.newest)
    several_models = len({score.model for score in history.scores}) > 1
    lines = []
    for score in history.scores:
        line = _score_line(score, drops.get(score.slice), axis, metric)
        if score in history.small:
            line |= {"": "", ">change": Cell("too few posts", tone="muted")}
        elif 0 < score.labels < FEWEST_POSTS and score.slice not in drops:
            line[">change"] = _FEW_LABELS
        if several_models:
            line["model"] = results.name(score.model)
        lines.append(line)
    header = list(lines[0])
    body = [list(line.values()) for line in lines]

    notes = []
    if drops:
        references = " or ".join(in_order(drop.reference for drop in drops.values()))
        notes.append(f"Change: in {metric.title}, from {references}.")
    if any(score.weighted for score in history.scores):
        notes.append("From a sheet, the scores are estimates for the whole period.")
    notes += [_NOTES.get(heading, "") for _, heading, _ in Table("", header, body).columns]
    return Table(history.model, header, body, sentences(*notes))


def _score_line(score: Score, drop: Drop | None, axis: Span, metric: Metric) -> dict[str, Entry]:
    """A cell for each heading."""
    point = _main_point(score)
    posts = Cell(f"{score.n:,}")
    if score.accuracy is not None and score.unlabelled:
        posts = Cell(f"{score.n:,}", f"of {score.posts:,}")
    line: dict[str, Entry] = {"period": score.slice, ">posts": posts}
    first = ">micro-F1" if metric.name == "micro-f1" else ">accuracy"
    line[first] = level(score.accuracy, score.interval("accuracy"))
    if metric.name == "micro-f1":
        line[first] = level(score.metric_score, score.interval("metric_score"))
    if score.accuracy is None:
        line[first] = Cell("no labels", tone="muted")
    line[""] = Strip.on(axis, point.value, point.span, point.hollow) if point else ""
    if metric.label is not None:
        value = judged(score) if score.metric == str(metric) else None
        line[f">{metric.title}"] = level(value.value, value) if value else NO_SCORE
    macro_f1 = level(score.macro_f1, score.interval("macro_f1"))
    if metric.name == "macro-f1":
        line[">macro-F1"] = macro_f1
    line[">change"] = _change_of(drop, "drop" if metric.name == "accuracy" else "metric_drop")
    line[">macro-F1"] = macro_f1
    line.setdefault(">micro-F1", level(score.micro_f1, score.interval("micro_f1")))
    line.setdefault(">accuracy", percent(score.accuracy))
    line[">estimate"] = ""
    if score.estimated_accuracy is not None:
        line[">estimate"] = Cell(f"~{percent(score.estimated_accuracy)}", tone="muted")
    line[">baseline"] = percent(score.majority_accuracy) if has_enough_labels(score) else ""
    line[">baseline F1"] = percent(score.majority_micro_f1) if has_enough_labels(score) else ""
    line["text"] = _seen(score)
    return line


def _seen(score: Score) -> str:
    if score.seen_share and score.seen_share < 1:
        return f"{min(max(score.seen_share, 0.01), 0.99):.0%} seen"
    return score.seen if isinstance(score.seen, str) else ""


def _change_of(row: Drop | Summary | None, field: str) -> Cell:
    drop = row.interval(field) if row else None
    if row is None or drop is None:
        return Cell()
    if row.estimated:
        return Cell(points(-drop.value), "estimated")
    return change(drop.negated())


def _summaries(changes: dict[str, list[Drop | Summary]]) -> Iterator[Table]:
    """A single later period is in the table of scores already."""
    bodies: dict[str, list[list[Entry]]] = {}
    for name, own in changes.items():
        has_drops = any(isinstance(row, Drop) for row in own)
        for row in own:
            if isinstance(row, Summary) and (row.slices > 1 or not has_drops):
                title, cells = _summary_cells(row)
                bodies.setdefault(title, []).append([name, str(row.slices), *cells])
    for title, body in bodies.items():
        header = ["model", ">periods", f">mean {title}", ">mean change", ">worst"]
        yield Table("The later periods together", header, body, wide=True)


def _summary_cells(row: Summary) -> tuple[str, list[Entry]]:
    """The name of the score, and its mean, its change and its worst."""
    if row.mean_micro_f1 is not None:
        worst = Cell(percent(row.worst_micro_f1), row.worst_slice)
        return "micro-F1", [
            percent(row.mean_micro_f1),
            _change_of(row, "mean_micro_f1_drop"),
            worst,
        ]
    about = "~" if row.estimated else ""
    worst = Cell(about + percent(row.worst_accuracy), row.worst_slice)
    return "accuracy", [about + percent(row.mean_accuracy), _change_of(row, "mean_drop"), worst]


def _dates(scores: list[Score]) -> Iterator[Table]:
    """The name of a calendar period says its dates already."""
    dated = {score.slice: score for score in scores if score.start and not is_calendar(score.slice)}
    body = [[name, dated[name].start or "", dated[name].end or ""] for name in in_order(dated)]
    if body:
        yield Table("The slices' dates", ["slice", "from", "to"], body)


def _differences(results: Results) -> Iterator[Table]:
    pairs = grouped(results[Difference], lambda row: (row.model, row.baseline))
    for (model, baseline), rows in pairs.items():
        metric = Metric.parse(rows[-1].metric or "accuracy")
        body: list[list[Entry]] = []
        for row in rows:
            gains = [change(row.interval(f"{name}gain")) for name in ("micro_f1_", "", "macro_f1_")]
            of_class = change(row.interval("metric_gain")) if metric.label else Cell()
            body.append([row.slice, f"{row.n:,}", *gains, of_class, _outcome(row)])
        header = ["period", ">posts", ">micro-F1", ">accuracy", ">macro-F1"]
        header += [f">{metric.title}", "verdict"]
        yield Table(f"{results.name(model)} against {results.name(baseline)}", header, body)


def _outcome(row: Difference) -> Cell:
    gain = row.judged_gain
    if gain is None or row.n < FEWEST_POSTS:
        return _FEW_LABELS
    if row.costs_macro_f1:
        return Cell("lower macro-F1", tone="caution")
    if gain.low > 0:
        return Cell("better" if row.metric else "more accurate", tone="good")
    if gain.high < 0:
        return Cell("worse" if row.metric else "less accurate", tone="bad")
    return Cell("within noise", tone="muted")
