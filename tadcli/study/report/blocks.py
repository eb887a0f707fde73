"""Tables and charts as plain data, so that the page and the terminal show the same things."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tadcli.analysis.intervals import Interval
from tadcli.analysis.periods import period_order

Tone = Literal["", "good", "bad", "caution", "muted", "strong"]
Span = tuple[float, float]


@dataclass(frozen=True)
class Cell:
    text: str = ""
    aside: str = ""  # in small print, such as an interval
    tone: Tone = ""
    more: Sequence[str] = ()  # lines that a page shows on a click


@dataclass(frozen=True)
class Strip:
    """A point and a range on a line that runs from 0 to 1."""

    point: float
    span: Span | None = None
    hollow: bool = False

    @classmethod
    def on(cls, axis: Span, point: float, span: Span | None, hollow: bool = False) -> Strip:
        low, high = axis
        length = high - low or 1

        def place(value: float) -> float:
            return min(1, max(0, (value - low) / length))

        if span is None:
            return cls(place(point), None, hollow)
        return cls(place(point), (place(span[0]), place(span[1])), hollow)


@dataclass(frozen=True)
class Spark:
    """Small bars, each from 0 to 1."""

    heights: Sequence[float]


Entry = Cell | Strip | Spark | str
NO_SCORE = Cell("–", tone="muted")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]  # a leading ">" aligns the column to the right
    body: Sequence[Sequence[Entry]]
    note: str = ""
    wide: bool = False  # takes a page's whole width even with few columns

    @property
    def columns(self) -> list[tuple[int, str, bool]]:
        """The place, heading and right alignment of each column that holds something."""
        return [
            (i, heading.removeprefix(">"), heading.startswith(">"))
            for i, heading in enumerate(self.header)
            if any(row[i] not in ("", Cell()) for row in self.body)
        ]


@dataclass(frozen=True)
class Point:
    value: float
    span: Span | None = None
    hollow: bool = False

    @classmethod
    def of(cls, interval: Interval) -> Point:
        return cls(interval.value, (interval.low, interval.high))


@dataclass(frozen=True)
class Series:
    name: str
    points: dict[str, Point]
    reference: bool = False  # a grey dashed line, such as an upper bound


@dataclass(frozen=True)
class Lines:
    name: str  # of the file, if the chart is saved
    title: str
    xs: Sequence[str]
    series: Sequence[Series]
    y: str = "accuracy"
    note: str = ""
    joined: bool = True  # False if the xs have no order
    panels: bool = False  # an image gives each series its own axes, on one scale


@dataclass(frozen=True)
class Heat:
    name: str
    title: str
    names: Sequence[str]  # of the rows, and of the columns
    cells: dict[tuple[str, str], tuple[float, str]]  # a shade from 0 to 1, and a caption
    note: str = ""


@dataclass(frozen=True)
class Shifts:
    """Shares that moved from one value to another."""

    name: str
    title: str
    ends: tuple[str, str]
    moves: dict[str, Span]
    note: str = ""


@dataclass(frozen=True)
class Gains:
    """Changes in a few scores, with their intervals. Only a paper has this chart."""

    name: str
    title: str
    series: Sequence[Series]  # one for each score, with a point for each thing compared
    x: str
    note: str = ""


@dataclass(frozen=True)
class Account:
    """One model's reasons for one prediction. Strengths are scaled to at most 1."""

    heading: Cell
    weights: Sequence[tuple[str, float]]
    attention: Sequence[tuple[str, float]]
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Case:
    title: str
    accounts: Sequence[Account]


Chart = Lines | Heat | Shifts
Block = Table | Chart | Case


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    note: str = ""


@dataclass(frozen=True)
class Finding:
    """A statement of the verdict."""

    claim: str
    evidence: str
    tone: Tone = ""


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:z.1%}"


def points(change: float) -> str:
    """A difference of shares in percentage points, with its sign."""
    return f"{round(100 * change, 1) + 0.0:+.1f}".replace("-", "−")


def amount(change: Interval) -> str:
    ends = f"{points(change.low)} to {points(change.high)}"
    return f"{points(change.value)} points (95% interval {ends})"


def level(value: float | None, interval: Interval | None) -> Cell:
    if interval is None:
        return Cell(percent(value))
    return Cell(percent(value), f"{100 * interval.low:.1f}–{100 * interval.high:.1f}")


def tone_of(change: Interval | None) -> Tone:
    """A change is good or bad only if its whole interval is."""
    if change and change.low > 0:
        return "good"
    if change and change.high < 0:
        return "bad"
    return ""


def change(gain: Interval | None) -> Cell:
    if gain is None:
        return Cell()
    return Cell(points(gain.value), f"[{points(gain.low)}, {points(gain.high)}]", tone_of(gain))


def dates(start: str | None, end: str | None) -> str:
    if not start or start == end:
        return start or ""
    return f"{start} to {end}"


def described(name: str, start: str | None, end: str | None, size: str = "") -> str:
    """A period as a verdict names it: `t4 (2021-03-01 to 2021-06-30, 950 posts)`."""
    span = "" if name == f"{start}/{end}" else dates(start, end)
    if name == "all" and size:
        return size
    details = ", ".join(detail for detail in (span, size) if detail and detail != name)
    return f"{name} ({details})" if details else name


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def sentences(*parts: str) -> str:
    """Those that are not empty, joined."""
    return " ".join(part for part in parts if part)


def in_order(slices: Iterable[str]) -> list[str]:
    return sorted(set(slices), key=period_order)


def spaced[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spread, with the first and the last among them."""
    if len(items) <= most:
        return list(items)
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def ticks[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, a fixed step apart, with the last among them."""
    step = max(1, math.ceil(len(items) / most))
    return list(items[(len(items) - 1) % step :: step])


def shortened(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
