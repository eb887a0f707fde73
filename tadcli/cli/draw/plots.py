"""Charts made of characters. Each can be read without colour too."""

from itertools import cycle, pairwise

from rich.console import Group
from rich.table import Table as Grid
from rich.text import Text

from tadcli.cli.draw.tables import plain, strip_text
from tadcli.study.report.blocks import Heat, Lines, Shifts, Strip, percent, shortened, spaced

_COLOURS = ("cyan", "yellow", "green", "magenta", "bright_blue", "red", "default")
_MARKERS = "●■◆▲▼★✚"
_HEIGHT, _MOST_WIDTH, _MARGIN = 13, 64, 8
_BRAILLE_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # 4 down, 2 across


def tint(colour: tuple[int, int, int], strength: float) -> str:
    """Black on a light shade, which reads on dark and light terminals alike."""
    red, green, blue = (round(240 + (part - 240) * strength) for part in colour)
    return f"black on rgb({red},{green},{blue})"


def lines(chart: Lines, width: int) -> Group:
    width = max(16, min(width - _MARGIN, _MOST_WIDTH))
    values = [point.value for line in chart.series for point in line.points.values()]
    room = max(0, 0.04 - (max(values) - min(values))) / 2
    low, high = max(0, min(values) - room), min(1.001, max(values) + room)
    step = width / len(chart.xs)
    column = {name: int((i + 0.5) * step) for i, name in enumerate(chart.xs)}
    dots: dict[tuple[int, int], tuple[int, str]] = {}
    marks: dict[tuple[int, int], tuple[str, str]] = {}
    legend, looks = [], zip(cycle(_MARKERS), cycle(_COLOURS))
    for line in chart.series:
        marker, colour = ("×", "dim") if line.reference else next(looks)
        legend.append(Text.assemble((marker, colour), "\xa0", plain(line.name), "   "))
        # Places are in dots, two across and four down a character.
        places = sorted(
            (2 * column[name], 2 + 4 * (_HEIGHT - 1) * (high - p.value) / (high - low), p.hollow)
            for name, p in line.points.items()
        )
        for (x0, y0, _), (x1, y1, _) in pairwise(places) if chart.joined else ():
            steps = int(max(x1 - x0, abs(y1 - y0), 1))
            for i in range(0, steps, 3 if line.reference else 1):
                x, y = int(x0 + (x1 - x0) * i / steps), int(y0 + (y1 - y0) * i / steps)
                bits = dots.get((x // 2, y // 4), (0, ""))[0] | _BRAILLE_DOTS[y % 4][x % 2]
                dots[x // 2, y // 4] = bits, colour
        for x, down, hollow in places:
            cell = x // 2, int(down) // 4
            while cell in marks and cell[0] < x // 2 + step / 2:  # beside another's, not over it
                cell = cell[0] + 1, cell[1]
            marks[cell] = "○" if hollow else marker, colour
    cells = {cell: (chr(0x2800 + bits), colour) for cell, (bits, colour) in dots.items()} | marks
    drawn = []
    for y in range(_HEIGHT):
        value = high - (high - low) * y / (_HEIGHT - 1)
        tick = f"{percent(value):>6} ┤" if y in spaced(range(_HEIGHT), 4) else f"{'│':>8}"
        drawn.append(Text.assemble((tick, "dim"), *(cells.get((x, y), " ") for x in range(width))))
    names = Text()
    for name in spaced(chart.xs, max(2, width // (min(max(map(len, chart.xs)), 11) + 1))):
        label = plain(shortened(name, max(11, int(step) - 1)))
        start = min(_MARGIN + column[name] - label.cell_len // 2, _MARGIN + width - label.cell_len)
        names += Text(" " * max(1, start - names.cell_len)) + label
    key = Grid.grid()
    across = max(1, (width + _MARGIN) // max(entry.cell_len for entry in legend))
    for start in range(0, len(legend), across):
        key.add_row(*legend[start : start + across])
    return Group(*drawn, Text(f"{'└':>8}{'─' * width}", "dim"), names, key)


def heat(chart: Heat, width: int) -> Group:
    longest = max(plain(name).cell_len for name in chart.names)
    side = min(longest, 26) + 4
    numbered = longest > 10 or side + (longest + 1) * min(len(chart.names), 6) > width
    each = max(0 if numbered else longest, *(len(text) for _, text in chart.cells.values())) + 2
    names = spaced(chart.names, max(2, (width - side) // each))
    grid = Grid(box=None, padding=0, header_style="dim")
    grid.add_column(no_wrap=True, max_width=side)
    for number, name in enumerate(names, 1):
        grid.add_column(plain(f"{number if numbered else name} ".rjust(each)), width=each)
    for number, a in enumerate(names, 1):
        found = (chart.cells.get((a, b)) for b in names)
        grid.add_row(
            Text.assemble((f"{number:>2} " * numbered, "dim"), plain(f"{a} ")),
            *(
                Text.assemble((f"{cell[1]} ".rjust(each), tint((70, 160, 240), cell[0])))
                if cell
                else Text("· ".rjust(each), "dim")
                for cell in found
            ),
        )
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
