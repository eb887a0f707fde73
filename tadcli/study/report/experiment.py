"""The rows of `study`, laid out as the paper's Table 2 and Figures 4 to 6."""

from collections.abc import Iterator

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
    in_order,
    percent,
)
from tadcli.study.report.rows import Analysis, Results, Search, Study, grouped

_CEILING = "A ceiling uses later labels, which no real method has."
_QUESTIONS = {
    "amount": "Does more trans-data help?",
    "correctness": "How much do wrong pseudo-labels hurt?",
    "freshness": "Which period's trans-data helps most?",
}
_SETUPS = {"dynamic": "trained on the past", "static": "split at random"}


def sections(results: Results) -> Iterator[Section]:
    setups = grouped(results[Study], lambda row: row.setup)
    yield Section("The methods compared", [b for rows in setups.values() for b in _setup(rows)])
    analyses = grouped(results[Analysis], lambda row: (row.analysis, row.slice))
    yield Section(
        "What makes them work", [b for rows in analyses.values() for b in _analysis(rows)]
    )
    searches = grouped(results[Search], lambda row: row.method)
    yield Section("Settings tried", [_search(rows) for rows in searches.values()])


def _spread(value: float | None, sd: float | None, tone: Tone = "") -> Cell:
    return (
        Cell()
        if value is None
        else Cell(f"{100 * value:.1f}", f"±{100 * sd:.1f}" if sd else "", tone)
    )


def _name(row: Study) -> str:
    return f"{row.method} (ceiling)" if row.ceiling and row.method != "ceiling" else row.method


def _setup(rows: list[Study]) -> Iterator[Block]:
    setup, slices = rows[0].setup, in_order(row.slice for row in rows)
    by_method = grouped(sorted(rows, key=lambda row: row.ceiling), _name)
    methods = {name: {row.slice: row for row in own} for name, own in by_method.items()}
    title = f"{setup} setup" + (f" ({_SETUPS[setup]})" if setup in _SETUPS else "")
    ceiling = f" {_CEILING}" * any(row.ceiling for row in rows)
    if len(slices) > 1:
        # A ceiling has no scores on the slices that it learned from, so no line may cross them.
        drawn = (row for row in rows if not row.ceiling or row.slice == slices[-1])
        series = [
            Series(name, {row.slice: Point(row.accuracy) for row in own}, own[0].ceiling)
            for name, own in grouped(drawn, _name).items()
        ]
        yield Lines("study", f"Accuracy over time: {setup} setup", slices, series)

    for field, heading in (("accuracy", "Accuracy"), ("macro_f1", "Macro-F1")):
        if all(getattr(row, field) is None for row in rows):
            continue
        best = {
            name: max(getattr(row, field) or 0 for row in own)
            for name, own in grouped((r for r in rows if not r.ceiling), lambda r: r.slice).items()
        }
        body: list[list[Entry]] = []
        for name, own in methods.items():
            muted: Tone = "muted" if by_method[name][0].ceiling else ""
            line: list[Entry] = [Cell(name, tone=muted)]
            for period in slices:
                value, sd = (getattr(own.get(period), f, None) for f in (field, f"{field}_sd"))
                tone = muted or ("strong" if value == best.get(period) else "")
                line.append(_spread(value, sd, tone))
            last = own.get(slices[-1]) if field == "accuracy" else None
            body.append([*line, change(last.gain, last.span("gain")) if last else ""])
        seeds = max(row.seeds or 1 for row in rows)
        note = f"Percent{f', mean ± deviation over {seeds} seeds' * (seeds > 1)}; the best in bold."
        if any(line[-1] not in ("", Cell()) for line in body):
            note += " Gain: points above train on the same posts, with its 95% interval."
        header = ["method", *(f">{name}" for name in slices), f">gain on {slices[-1]}"]
        yield Table(f"{heading}: {title}", header, body, note + ceiling)


def _analysis(rows: list[Analysis]) -> Iterator[Block]:
    name = rows[0].analysis
    title = f"{_QUESTIONS.get(name, name)} Accuracy on {rows[0].slice}"
    conditions = list(dict.fromkeys(row.condition for row in rows))
    series, body = [], []
    for method, own in grouped(rows, lambda row: row.method).items():
        points, cells = {}, {}
        for row in own:
            sd = row.accuracy_sd
            span = (row.accuracy - sd, row.accuracy + sd) if sd else None
            points[row.condition] = Point(row.accuracy, span, row.ceiling)
            cell = _spread(row.accuracy, sd, "muted" if row.ceiling else "")
            cells[row.condition] = Cell(cell.text + "†" * row.ceiling, cell.aside, cell.tone)
        series.append(Series(method, points))
        body.append([Cell(method), *(cells.get(condition, Cell()) for condition in conditions)])
    yield Lines(name, title, conditions, series, joined=name != "correctness")
    note = "Percent, ± the deviation over seeds."
    note += f" † and hollow points are ceilings. {_CEILING}" * any(row.ceiling for row in rows)
    yield Table(f"The figures: {name}", ["method", *(f">{c}" for c in conditions)], body, note)


def _search(rows: list[Search]) -> Table:
    names = list(dict.fromkeys(name for row in rows for name in row.settings))
    body: list[list[Entry]] = [
        [
            *(str(row.settings.get(name, "")) for name in names),
            Cell(percent(row.val_accuracy), tone="strong" if row.best else ""),
            Cell("chosen", tone="good") if row.best else "",
        ]
        for row in rows
    ]
    header = [*(f">{name.replace('_', ' ')}" for name in names), ">validation accuracy", ""]
    return Table(rows[0].method, header, body)
