"""The rows of `study`, laid out as the paper's Table 2 and Figures 4 to 6."""

from collections.abc import Iterator
from dataclasses import replace

from tadcli.analysis.results import TITLES, Analysis, Search, Study
from tadcli.study.report.blocks import (
    Block,
    Cell,
    Entry,
    Lines,
    Point,
    Section,
    Series,
    Table,
    Tone,
    change,
    dates,
    in_order,
    percent,
    sentences,
)
from tadcli.study.report.rows import Results, grouped

_UPPER_BOUND = "An upper bound uses later labels, which no real method has."
_QUESTIONS = {
    "amount": "Do more of the newer unlabelled posts help?",
    "correctness": "How much do wrong pseudo-labels hurt?",
    "freshness": "Which period's unlabelled posts help most?",
}
_SETUPS = {"dynamic": "trained on the past", "static": "split at random"}


def sections(results: Results) -> Iterator[Section]:
    blocks: list[Block] = []
    for rows in grouped(results[Study], lambda row: row.setup).values():
        blocks += _setup(rows)
    yield Section("The methods compared", blocks)
    blocks = []
    for runs in grouped(results[Analysis], lambda row: (row.analysis, row.slice)).values():
        blocks += _analysis(runs)
    yield Section("What makes them work", blocks)
    searches = grouped(results[Search], lambda row: row.method)
    yield Section("Settings tried", [_search(tried) for tried in searches.values()])


def mean_and_deviation(value: float | None, sd: float | None, tone: Tone = "") -> Cell:
    if value is None:
        return Cell()
    return Cell(f"{100 * value:.1f}", f"±{100 * sd:.1f}" if sd is not None else "", tone)


def _capitalised(title: str) -> str:
    return title[0].upper() + title[1:]


def _name(row: Study) -> str:
    if row.method == "ceiling":
        return "upper bound"
    return f"{row.method} (upper bound)" if row.ceiling and row.setup != "static" else row.method


def _setup(rows: list[Study]) -> Iterator[Block]:
    setup = rows[0].setup
    periods = in_order(row.slice for row in rows)
    if len(periods) > 1:
        # An upper bound has no scores on the slices that it learned, so no line may cross them.
        drawn = [row for row in rows if not row.ceiling or row.slice == periods[-1]]
        series = [
            Series(name, {row.slice: Point(row.main_score) for row in own}, own[0].ceiling)
            for name, own in grouped(drawn, _name).items()
        ]
        spans = {row.slice: dates(row.start, row.end) for row in rows if row.start}
        note = sentences(*(f"{name}: {spans[name]}." for name in in_order(spans)))
        heading = f"{_capitalised(rows[0].main_title)} over time: {setup} setup"
        yield Lines("study", heading, periods, series, rows[0].main_title, note)

    title = f"{setup} setup"
    if setup in _SETUPS:
        title += f" ({_SETUPS[setup]})"
    if any(row.micro_f1 is not None for row in rows):
        yield _score_table(f"Micro-F1: {title}", rows, "micro_f1", "micro_f1_gain")
    yield _score_table(f"Accuracy: {title}", rows, "accuracy", "gain")
    if any(row.macro_f1 is not None for row in rows):
        yield _score_table(f"Macro-F1: {title}", rows, "macro_f1", "macro_f1_gain")
    yield from _split_gain([row for row in rows if row.slice == periods[-1]])


def _score_table(title: str, rows: list[Study], field: str, gain_field: str) -> Table:
    periods = in_order(row.slice for row in rows)
    best: dict[str, float] = {}
    for row in rows:
        if not row.ceiling and row.method != "control":
            best[row.slice] = max(best.get(row.slice, 0), getattr(row, field) or 0)

    def cell(row: Study | None) -> Cell:
        if row is None:
            return Cell()
        value = getattr(row, field)
        tone: Tone = ""
        if row.ceiling or row.method == "control":
            tone = "muted"
        elif value == best[row.slice]:
            tone = "strong"
        return mean_and_deviation(value, getattr(row, f"{field}_sd"), tone)

    body: list[list[Entry]] = []
    for name, own in grouped(sorted(rows, key=lambda row: row.ceiling), _name).items():
        by_period = {row.slice: row for row in own}
        last = by_period.get(periods[-1])
        body.append(
            [
                Cell(name, tone="muted" if own[0].ceiling else ""),
                *(cell(by_period.get(period)) for period in periods),
                change(last.interval(gain_field) if last else None),
            ]
        )
    seeds = max(row.seeds or 1 for row in rows)
    notes = ["Percent; the best in bold."]
    if seeds > 1:
        notes = [f"Percent, mean ± deviation over {seeds} seeds; the best in bold."]
    if any(line[-1] != Cell() for line in body):
        notes.append("Gain: points above train on the same posts, with its 95% interval.")
    if any(row.method == "control" for row in rows):
        notes.append("The control is auto's recipe without newer posts.")
    if any(row.ceiling and row.setup != "static" for row in rows):
        notes.append(_UPPER_BOUND)
    header = ["method", *(f">{period}" for period in periods), f">gain on {periods[-1]}"]
    return Table(title, header, body, sentences(*notes))


def _split_gain(rows: list[Study]) -> Iterator[Table]:
    runs = {row.method: row for row in rows}
    if "control" not in runs or "auto" not in runs or runs["auto"].newer_posts_gain is None:
        return
    parts = [
        ("the recipe, without newer posts", runs["control"], ""),
        ("the newer unlabelled posts", runs["auto"], "newer_posts_"),
        ("both together", runs["auto"], ""),
    ]
    body: list[list[Entry]] = []
    for name, row, prefix in parts:
        gains = row.main_gain(prefix), row.interval(f"{prefix}macro_f1_gain")
        body.append([name, *map(change, gains)])
    title = f"Where auto's gain on {rows[0].slice} comes from"
    header = ["source", f">{rows[0].main_title}", ">macro-F1"]
    yield Table(title, header, body, "Points, with 95% intervals.")


def _analysis(rows: list[Analysis]) -> Iterator[Block]:
    name = rows[0].analysis
    title = f"{_QUESTIONS.get(name, name)} {_capitalised(rows[0].main_title)} on {rows[0].slice}"
    conditions = list(dict.fromkeys(row.condition for row in rows))
    series, body = [], []
    for method, own in grouped(rows, lambda row: row.method).items():
        points, cells = {}, {}
        for row in own:
            score, sd = row.main_score, getattr(row, f"{row.main_field}_sd")
            span = (score - sd, score + sd) if sd else None
            points[row.condition] = Point(score, span, row.ceiling)
            cell = mean_and_deviation(score, sd)
            if row.ceiling:
                cell = replace(cell, text=f"{cell.text}†", tone="muted")
            cells[row.condition] = cell
        series.append(Series(method, points))
        body.append([Cell(method), *(cells.get(condition, Cell()) for condition in conditions)])
    yield Lines(name, title, conditions, series, rows[0].main_title, joined=name != "correctness")
    note = "Percent, ± the deviation over seeds."
    if any(row.ceiling for row in rows):
        note += f" † and hollow points are upper bounds. {_UPPER_BOUND}"
    header = ["method", *(f">{condition}" for condition in conditions)]
    yield Table(f"The figures: {name}", header, body, note)


def _search(rows: list[Search]) -> Table:
    names = list(dict.fromkeys(name for row in rows for name in row.settings))
    field = "accuracy" if rows[0].val_micro_f1 is None else "micro_f1"
    body: list[list[Entry]] = [
        [
            *(str(row.settings.get(name, "")) for name in names),
            Cell(percent(getattr(row, f"val_{field}")), tone="strong" if row.best else ""),
            Cell("chosen", tone="good") if row.best else "",
        ]
        for row in rows
    ]
    header = [*(f">{name.replace('_', ' ')}" for name in names), f">validation {TITLES[field]}", ""]
    return Table(rows[0].method, header, body)
