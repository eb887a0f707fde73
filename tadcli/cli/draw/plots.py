"""Charts made of characters. Each can be read without colour too."""

from itertools import cycle, pairwise

from rich.console import Group
from rich.table import Table as Grid
from rich.text import Text

from tadcli.cli.draw.tables import plain, strip_text
from tadcli.study.report.blocks import Heat, Lines, Shifts, Strip, percent, shortened, spaced, ticks

_COLOURS = ("cyan", "yellow", "green", "magenta", "bright_blue", "red", "default")
_MARKERS = "●■◆▲▼★✚"
_HEIGHT, _MOST_WIDTH, _MARGIN = 13, 64, 8
_BRAILLE_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # 4 down, 2 across
_LONGEST_LABEL = 11
_Dot = tuple[int, float]


def tint(colour: tuple[int, int, int], strength: float) -> str:
    """Black on a light shade, which reads on dark and light terminals alike."""
    red, green, blue = (round(240 + (part - 240) * strength) for part in colour)
    return f"black on rgb({red},{green},{blue})"


class _Canvas:
    """Characters at (column, row). Lines are drawn in Braille dots, two across and four down."""

    def __init__(self) -> None:
        self._dots: dict[tuple[int, int], tuple[int, str]] = {}
        self._marks: dict[tuple[int, int], tuple[str, str]] = {}

    def line(self, start: _Dot, end: _Dot, colour: str, every: int) -> None:
        (x0, y0), (x1, y1) = start, end
        steps = int(max(x1 - x0, abs(y1 - y0), 1))
        for step in range(0, steps, every):
            x = int(x0 + (x1 - x0) * step / steps)
            y = int(y0 + (y1 - y0) * step / steps)
            bits, _ = self._dots.get((x // 2, y // 4), (0, ""))
            self._dots[x // 2, y // 4] = bits | _BRAILLE_DOTS[y % 4][x % 2], colour

    def mark(self, dot: _Dot, marker: str, colour: str, room: float) -> None:
        """Beside another's mark and not over it, if there is room."""
        wanted, row = dot[0] // 2, int(dot[1]) // 4
        column = wanted
        while (column, row) in self._marks and column < wanted + room:
            column += 1
        self._marks[column, row] = marker, colour

    def at(self, column: int, row: int) -> tuple[str, str]:
        if (column, row) in self._marks:
            return self._marks[column, row]
        if (column, row) in self._dots:
            bits, colour = self._dots[column, row]
            return chr(0x2800 + bits), colour
        return " ", ""


def lines(chart: Lines, width: int) -> Group:
    width = max(16, min(width - _MARGIN, _MOST_WIDTH))
    values = [point.value for line in chart.series for point in line.points.values()]
    room = max(0, 0.04 - (max(values) - min(values))) / 2  # a narrower scale would blow noise up
    low = max(0, min(values) - room)
    high = min(1.001, max(values) + room)
    step = width / len(chart.xs)
    columns = {name: int((i + 0.5) * step) for i, name in enumerate(chart.xs)}

    canvas = _Canvas()
    legend = []
    looks = zip(cycle(_MARKERS), cycle(_COLOURS))
    for line in chart.series:
        marker, colour = ("×", "dim") if line.reference else next(looks)
        legend.append(Text.assemble((marker, colour), "\xa0", plain(line.name), "   "))
        dots = []
        for name, point in line.points.items():
            dot = 2 * columns[name], 2 + 4 * (_HEIGHT - 1) * (high - point.value) / (high - low)
            canvas.mark(dot, "○" if point.hollow else marker, colour, step / 2)
            dots.append(dot)
        if chart.joined:
            for start, end in pairwise(sorted(dots)):
                canvas.line(start, end, colour, every=3 if line.reference else 1)

    rows = []
    for row in range(_HEIGHT):
        tick = f"{'│':>8}"
        if row in spaced(range(_HEIGHT), 4):
            tick = f"{percent(high - (high - low) * row / (_HEIGHT - 1)):>6} ┤"
        rows.append(Text.assemble((tick, "dim"), *(canvas.at(x, row) for x in range(width))))
    axis = Text(f"{'└':>8}{'─' * width}", "dim")
    return Group(*rows, axis, _x_labels(columns, width), _legend(legend, width))


def _x_labels(columns: dict[str, int], width: int) -> Text:
    longest = min(max(map(len, columns)), _LONGEST_LABEL)
    labels = Text()
    for name in ticks(list(columns), max(2, width // (longest + 1))):
        label = plain(shortened(name, max(_LONGEST_LABEL, width // len(columns) - 1)))
        start = _MARGIN + min(columns[name] - label.cell_len // 2, width - label.cell_len)
        labels += Text(" " * max(1, start - labels.cell_len)) + label
    return labels


def _legend(entries: list[Text], width: int) -> Grid:
    grid = Grid.grid()
    across = max(1, (width + _MARGIN) // max(entry.cell_len for entry in entries))
    for start in range(0, len(entries), across):
        grid.add_row(*entries[start : start + across])
    return grid


def heat(chart: Heat, width: int) -> Group:
    longest = max(plain(name).cell_len for name in chart.names)
    side = min(longest, 26) + 4
    # Columns go by numbers if their names would not fit.
    numbered = longest > 10 or side + (longest + 1) * min(len(chart.names), 6) > width
    each = max(len(caption) for _, caption in chart.cells.values()) + 2
    if not numbered:
        each = max(each, longest + 2)
    names = spaced(chart.names, max(2, (width - side) // each))

    def cell(a: str, b: str) -> Text:
        if (a, b) not in chart.cells:
            return Text("· ".rjust(each), "dim")
        shade, caption = chart.cells[a, b]
        return Text.assemble((f"{caption} ".rjust(each), tint((70, 160, 240), shade)))

    grid = Grid(box=None, padding=0, header_style="dim")
    grid.add_column(no_wrap=True, max_width=side)
    for number, name in enumerate(names, 1):
        grid.add_column(plain(f"{number if numbered else name} ".rjust(each)), width=each)
    for number, a in enumerate(names, 1):
        prefix = f"{number:>2} " if numbered else ""
        grid.add_row(Text.assemble((prefix, "dim"), plain(f"{a} ")), *(cell(a, b) for b in names))
    if len(names) == len(chart.names):
        return Group(grid)
    return Group(grid, Text(f"{len(names)} of {len(chart.names)} fit on this terminal.", "dim"))


def shifts(chart: Shifts, width: int) -> Grid:
    axis = 0, max(max(ends) for ends in chart.moves.values())
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(no_wrap=True, max_width=26)
    for word, (before, after) in chart.moves.items():
        strip = Strip.on(axis, after, (before, after))
        grid.add_row(
            plain(word),
            Text(f"{percent(before):>6} →", "dim"),
            Text(f"{percent(after):>6} "),
            strip_text(strip, max(4, min(36, width - 46)), "cyan" if after > before else "yellow"),
        )
    return grid
