"""Rows of cells become items: find the header, and pass over titles and empty rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from statistics import mode
from typing import Any

from tadcli.errors import InputError
from tadcli.progress import log
from tadcli.sources.columns.names import header_score
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items

Line = tuple[int, Any, int]
"""A row's line number, its cells or the ValueError that says why it has none, and its size."""

HEADER_WITHIN = 30
MAX_EMPTY_ROWS = 2**20  # one after another; a spreadsheet holds no more

_BATCH_ROWS = 2048
_BATCH_SIZE = 2 * 2**20  # characters of text, or cells of a workbook
_VALUE = re.compile(r".{40,}|[\d\s.,:/+'ETZ-]+|.*\d\d:\d\d.*|.*[@/!?].*|(?:\S+\s+){4,}\S*", re.S)


def take[T](rows: Iterator[T], count: int, size_of: Callable[[T], int]) -> list[T]:
    """The next `count` rows, or fewer if they are huge, but at least two."""
    taken = []
    size = 0
    for row in rows:
        taken.append(row)
        size += size_of(row)
        if len(taken) == count or (size > _BATCH_SIZE and len(taken) > 1):
            break
    return taken


def read_table(name: str, lines: Iterable[Line], layout: Layout) -> Iterator[Items]:
    """Without a header, the names of the columns are their positions."""
    filled = _skip_empty(name, lines)
    head = take(filled, 2 * HEADER_WITHIN, itemgetter(2))
    sample = [cells if type(cells) is list else [] for _, cells, _ in head]
    start, has_header = _find_start(sample, layout)
    if not has_header and [] in sample[:start]:
        start = 0  # a damaged first row is no title
    if start:
        log.info(f"{name}: the table starts at line {head[start][0]}; what is above is left out.")
    sound = [cells for cells in sample[start:] if cells] or [[]]
    if has_header:
        return _make_items(chain(head[start + 1 :], filled), sound[0])
    return _make_items(chain(head[start:], filled), [""] * mode(map(len, sound)))


def _skip_empty(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    empty = 0
    for line in lines:
        number, cells, _ = line
        if type(cells) is not list or _is_filled(cells):
            empty = 0
            yield line
            continue
        empty += 1
        if empty > MAX_EMPTY_ROWS:
            problem = f"over {MAX_EMPTY_ROWS:,} rows on end are empty. Delete them."
            raise InputError(name, number, problem)


def _make_items(lines: Iterable[Line], header: list[Any]) -> Iterator[Items]:
    names = _name_columns(header)
    has_header = _is_filled(header)
    width = needed = len(names)
    while has_header and not _is_filled([header[needed - 1]]):
        needed -= 1  # a separator at the end of the header alone
    items: Items = []
    batch_size = 0
    try:
        for number, cells, size in lines:
            if type(cells) is not list:
                items.append((number, cells))
            elif len(cells) != width and (len(cells) < needed or _is_filled(cells[width:])):
                items.append((number, ValueError(f"the row has {len(cells)} cells, not {needed}")))
            elif has_header and cells[-1] == header[-1] and _name_columns(cells) == names:
                continue  # joined files repeat their header
            else:
                items.append((number, dict(zip(names, cells, strict=False))))
            batch_size += size
            if len(items) == _BATCH_ROWS or batch_size > _BATCH_SIZE:
                batch, items, batch_size = items, [], 0
                yield batch
    except Exception:  # the rows before a fault are still good
        yield items
        raise
    yield items


def _is_filled(cells: Sequence[object]) -> bool:
    """A plain loop, as it runs on every row and a generator is slow to start."""
    for cell in cells:  # noqa: SIM110
        if cell != "" and not str(cell).isspace():
            return True
    return False


def _find_start(rows: list[list[Any]], layout: Layout) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    if not rows:
        return 0, False
    sizes = [sum(_is_filled([cell]) for cell in row) for row in rows]
    wide_enough = min(2, max(sizes))
    start = next(index for index, size in enumerate(sizes) if size >= wide_enough)
    if layout.header is False:
        return start, False
    has_names = _is_all_names(rows, start)
    first = start if has_names and start < HEADER_WITHIN else 0  # a lone "Tweets" above is a title
    candidates = range(first, min(len(rows), HEADER_WITHIN))
    scores = {index: _score(rows, index, layout) for index in candidates}
    if max(scores.values()):
        return max(scores, key=lambda index: (scores[index], sizes[index])), True
    if layout.header:
        return start, True
    return start, has_names and len(rows[start]) > 1 and start + 1 < len(rows)


def _score(rows: list[list[Any]], index: int, layout: Layout) -> int:
    """A lone known name, such as "claim" or "comment", may as well be a value."""
    score = header_score(rows[index], layout.named())
    if score == 2 and any(_heads_sentences(rows, index, at) for at in range(len(rows[index]))):
        return score  # whatever stands beside it, such as a survey's question
    return score if score > 2 or (score and _is_all_names(rows, index)) else 0


def _heads_sentences(rows: list[list[Any]], index: int, at: int) -> bool:
    if header_score([rows[index][at]]) < 2:
        return False
    below = [str(row[at]).strip() for row in rows[index + 1 :] if at < len(row)]
    return 2 * sum(cell.count(" ") > 1 or len(cell) > 25 for cell in below) > len(below)


def _is_all_names(rows: list[list[Any]], index: int) -> bool:
    row = rows[index]
    for other in rows:
        if other != row and any(a == b != "" for a, b in zip(row, other, strict=False)):
            return False  # a name does not recur in its own column
    return not any(map(_is_value, row))


def _is_value(cell: object) -> bool:
    """Whether a cell is too unlike a name to stand in a header."""
    return not isinstance(cell, str) or bool(_VALUE.fullmatch(cell.strip()))


def _name_columns(header: Sequence[object]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).replace("\ufeff", "").split()) or str(position)
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
