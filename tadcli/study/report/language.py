"""The rows of `overlap`, laid out."""

from collections.abc import Iterator

from tadcli.analysis.periods import is_calendar
from tadcli.analysis.results import Drift, Overlap, Word
from tadcli.study.report.blocks import (
    Block,
    Cell,
    Entry,
    Heat,
    Section,
    Shifts,
    Strip,
    Table,
    dates,
    in_order,
)
from tadcli.study.report.rows import Results, grouped

SLIGHT_DRIFT, STRONG_DRIFT = 0.6, 0.75  # AUCs


def sections(results: Results) -> Iterator[Section]:
    yield Section("How far the language moved", [*_heat(results[Overlap]), *_drift(results[Drift])])
    yield Section(
        "Rising and falling words",
        list(_words(results[Word])),
        "Only words whose share of posts changed by more than chance, the clearest first.",
    )


def _heat(overlaps: list[Overlap]) -> Iterator[Heat]:
    if not overlaps:
        return
    # The scale spans at least 10 points, so that noise does not look like a pattern.
    high = max(row.overlap for row in overlaps)
    low = min(high - 0.1, *(row.overlap for row in overlaps))
    cells = {
        pair: ((row.overlap - low) / (high - low), f"{100 * row.overlap:.1f}")
        for row in overlaps
        for pair in [(row.a, row.b), (row.b, row.a)]
    }
    note = "Percent of the commonest words that two periods share"
    if overlaps[0].n:
        note += f", on samples of {overlaps[0].n:,} posts"
    note += "."
    same = [row.a for row in overlaps if row.a == row.b and row.overlap < 1]
    if same:
        note += f" Two samples of {same[0]}, on the diagonal, show what no drift looks like."
    yield Heat("overlap", "Vocabulary overlap", in_order(a for a, _ in cells), cells, note)


def drift_strength(row: Drift) -> str:
    if not row.found:
        return "none found"
    if row.auc < SLIGHT_DRIFT:
        return "slight"
    return "clear" if row.auc < STRONG_DRIFT else "strong"


def _drift(drifts: list[Drift]) -> Iterator[Table]:
    body: list[list[Entry]] = [
        [
            Cell(row.slice, "" if is_calendar(row.slice) else dates(row.start, row.end)),
            f"{row.auc:.2f}",
            Strip.on((0.35, 1), row.auc, (row.chance_low, row.chance_high)),
            f"{row.chance_low:.2f}–{row.chance_high:.2f}",
            Cell(drift_strength(row), tone="bad" if row.found else "muted"),
        ]
        for row in drifts
    ]
    if body:
        yield Table(
            f"Can a classifier tell it from {drifts[0].reference}?",
            ["period", ">AUC", "", ">chance", "drift"],
            body,
            "An AUC of 0.5 is a coin toss, and 1 is always right. The bar is the range of chance.",
            wide=True,
        )


def _words(words: list[Word]) -> Iterator[Block]:
    by_slice = grouped(words, lambda row: row.slice)
    if not by_slice:
        return
    slices = in_order(by_slice)
    newest = sorted(by_slice[slices[-1]], key=lambda row: row.reference_share - row.share)
    ends = newest[0].reference, slices[-1]
    moves = {row.word: (row.reference_share, row.share) for row in newest[:12] + newest[-12:]}
    yield Shifts("words", f"Share of posts that hold the word, {ends[0]} to {ends[1]}", ends, moves)
    body = []
    for name in slices:
        rising = [row.word for row in by_slice[name] if row.direction == "rising"]
        falling = [row.word for row in by_slice[name] if row.direction == "falling"]
        body.append([name, ", ".join(rising), ", ".join(falling)])
    yield Table(f"Each period against {ends[0]}", ["period", "rising", "falling"], body)
