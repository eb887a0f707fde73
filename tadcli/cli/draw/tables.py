"""Tables that give up their ornaments, not their figures, on a narrow terminal."""

from itertools import product

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from tadcli.cli.terminal import printable
from tadcli.study.report.blocks import Cell, Entry, Spark, Strip, Table

TONES = {
    "good": "green",
    "bad": "red",
    "caution": "yellow",
    "muted": "dim",
    "strong": "bold",
    "": "",
}
_STRIP_WIDTH = 16
_LONGEST_UNBROKEN = 28  # a column with longer entries is prose, and may wrap


def plain(text: str, style: str = "") -> Text:
    """Text in which neither markup nor escape codes take effect."""
    return Text(printable(text), style)


def cell_text(cell: Cell, gap: str = " ") -> Text:
    text = Text.assemble(plain(cell.text, TONES[cell.tone]))
    return Text.assemble(text, gap, plain(cell.aside, "dim")) if cell.aside else text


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
            return Text("".join("▁▂▃▄▅▆▇█"[round(7 * max(h, 0))] for h in entry.heights), "cyan")
        case _:
            return plain(entry)


def table(block: Table, console: Console) -> Grid:
    for gap, strips in product((" ", "\n"), (True, False)):
        columns = [
            (plain(heading), right, [_entry(row[i], gap) for row in block.body])
            for i, heading, right in block.columns
            if strips or not any(isinstance(row[i], Strip) for row in block.body)
        ]
        widths = [max(console.measure(t).maximum for t in [h, *texts]) for h, _, texts in columns]
        if fits := sum(min(width, _LONGEST_UNBROKEN) + 2 for width in widths) - 2 <= console.width:
            break
    grid = Grid(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    for (heading, right, _), width in zip(columns, widths, strict=True):
        whole = fits and width <= _LONGEST_UNBROKEN
        grid.add_column(
            heading, justify="right" if right else "left", no_wrap=whole, overflow="fold"
        )
    for row in zip(*(texts for _, _, texts in columns), strict=True):
        grid.add_row(*row)
    return grid
