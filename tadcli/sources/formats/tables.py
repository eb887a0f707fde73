"""Rows of cells become items: find the header, and pass over titles and empty rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import Any

from tadcli.progress import log
from tadcli.sources.columns.names import header_score
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items

HEADER_WITHIN = 30
_BATCH = 2048
_VALUE = re.compile(r".{40,}|[\d\s.,:/+'ETZ-]+|.*\d\d:\d\d.*|.*[@/!?].*|(?:\S+\s+){4,}\S*", re.S)


def table(name: str, rows: Iterable[Any], layout: Layout) -> Iterator[Items]:
    """`rows` are line numbers with cells or a ValueError. Without a header, names are positions."""
    filled = (row for row in rows if type(row[1]) is not list or _filled(row[1]))
    head = list(islice(filled, 2 * HEADER_WITHIN))
    start, header = _start([cells if type(cells) is list else [] for _, cells in head], layout)
    if not header and any(type(cells) is not list for _, cells in head[:start]):
        start = 0  # a damaged first row is no title
    if start:
        log.info(f"{name}: the table starts at line {head[start][0]}; what is above is left out.")
    good = [cells for _, cells in head[start:] if type(cells) is list] or [[]]
    first = good[0] if header else [""] * mode(map(len, good))
    names = _names(first)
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
    """A plain loop, as it runs on every row and a generator is slow to start."""
    for cell in cells:  # noqa: SIM110
        if cell != "" and not str(cell).isspace():
            return True
    return False


def _start(rows: list[list[Any]], layout: Layout) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    if not rows:
        return 0, False
    sizes = [sum(_filled([cell]) for cell in row) for row in rows]
    scores = [_score(rows, index, layout) for index in range(min(len(rows), HEADER_WITHIN))]
    start = next((i for i, size in enumerate(sizes) if size >= min(2, max(sizes))), 0)
    if _all_names(rows, start):  # then a lone "Tweets" further up is a title
        scores[:start] = [0] * len(scores[:start])
    if max(scores) and layout.header is not False:
        return max(range(len(scores)), key=lambda i: (scores[i], sizes[i])), True
    if layout.header is not None:
        return start, layout.header
    return start, len(rows[start]) > 1 and start + 1 < len(rows) and _all_names(rows, start)


def _score(rows: list[list[Any]], index: int, layout: Layout) -> int:
    """A lone known name, such as "claim" or "comment", may as well be a value."""
    score = header_score(rows[index], layout.named())
    if score == 2 and any(_heads_sentences(rows, index, at) for at in range(len(rows[index]))):
        return score  # whatever stands beside it, such as a survey's question
    return score if score > 2 or (score and _all_names(rows, index)) else 0


def _heads_sentences(rows: list[list[Any]], index: int, at: int) -> bool:
    if header_score([rows[index][at]]) < 2:
        return False
    below = [str(row[at]).strip() for row in rows[index + 1 :] if at < len(row)]
    return 2 * sum(cell.count(" ") > 1 or len(cell) > 25 for cell in below) > len(below)


def _all_names(rows: list[list[Any]], index: int) -> bool:
    row = rows[index]
    others = (other for other in rows if other != row)
    recurs = any(a == b != "" for other in others for a, b in zip(row, other, strict=False))
    return not recurs and not any(map(_is_value, row))


def _is_value(cell: object) -> bool:
    """Whether a cell is too unlike a name to stand in a header."""
    return not isinstance(cell, str) or bool(_VALUE.fullmatch(cell.strip()))


def _names(header: Sequence[object]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).replace("\ufeff", "").split()) or str(position)
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
