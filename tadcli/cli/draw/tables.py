"""Tables that give up their ornaments, not their figures, on a narrow terminal."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from tadcli.cli.terminal import printable
from tadcli.records.record import Record
from tadcli.study.report.blocks import Cell, Entry, Spark, Strip, Table

TONES = {
    "good": "green",
    "bad": "red",
    "caution": "yellow",
    "muted": "dim",
    "strong": "bold",
    "": "",
}
_BARS = "▁▂▃▄▅▆▇█"
_STRIP_WIDTH = 16
_LONGEST_UNBROKEN = 28  # a column with longer entries is prose, and may wrap
_LONGEST_WORD = 40  # a longer one, such as a link, may be broken


def plain(text: str, style: str = "") -> Text:
    """Text in which neither markup nor escape codes take effect."""
    return Text(printable(text), style)


def cell_text(cell: Cell, gap: str = " ") -> Text:
    text = Text.assemble(plain(cell.text, TONES[cell.tone]))
    if not cell.aside:
        return text
    return Text.assemble(text, gap, plain(cell.aside, "dim"))


def strip_text(strip: Strip, width: int = _STRIP_WIDTH, colour: str = "cyan") -> Text:
    marks = [" "] * width
    if strip.span:
        low, high = sorted(round(end * (width - 1)) for end in strip.span)
        marks[low : high + 1] = "─" * (high + 1 - low)
    marks[round(strip.point * (width - 1))] = "○" if strip.hollow else "●"
    return Text("".join(marks), colour)


def _entry(entry: Entry, gap: str) -> Text:
    match entry:
        case Cell():
            return cell_text(entry, gap)
        case Strip():
            return strip_text(entry)
        case Spark():
            bars = [_BARS[round(7 * max(height, 0))] for height in entry.heights]
            return Text("".join(bars), "cyan")
        case _:
            return plain(entry)


class _Column(NamedTuple):
    heading: Text
    right: bool
    texts: list[Text]
    width: int  # without wrapping
    least_width: int  # without breaking a word


def _columns(block: Table, console: Console, gap: str, strips: bool) -> list[_Column]:
    columns = []
    for place, heading, right in block.columns:
        entries = [row[place] for row in block.body]
        if strips or not any(isinstance(entry, Strip) for entry in entries):
            texts = [_entry(entry, gap) for entry in entries]
            sizes = [console.measure(text) for text in [plain(heading), *texts]]
            width = max(size.maximum for size in sizes)
            longest_word = min(max(size.minimum for size in sizes), _LONGEST_WORD)
            least_width = max(min(width, _LONGEST_UNBROKEN), longest_word)
            columns.append(_Column(plain(heading), right, texts, width, least_width))
    return columns


def table(block: Table, console: Console) -> Group:
    """If it is too wide, the strips go, then small print moves down a line, and then it splits."""
    for gap, strips in product((" ", "\n"), (True, False)):
        columns = _columns(block, console, gap, strips)
        if _fits(columns, console):
            break
    drawn: list[RenderableType] = []
    for part in _split(columns, console):
        if drawn:
            drawn.append("")
        drawn.append(_grid(part, console, header=any(block.header)))
    return Group(*drawn)


def _fits(columns: list[_Column], console: Console) -> bool:
    needed = sum(column.least_width + 2 for column in columns) - 2
    return needed <= console.width


def _split(columns: list[_Column], console: Console) -> list[list[_Column]]:
    """Parts that fit, each of which starts with the first column."""
    parts = [columns[:2]]
    for column in columns[2:]:
        if _fits([*parts[-1], column], console):
            parts[-1].append(column)
        else:
            parts.append([columns[0], column])
    return parts


def _grid(columns: list[_Column], console: Console, *, header: bool) -> Grid:
    fits = _fits(columns, console)
    grid = Grid(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        show_header=header,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    for column in columns:
        grid.add_column(
            column.heading,
            justify="right" if column.right else "left",
            no_wrap=fits and column.width == column.least_width,
            overflow="fold",
        )
    for row in zip(*(column.texts for column in columns), strict=True):
        grid.add_row(*row)
    return grid


def draw_table(console: Console, header: Sequence[str], body: Sequence[Sequence[Entry]]) -> None:
    """A heading that starts with ">" is aligned right. Empty columns and headers are not drawn."""
    console.print(table(Table("", header, body), console))


def draw_records(console: Console, records: Sequence[Record]) -> None:
    """A column for every field that any record has."""
    fields = list(dict.fromkeys(field for record in records for field in record))
    body = []
    for record in records:
        values = [record.get(field) for field in fields]
        body.append([" " if value is None else str(value) for value in values])
    draw_table(console, fields, body)
