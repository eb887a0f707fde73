"""Text with commas, semicolons, tabs or bars between its cells."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from tadcli.errors import InputError, TadError
from tadcli.records.jsonl import split_blocks
from tadcli.records.lines import MAX_LINE_BYTES
from tadcli.sources.columns.names import header_score, plain

_SEPARATORS = "\t,;|"
_OFTEN_UNQUOTED = "\t|"  # files with these seldom quote, so a post may well begin with a lone quote
_NONE = "\0"  # stands in where there is one column
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_SAMPLE_LINES = 200


def delimited(name: str, chunks: Iterable[bytes], separator: str | None) -> Iterator[Any]:
    """Each row's first line number, with its cells or with what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines = chain.from_iterable(
        io.StringIO(block.data.decode(errors="surrogateescape"), newline=None)
        for block in split_blocks(name, chunks)
    )
    head = list(islice(lines, _SAMPLE_LINES))
    if head and (declared := _DECLARED.fullmatch(head[0])):  # Excel's hint
        separator, head[0] = declared[1] if separator is None else separator, "\n"
    if separator == "":
        return _plain(chain(head, lines))
    best = max(separator or _SEPARATORS + _NONE, key=lambda each: _fit(name, head, each))
    filled = [line.strip('"\n') for line in head if not line.isspace()]
    if best == _NONE and filled and not (header_score(filled[:1]) or filled[-1].isdecimal()):
        raise TadError(
            f"{name} is not JSON, and no separator splits its lines alike. "
            "Pass --separator with the character, or with `none` if each line is one post."
        )
    return _rows(name, chain(head, lines), best, _padded(head, best))


def _fit(name: str, head: list[str], separator: str) -> tuple[bool, float]:
    """Whether the separator gives a header that we know, and how evenly it splits the rows."""
    rows = _rows(name, iter(head), separator, _padded(head, separator))
    cells = [row if type(row) is list else [] for _, row in rows if row]
    widths = Counter(len(row) for row in cells if len(row) > 1)
    if separator == _NONE:  # wins unless another separator has a header or splits most rows alike
        return any(list(map(plain, row)) == ["text"] for row in cells[:1]), 0.6
    if not widths:
        return False, 0
    width, count = widths.most_common(1)[0]
    known = any(header_score(row) for row in cells[:30] if len(row) == width)
    titled = any(header_score(row) > 2 for row in cells[:30] if len(row) > 1)
    prose = separator in ",;" and width == 2 and _padded(head, separator) and not known
    return known or titled, 0 if prose else count / len(cells) + titled


def _padded(head: list[str], separator: str) -> bool:
    """Whether a space follows the separators, as in `1, "a, b", c`."""
    return 2 * sum(line.partition(separator)[2].startswith(" ") for line in head) > len(head)


def _plain(lines: Iterable[str]) -> Iterator[Any]:
    yield 0, ["text"]
    yield from ((number, _checked([line[:-1]], line)) for number, line in enumerate(lines, 1))


def _checked(cells: Any, source: str) -> Any:
    try:
        source.encode()
    except UnicodeEncodeError:
        return ValueError("some bytes fit no character; if the file is not UTF-8, pass --encoding")
    return cells


def _rows(name: str, lines: Iterator[str], separator: str, padded: bool) -> Iterator[Any]:
    """After a quote that is never closed, reading starts again at the next line."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number, reread, reader = 1, 0, None
    while True:
        reader = reader or csv.reader(
            feed(), delimiter=separator, skipinitialspace=padded, strict=True
        )
        try:
            cells: Any = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or (len(taken) > 1 and _swallowed(taken, separator)):
            again.extendleft(reversed(taken[1:]))
            reread += len(taken) - 1
            if reread > 10**6 + 10 * number:
                raise InputError(name, number, "too many quotes are never closed. Export it again.")
            del taken[1:]
            reader, cells = None, taken[0][:-1].split(separator)
            if separator not in _OFTEN_UNQUOTED + _NONE:
                cells = ValueError(
                    'a quote is not closed, or not doubled ("") inside a quoted cell'
                )
        yield number, _checked(cells, "".join(taken))
        number += len(taken)
        taken.clear()


def _swallowed(lines: list[str], separator: str) -> bool:
    """Whether what parsed as one row with line breaks is really a row on each line."""
    counts = {line.count(separator) for line in lines}
    return separator in _OFTEN_UNQUOTED and len(counts) == 1 and counts != {0}
