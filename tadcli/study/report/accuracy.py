"""The rows of `eval`, laid out."""

from collections.abc import Iterator

from tadcli.study.report.blocks import (
    Block,
    Cell,
    Entry,
    Heat,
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
    spaced,
)
from tadcli.study.report.rows import (
    ClassScore,
    Confusion,
    Difference,
    Drop,
    Results,
    Score,
    Summary,
    grouped,
)

MOST_CLASSES_IN_MATRIX = 10


def sections(results: Results) -> Iterator[Section]:
    yield Section(
        "Accuracy over time",
        [*_chart(results[Score]), *_score_tables(results), *_summaries(results[Summary])],
        "Ranges are 95% intervals. A change is in points, and coloured if its interval excludes 0.",
    )
    yield Section(
        "Models compared",
        list(_differences(results[Difference])),
        "Gains are in points, on the same posts, with 95% intervals.",
    )
    yield Section("Classes", [*_classes(results[ClassScore]), *_confusions(results[Confusion])])


def _point(score: Score) -> Point | None:
    if score.accuracy is not None:
        return Point(score.accuracy, score.span("accuracy"))
    estimate = score.estimated_accuracy
    return None if estimate is None else Point(estimate, hollow=True)


def _chart(scores: list[Score]) -> Iterator[Lines]:
    series = [
        Series(model, {score.slice: point for score in rows if (point := _point(score))})
        for model, rows in grouped(scores, lambda score: score.model).items()
    ]
    points = [point for line in series for point in line.points.values()]
    if len(points) < 2:
        return
    if guess := {s.slice: Point(s.majority_accuracy) for s in scores if s.majority_accuracy}:
        series.append(Series("always the commonest label", guess, reference=True))
    note = "Hollow points are estimates, made without labels." * any(p.hollow for p in points)
    slices = in_order(score.slice for score in scores)
    yield Lines("accuracy", "Accuracy by slice", slices, series, note=note)


def _score_tables(results: Results) -> Iterator[Table]:
    points = [point for score in results[Score] if (point := _point(score))]
    ends = [end for point in points for end in point.span or [point.value]]
    axis = min(ends, default=0), max(ends, default=1)
    scores = {(score.model, score.slice): score for score in results[Score]}
    drops = {(drop.model, drop.slice): drop for drop in results[Drop]}
    header = ["slice", ">posts", ">accuracy", "", ">change", ">macro-F1", ">estimate", ">guess"]
    for model in dict.fromkeys(model for model, _ in [*scores, *drops]):
        slices = in_order(name for owner, name in [*scores, *drops] if owner == model)
        found = [(name, scores.get((model, name)), drops.get((model, name))) for name in slices]
        body = [_score_line(*parts, axis) for parts in found]
        references = in_order(drop.reference for _, _, drop in found if drop)
        notes = {
            4: f"Change: from {' or '.join(references)}.",
            6: "Estimate: made without labels, and blind to words that now mean another label.",
            7: "Guess: always the slice's commonest label.",
            8: "Text: whether the model learned from these posts' words.",
        }
        shown = Table(model, [*header, "text"], body).columns
        note = " ".join(notes[i] for i, _, _ in shown if i in notes)
        yield Table(model, [*header, "text"], body, note)


def _score_line(name: str, score: Score | None, drop: Drop | None, axis: Span) -> list[Entry]:
    moved = change(-drop.drop, (-drop.drop_high, -drop.drop_low)) if drop else Cell()
    if drop and drop.estimated:
        moved = Cell(moved.text, "estimated")
    if score is None:
        return [name, "", "", "", moved, "", "", "", ""]
    point, estimate = _point(score), percent(score.estimated_accuracy)
    seen = score.seen if isinstance(score.seen, str) else ""
    if score.seen_share and score.seen_share < 1:
        seen = f"{min(max(score.seen_share, 0.01), 0.99):.0%} seen"
    unlabelled = Cell("no labels", tone="muted")
    return [
        name,
        f"{score.n:,}",
        unlabelled if score.accuracy is None else level(score.accuracy, score.span("accuracy")),
        Strip.on(axis, point.value, point.span, point.hollow) if point else "",
        moved,
        level(score.macro_f1, score.span("macro_f1")),
        estimate and Cell(f"~{estimate}", tone="strong" if score.accuracy is None else "muted"),
        percent(score.majority_accuracy),
        seen,
    ]


def _summaries(summaries: list[Summary]) -> Iterator[Table]:
    body: list[list[Entry]] = []
    for row in summaries:
        about = "~" * row.estimated
        moved = change(-row.mean_drop, (-row.mean_drop_high, -row.mean_drop_low))
        body.append(
            [
                row.model,
                str(row.slices),
                about + percent(row.mean_accuracy),
                Cell(moved.text, "estimated") if row.estimated else moved,
                Cell(about + percent(row.worst_accuracy), row.worst_slice),
            ]
        )
    if body:
        header = ["model", ">slices", ">mean accuracy", ">mean change", ">worst"]
        yield Table("The later slices together", header, body)


def _differences(differences: list[Difference]) -> Iterator[Table]:
    header = ["slice", ">posts", ">accuracy", ">macro-F1", "verdict"]
    for (model, baseline), rows in grouped(differences, lambda d: (d.model, d.baseline)).items():
        body: list[list[Entry]] = []
        for row in rows:
            gain = change(row.gain, row.span("gain"))
            word = {"good": "more accurate", "bad": "less accurate"}.get(gain.tone, "within noise")
            f1_gain = change(row.macro_f1_gain, row.span("macro_f1_gain"))
            body.append(
                [row.slice, f"{row.n:,}", gain, f1_gain, Cell(word, tone=gain.tone or "muted")]
            )
        yield Table(f"{model} against {baseline}", header, body)


def _classes(scores: list[ClassScore]) -> Iterator[Table]:
    for model, rows in grouped(scores, lambda row: row.model).items():
        slices = spaced(in_order(row.slice for row in rows), 6)
        body: list[list[Entry]] = []
        for label, own in sorted(grouped(rows, lambda row: row.label).items()):
            by_slice = {row.slice: row for row in own}
            f1 = [percent(by_slice[name].f1) if name in by_slice else "" for name in slices]
            last = by_slice.get(slices[-1])
            detail = (
                [percent(last.precision), percent(last.recall), f"{last.n:,}"] if last else [""] * 3
            )
            body.append([label, *f1, *detail])
        header = ["label", *(f">{name}" for name in slices), ">precision", ">recall", ">posts"]
        note = f"Precision, recall and posts are those of {slices[-1]}."
        yield Table(f"F1 of each class: {model}", header, body, note)


def _confusions(confusions: list[Confusion]) -> Iterator[Block]:
    for model, own in grouped(confusions, lambda row: row.model).items():
        by_slice = grouped(own, lambda row: row.slice)
        names = sorted({name for row in own for name in (row.label, row.prediction)})
        for name in spaced(in_order(by_slice), 6):
            rows = by_slice[name]
            posts = {
                k: sum(r.n for r in v) or 1 for k, v in grouped(rows, lambda r: r.label).items()
            }
            if len(names) <= MOST_CLASSES_IN_MATRIX:
                cells = {(r.label, r.prediction): (r.n / posts[r.label], f"{r.n:,}") for r in rows}
                note = "Labels run down, predictions across."
                yield Heat("confusion", f"Confusions: {model}, {name}", names, cells, note)
            elif wrong := [row for row in rows if row.label != row.prediction]:
                body = [
                    [r.label, r.prediction, f"{r.n:,}", percent(r.n / posts[r.label])]
                    for r in sorted(wrong, key=lambda row: -row.n)[:10]
                ]
                header = ["label", "taken for", ">posts", ">of the label"]
                yield Table(f"Commonest confusions: {model}, {name}", header, body)
