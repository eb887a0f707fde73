"""Text with commas, semicolons, tabs or bars between its cells."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from tadcli.errors import InputError, TadError
from tadcli.records.lines import MAX_LINE_BYTES, numbered_chunks
from tadcli.sources.columns.names import MAX_COLUMNS, header_score, plain
from tadcli.sources.formats.tables import HEADER_WITHIN, Line, take

ONE_COLUMN = "\0"  # the separator of a file that has none

_SEPARATORS = "\t,;|"
_OFTEN_UNQUOTED = "\t|"  # files with these seldom quote, so a post may well begin with a lone quote
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLE_LINES = 200
_ONE_COLUMN_EVENNESS = 0.6  # a separator must split more of the rows alike than this


def read_delimited(name: str, chunks: Iterable[bytes], separator: str | None) -> Iterator[Line]:
    """`separator` is "" if each line is a post, and None if it is to be found."""
    lines = read_lines(name, chunks)
    head = take(lines, _SAMPLE_LINES, len)
    if head and (declared := _DECLARED.fullmatch(head[0])):  # Excel's hint
        head[0] = "\n"
        if separator is None:
            separator = declared[1]
    if separator == "":
        return _read_as_posts(chain(head, lines))
    separator = separator or _choose_separator(name, head)
    padded = _is_padded(head, separator)
    na_is_missing = _marks_missing_as_na(name, head, separator)
    return split_lines(name, chain(head, lines), separator, padded, na_is_missing)


def read_lines(name: str, chunks: Iterable[bytes]) -> Iterator[str]:
    """Bytes that fit no character become lone surrogates, which later mark their row as damaged."""
    return chain.from_iterable(
        io.StringIO(data.decode(errors="surrogateescape"), newline=None)
        for _, data in numbered_chunks(name, chunks)
    )


def _choose_separator(name: str, head: list[str]) -> str:
    best = max(_SEPARATORS + ONE_COLUMN, key=lambda separator: _rate(name, head, separator))
    filled = [line.strip('"\n') for line in head if not line.isspace()]
    if best == ONE_COLUMN and filled and not (header_score(filled[:1]) or filled[-1].isdecimal()):
        raise TadError(
            f"{name} is not JSON, and no separator splits its lines alike into at most "
            f"{MAX_COLUMNS:,} columns. Pass `separator=` with the character, "
            "or with `none` if each line is one post."
        )
    return best


def _sample_rows(name: str, head: list[str], separator: str) -> list[list[str]]:
    """A damaged row has no cells."""
    lines = split_lines(name, iter(head), separator, _is_padded(head, separator))
    return [cells if type(cells) is list else [] for _, cells, _ in lines if cells]


def _rate(name: str, head: list[str], separator: str) -> tuple[bool, float]:
    """Whether the separator gives a header that we know, and how evenly it splits the rows."""
    rows = _sample_rows(name, head, separator)
    if separator == ONE_COLUMN:
        return bool(rows) and list(map(plain, rows[0])) == ["text"], _ONE_COLUMN_EVENNESS
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return False, 0
    width, count = widths.most_common(1)[0]
    evenness = count / len(rows)
    top = rows[:HEADER_WITHIN]
    if any(header_score(row) > 2 for row in top if len(row) > 1):
        return True, 1 + evenness
    if any(header_score(row) for row in top if len(row) == width):
        return True, evenness
    is_prose = separator in ",;" and width == 2 and _is_padded(head, separator)
    return False, 0 if is_prose else evenness


def _is_padded(head: list[str], separator: str) -> bool:
    """Whether a space follows the separators, as in `1, "a, b", c`."""
    return 2 * sum(line.partition(separator)[2].startswith(" ") for line in head) > len(head)


def _marks_missing_as_na(name: str, head: list[str], separator: str) -> bool:
    """Whether NA without quotes is R's empty cell, and not a class such as "not applicable".

    R's write.csv quotes every name and string. Other writers show it by NA among numbers or dates.
    """
    if head and set(_QUOTED.sub("", head[0])) == {separator, "\n"}:
        return True
    if not any("NA" in line for line in head):
        return False
    for column in zip(*_sample_rows(name, head, separator)[1:], strict=False):
        others = [cell for cell in column if cell != "NA"]
        if len(others) < len(column) and all(cell.lstrip("-")[:1].isdigit() for cell in others):
            return True
    return False


def _read_as_posts(lines: Iterable[str]) -> Iterator[Line]:
    yield 0, ["text"], 0
    for number, line in enumerate(lines, 1):
        yield number, _find_bad_bytes(line) or [line[:-1]], len(line)


def _find_bad_bytes(source: str) -> ValueError | None:
    try:
        source.encode()
    except UnicodeEncodeError:
        return ValueError("some bytes fit no character; if the file is not UTF-8, pass `encoding=`")
    return None


class _TooWide(ValueError):
    pass


class _LineFeed:
    """Gives lines to `csv.reader`, remembers those of the present row, and can take them back."""

    def __init__(self, lines: Iterator[str], separator: str) -> None:
        self.taken: list[str] = []
        self._lines, self._separator = lines, separator
        self._returned: deque[str] = deque()

    def __iter__(self) -> Iterator[str]:
        size = 0
        while line := self._returned.popleft() if self._returned else next(self._lines, ""):
            size = size + len(line) if self.taken else len(line)
            self.taken.append(line)
            if size > MAX_COLUMNS:
                self._check_limits(line, size)
            yield line

    def _check_limits(self, line: str, size: int) -> None:
        if len(self.taken) > 1:
            if size > MAX_LINE_BYTES:
                raise csv.Error
        elif _QUOTED.sub("", line).partition('"')[0].count(self._separator) >= MAX_COLUMNS:
            raise _TooWide(f"the row has more than the limit of {MAX_COLUMNS:,} columns")

    def keep_first_line(self) -> int:
        """Take back the row's other lines, and return their number."""
        others = self.taken[1:]
        self._returned.extendleft(reversed(others))
        del self.taken[1:]
        return len(others)


def split_lines(
    name: str,
    lines: Iterator[str],
    separator: str,
    padded: bool = False,
    na_is_missing: bool = False,
) -> Iterator[Line]:
    """After a quote that is never closed, reading starts again at the next line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

    def start_reader(source: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(source, delimiter=separator, skipinitialspace=padded, strict=True)

    feed = _LineFeed(lines, separator)
    reader = start_reader(feed)
    number, read_again = 1, 0
    while True:
        try:
            cells: Any = next(reader)
            if len(feed.taken) > 1 and _is_row_on_each_line(feed.taken, separator):
                raise csv.Error
            source = "".join(feed.taken)
            if na_is_missing and "NA" in cells:
                marked = next(start_reader(line.replace('"NA"', '"N_A"') for line in feed.taken))
                cells = ["" if mark == "NA" else c for c, mark in zip(cells, marked, strict=True)]
        except StopIteration:
            return
        except (csv.Error, _TooWide) as error:
            read_again += feed.keep_first_line()
            if read_again > 10**6 + 10 * number:
                problem = "too many quotes are never closed. Export it again."
                raise InputError(name, number, problem) from None
            source = feed.taken[0]
            cells = error if isinstance(error, _TooWide) else _split_unquoted(source, separator)
            reader = start_reader(feed)
        if not source.isascii():
            cells = _find_bad_bytes(source) or cells
        yield number, cells, len(source)
        number += len(feed.taken)
        feed.taken.clear()


def _split_unquoted(line: str, separator: str) -> list[str] | ValueError:
    if separator in _OFTEN_UNQUOTED + ONE_COLUMN:
        return line[:-1].split(separator)
    return ValueError('a quote is not closed, or not doubled ("") inside a quoted cell')


def _is_row_on_each_line(lines: list[str], separator: str) -> bool:
    """Whether what parsed as one row with line breaks is really several rows."""
    if separator not in _OFTEN_UNQUOTED:
        return False
    counts = {line.count(separator) for line in lines}
    return len(counts) == 1 and counts != {0}
