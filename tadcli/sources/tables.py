"""Rows of cells become items: find the header, and pass over titles and empty rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from tadcli.progress import log
from tadcli.sources.layout import Layout
from tadcli.sources.names import header_score
from tadcli.sources.post import Items

HEADER_WITHIN = 30
_BATCH = 2048
_VALUE = re.compile(
    r"[\d\s.,:/+'ETZ-]+|.*\d\d:\d\d.*|.*[@/!?].*|(?:\S+\s+){4,}\S*|.{40,}", re.DOTALL
)


def table(name: str, rows: Iterable[Any], layout: Layout) -> Iterator[Items]:
    """`rows` are line numbers with cells or a ValueError. Without a header, names are positions."""
    filled = (row for row in rows if type(row[1]) is not list or _filled(row[1]))
    head = list(islice(filled, 2 * HEADER_WITHIN))
    start, header = _start([cells if type(cells) is list else [] for _, cells in head], layout)
    if start:
        log.info(f"{name}: the table starts at line {head[start][0]}; what is above is left out.")
    first = head[start][1] if head and type(head[start][1]) is list else []
    names = _names(first if header else [""] * len(first))
    width, needed = len(names), len(names)
    while header and needed and not _filled([first[needed - 1]]):
        needed -= 1  # a separator at the end of the header alone
    items: Items = []
    try:
        for line, cells in chain(head[start + header :], filled):
            if type(cells) is not list:
                items.append((line, cells))
            elif len(cells) != width and (len(cells) < needed or _filled(cells[width:])):
                items.append((line, ValueError(f"the row has {len(cells)} cells, not {needed}")))
            elif not (header and cells[-1] == first[-1] and _names(cells) == names):  # joined files
                items.append((line, dict(zip(names, cells, strict=False))))
            if len(items) == _BATCH:
                full, items = items, []
                yield full
    except Exception:  # the rows before a fault are still good
        yield items
        raise
    yield items


def _filled(cells: Sequence[object]) -> bool:
    return any(cell != "" and not str(cell).isspace() for cell in cells)


def _start(rows: list[list[Any]], layout: Layout) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    if not rows:
        return 0, False
    sizes = [sum(_filled([cell]) for cell in row) for row in rows]
    width = (
        Counter(len(row) for row in reversed(rows) if row).most_common(1)[0][0] if any(rows) else 0
    )
    scores = [
        header_score(row, layout.named()) if 2 * sum(map(_is_value, row)) < size else 0
        for row, size in zip(rows[:HEADER_WITHIN], sizes, strict=False)
    ]
    if max(scores) and layout.header is not False:
        return max(range(len(scores)), key=lambda i: (scores[i], sizes[i] * bool(scores[i]))), True
    full = (i for i, row in enumerate(rows) if len(row) == width and sizes[i] >= min(2, max(sizes)))
    start = next(full, 0)
    if layout.header is not None:
        return start, layout.header
    first, below = rows[start], rows[start + 1 :]
    recurs = any(a == b != "" for row in below for a, b in zip(first, row, strict=False))
    return start, width > 1 and bool(below) and not recurs and not any(map(_is_value, first))


def _is_value(cell: object) -> bool:
    """Whether a cell is too unlike a name to stand in a header."""
    return not isinstance(cell, str) or bool(_VALUE.fullmatch(cell.strip()))


def _names(header: Sequence[object]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).replace("\ufeff", "").split()) or str(position)
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
