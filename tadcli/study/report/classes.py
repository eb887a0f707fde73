"""Each class's scores and the confusions, laid out."""

from collections.abc import Iterator
from dataclasses import replace

from tadcli.analysis.confusions import NONE
from tadcli.analysis.results import ClassScore, Confusion
from tadcli.study.report import class_changes
from tadcli.study.report.blocks import (
    NO_SCORE,
    Block,
    Cell,
    Entry,
    Heat,
    Section,
    Table,
    in_order,
    level,
    percent,
    spaced,
)
from tadcli.study.report.rows import Results, grouped

MOST_CLASSES_IN_MATRIX = 10
MOST_PERIODS_SHOWN = 5


def sections(results: Results) -> Iterator[Section]:
    changes = class_changes.tables(results.histories)
    yield Section("Classes", [*changes, *_classes(results), *_confusions(results)])


def _periods_shown(periods: list[str], results: Results) -> list[str]:
    small = {score.slice for history in results.histories for score in history.small}
    large = [name for name in periods if name not in small]
    return spaced(in_order(large or periods), MOST_PERIODS_SHOWN)


def _by_history(rows: list[ClassScore], results: Results) -> dict[str, list[ClassScore]]:
    names = {s.model: history.model for history in results.histories for s in history.scores}
    return grouped(rows, lambda row: names.get(row.model, results.name(row.model)))


def _classes(results: Results) -> Iterator[Table]:
    for name, rows in _by_history(results[ClassScore], results).items():
        periods = _periods_shown([row.slice for row in rows], results)
        body: list[list[Entry]] = []
        for label, own in sorted(grouped(rows, lambda row: row.label).items()):
            by_period = {row.slice: row for row in own}
            *earlier, last = [by_period.get(period) for period in periods]
            line: list[Entry] = [label]
            for row in earlier:
                line.append(replace(_class_score(row, "f1"), aside=""))
            line += [_class_score(last, field) for field in ("f1", "precision", "recall")]
            body.append([*line, f"{last.n if last else 0:,}"])
        header = ["label", *(f">{period}" for period in periods), ">precision", ">recall", ">posts"]
        note = f"Precision, recall and posts are those of {periods[-1]}. A dash: no posts to score."
        yield Table(f"F1 of each class: {name}", header, body, note)


def _class_score(row: ClassScore | None, field: str) -> Cell:
    # Rows of release 0.1.0 hold a 0 where a class has no posts.
    if row is None or getattr(row, field) is None or (row.n == 0 and field != "precision"):
        return NO_SCORE
    return level(getattr(row, field), row.interval(field))


def _confusions(results: Results) -> Iterator[Block]:
    for model, own in grouped(results[Confusion], lambda row: row.model).items():
        by_period = grouped(own, lambda row: row.slice)
        classes = sorted({name for row in own for name in (row.label, row.prediction)})
        for period in _periods_shown(list(by_period), results):
            rows = by_period[period]
            totals = {
                label: max(sum(row.n for row in of_label), 1)
                for label, of_label in grouped(rows, lambda row: row.label).items()
            }
            title = f"{results.name(model)}, {period}"
            if len(classes) <= MOST_CLASSES_IN_MATRIX:
                cells = {(r.label, r.prediction): (r.n / totals[r.label], f"{r.n:,}") for r in rows}
                note = "Labels run down, predictions across."
                yield Heat("confusion", f"Confusions: {title}", classes, cells, note)
                continue
            wrong = [row for row in rows if row.label != row.prediction]
            body = []
            for row in sorted(wrong, key=lambda row: -row.n)[:10]:
                share = "" if row.label == NONE else percent(row.n / totals[row.label])
                body.append([row.label, row.prediction, f"{row.n:,}", share])
            if body:
                header = ["label", "taken for", ">posts", ">of the label"]
                yield Table(f"Commonest confusions: {title}", header, body)
