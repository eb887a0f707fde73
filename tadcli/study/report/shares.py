"""The rows of `shares`, laid out and judged."""

from collections.abc import Iterator

from tadcli.analysis.intervals import TAIL
from tadcli.analysis.periods import UNDATED, is_small
from tadcli.analysis.results import Share
from tadcli.study.report.blocks import (
    NO_SCORE,
    Block,
    Cell,
    Entry,
    Finding,
    Lines,
    Point,
    Section,
    Series,
    Table,
    amount,
    counted,
    described,
    in_order,
    level,
    percent,
    sentences,
    spaced,
)
from tadcli.study.report.decay_verdict import OTHER_FALSE_ALARMS
from tadcli.study.report.rows import Results, grouped
from tadcli.text.listing import list_some

MOST_LINES, MOST_COLUMNS = 7, 6
MOST_LINES_IN_A_PANEL = 3  # more would hide each other's intervals


def sections(results: Results) -> Iterator[Section]:
    histories = results.by_history(results[Share])
    blocks: list[Block] = []
    for name, rows in histories.items():
        suffix = f", by {name}" if len(histories) > 1 else ""
        blocks += [*_chart(rows, suffix), _table(rows, suffix)]
    yield Section("Class shares", blocks, "Ranges are 95% intervals.")


def _comparable(rows: list[Share]) -> dict[str, list[Share]]:
    """The rows of each period that is dated and not small, in the order of time."""
    by_period = grouped(rows, lambda row: row.slice)
    names = [name for name in in_order(by_period) if name != UNDATED] or [UNDATED]
    sizes = [by_period[name][0].posts for name in names]
    if None in sizes:
        return {name: by_period[name] for name in names}
    small = is_small(names, [size or 0 for size in sizes])
    return {name: by_period[name] for name, flag in zip(names, small, strict=True) if not flag}


def _classes_in(periods: dict[str, list[Share]]) -> dict[str, list[Share]]:
    return by_class([row for own in periods.values() for row in own])


def by_class(rows: list[Share]) -> dict[str, list[Share]]:
    """The largest class comes first."""
    classes = grouped(rows, lambda row: row.label)
    return dict(sorted(classes.items(), key=lambda item: -sum(row.share for row in item[1])))


def _point(row: Share) -> Point:
    interval = row.interval("share")
    return Point.of(interval) if interval else Point(row.share, hollow=not row.corrected)


def _chart(rows: list[Share], suffix: str) -> Iterator[Lines]:
    periods = _comparable(rows)
    if len(periods) < 2:
        return
    classes = _classes_in(periods)
    series = [
        Series(label, {row.slice: _point(row) for row in own})
        for label, own in list(classes.items())[:MOST_LINES]
    ]
    notes = []
    if len(classes) > MOST_LINES:
        notes.append(f"These are the {MOST_LINES} largest of {len(classes)} classes.")
    if not all(row.corrected for own in classes.values() for row in own):
        notes.append("Hollow points are uncorrected counts of predictions.")
    title = f"Share of each class{suffix}"
    note = sentences(*notes)
    panels = len(series) > MOST_LINES_IN_A_PANEL
    yield Lines("shares", title, list(periods), series, "share of posts", note, panels=panels)


def share_cell(row: Share | None) -> Cell:
    if row is None:
        return NO_SCORE
    if not row.corrected:
        return Cell(percent(row.share), "uncorrected", "muted")
    return level(row.share, row.interval("share"))


def _table(rows: list[Share], suffix: str) -> Table:
    periods = _comparable(rows) or grouped(rows, lambda row: row.slice)
    names = spaced(list(periods), MOST_COLUMNS)
    body: list[list[Entry]] = []
    for label, own in _classes_in(periods).items():
        by_period = {row.slice: row for row in own}
        last = by_period.get(names[-1])
        predicted = percent(last.predicted_share) if last and last.corrected else ""
        body.append([label, *(share_cell(by_period.get(name)) for name in names), predicted])
    firsts = [periods[name][0] for name in names]
    if any(row.posts for row in firsts):
        sizes = {"posts": [row.posts or 0 for row in firsts], "labelled": [row.n for row in firsts]}
        for heading, counts in sizes.items():
            cells = [Cell(f"{count:,}", tone="muted") for count in counts]
            body.append([Cell(heading, tone="muted"), *cells, ""])
    notes = []
    if firsts[-1].corrected and firsts[-1].predicted_share is not None:
        notes.append(f"Predicted: what counting the predictions of {names[-1]} would give.")
    if len(names) < len(periods):
        notes.append(f"{len(names)} of the {len(periods)} periods are shown.")
    if passed_over := [name for name in in_order(row.slice for row in rows) if name not in periods]:
        notes.append(f"Passed over, for too few posts or no date: {list_some(passed_over)}.")
    header = ["label", *(f">{name}" for name in names), ">predicted"]
    return Table(f"The figures{suffix}", header, body, sentences(*notes))


def judge_shares(results: Results) -> Iterator[Finding]:
    """Of the model whose shares are corrected in the most periods."""
    histories = results.by_history(results[Share]).values()
    rows = max(histories, key=lambda own: sum(row.corrected for row in own), default=[])
    if not rows:
        return
    periods = list(_comparable(rows).values())
    if not periods:
        yield Finding("There are too few posts to tell the class shares.", _largest(rows))
        return
    if not periods[-1][0].corrected:
        yield Finding(
            f"Without labels, there is no telling the class shares of {periods[-1][0].slice}.",
            "Counting predictions can be far off. Label a sheet from `tadcli suggest`.",
        )
    corrected = [own for own in periods if own[0].corrected]
    if len(corrected) == 1:
        largest = max(corrected[0], key=lambda row: row.share)
        claim = f"“{largest.label}” makes up {largest.share:.0%} of the posts."
        yield Finding(claim, _largest(corrected[0]))
    elif corrected:
        yield _shift(corrected)


def _where(row: Share) -> str:
    size = f"{row.n:,} of {counted(row.posts, 'post')} labelled" if row.posts else ""
    return described(row.slice, row.start, row.end, size)


def _largest(rows: list[Share]) -> str:
    row = max(rows, key=lambda row: row.share)
    interval = row.interval("share")
    if interval is None:
        return f"That is on {_where(row)}."
    return (
        f"On {_where(row)}, the 95% interval of “{row.label}” is {percent(interval.low)} to "
        f"{percent(interval.high)}."
    )


def _moves(first: list[Share], later: list[Share], tail: float) -> list[str]:
    """The classes whose share clearly changed, the largest change first."""
    before = {row.label: row.interval("share") for row in first}
    changes = {}
    for row in later:
        old, new = before.get(row.label), row.interval("share")
        if old and new:
            changes[row.label] = new.minus(old)
    moved = []
    for label, change in sorted(changes.items(), key=lambda item: -abs(item[1].value)):
        wide = change.with_tail(tail / len(changes))  # so that many classes raise no more alarms
        if wide.low > 0 or wide.high < 0:
            moved.append(f"“{label}” by {amount(change)}")
    return moved


def _shift(periods: list[list[Share]]) -> Finding:
    """From the first period to the newest, or else to one between them."""
    first, *between, last = periods
    span = f"From {_where(first[0])} to {_where(last[0])}"
    if moved := _moves(first, last, TAIL):
        evidence = f"{span}, these changed: {list_some(moved, 3)}."
        return Finding("The class shares have shifted.", evidence, "caution")
    for rows in reversed(between):
        if moved := _moves(first, rows, OTHER_FALSE_ALARMS / len(between)):
            evidence = (
                f"From {_where(first[0])} to {_where(rows[0])}, these changed: "
                f"{list_some(moved, 3)}. By {last[0].slice}, no change is clear."
            )
            return Finding(f"The class shares shifted on {rows[0].slice}.", evidence, "caution")
    evidence = f"{span}, no class's share moved by more than chance could explain."
    return Finding("The class shares show no clear shift.", evidence)
