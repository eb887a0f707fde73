"""What a column holds, judged by a sample of its cells."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import regex

from tadcli.records.times import AmbiguousTime, BadTime, parse_time
from tadcli.sources.post import Item

SAMPLE_ROWS = 200

_SEPARATOR = re.compile("[#|;,]")
_LONG_NUMBER = re.compile(r"['x]?(?:\d{15,20}(?:\.0)?|[1-9][.,]\d+[eE]\+1\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_ADDRESS = re.compile(r"https?://\S+|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:/\S*)?", re.ASCII)
_CLOCK = re.compile(r"\d\d?:\d\d(?::[\d.]+)?(?: ?[APap][Mm])?(?: ?[A-Z+-][\w:]{0,5})?")
_OFFSET = re.compile(r"[+-]\d\d:?\d\d|UTC|Z")
_ZERO_OR_ONE = re.compile(r"[01](?:\.0)?")
_LETTERS = regex.compile(r"\p{L}")
_UNSPACED_WORDS = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")


def value_at(item: Any, path: str) -> Any:
    """The value of a column, or at a path like `meta.labels.0`."""
    if path in item:
        return item[path]
    for step in path.split("."):
        if type(item) is list and step.isdecimal() and int(step) < len(item):
            item = item[int(step)]
        elif type(item) is dict:
            item = item.get(step)
        else:
            return None
    return item


def unwrap(value: Any) -> Any:
    """The value inside MongoDB's `{"$date": ...}`, `{"$numberLong": ...}` or `{"$oid": ...}`."""
    while type(value) is dict and len(value) == 1 and str(next(iter(value))).startswith("$"):
        value = next(iter(value.values()))
    return value


class Sample:
    """The first rows of a file."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items[:SAMPLE_ROWS]
        self._cells: dict[str, list[str]] = {}

    def cells(self, name: str) -> list[str]:
        """The values that are neither empty nor nested, as strings."""
        if name not in self._cells:
            values = [unwrap(value_at(item, name)) for item in self.items]
            flat = [value for value in values if not isinstance(value, dict | list | None)]
            self._cells[name] = [cell for value in flat if (cell := str(value).strip())]
        return self._cells[name]

    def is_nested(self, name: str) -> bool:
        return any(isinstance(value_at(item, name), dict | list) for item in self.items)

    def holds_lists(self, name: str) -> bool:
        """Lists of names, whether nested or written out in a cell."""
        lists = [value_at(item, name) for item in self.items]
        lists = [value for value in lists if isinstance(value, list) and value]
        if lists:
            return all(isinstance(element, str) for value in lists for element in value)
        return self.mostly(name, lambda cell: cell == "[]" or cell.startswith(("['", '["')))

    def mean_length(self, name: str) -> float:
        return fmean(map(len, self.cells(name)))

    def mostly(self, name: str, fits: Callable[[str], object], share: float = 0.8) -> bool:
        cells = self.cells(name)
        return sum(bool(fits(cell)) for cell in cells) > share * len(cells)

    def holds_long_ids(self, name: str) -> bool:
        return self.mostly(name, _LONG_NUMBER.fullmatch)

    def holds_numbers(self, name: str) -> bool:
        return self.mostly(name, _NUMBER.fullmatch)

    def holds_links(self, name: str) -> bool:
        return self.mostly(name, _ADDRESS.fullmatch)

    def holds_clocks(self, name: str) -> bool:
        return self.mostly(name, _CLOCK.fullmatch)

    def holds_offsets(self, name: str) -> bool:
        return self.mostly(name, _OFFSET.fullmatch)

    def holds_times(self, name: str) -> bool:
        """Numbers count, if they could be seconds or days."""
        return self.mostly(name, is_time)

    def holds_zeros_and_ones(self, name: str) -> bool:
        """A slip in one cell should be reported as that, and not cost the file its labels."""
        return self.mostly(name, _ZERO_OR_ONE.fullmatch, 0.95)

    def holds_prose(self, name: str) -> bool:
        """Sentences that differ from row to row, unlike the long names of classes."""
        cells = self.cells(name)
        return 2 * len(set(cells)) > len(cells) and self.mostly(name, is_prose, 0.4)

    def holds_classes(self, name: str) -> bool:
        cells = self.cells(name)
        names = {name.strip() for cell in cells for name in _SEPARATOR.split(cell)}
        is_few = min(len(set(cells)), len(names)) <= max(10, len(cells) // 4)
        is_fraction = any(_NUMBER.fullmatch(c.lstrip("-")) and float(c) % 1 for c in cells)
        return bool(cells) and is_few and not is_fraction


def is_time(cell: str) -> bool:
    try:
        parse_time(cell)
    except BadTime as error:
        return isinstance(error, AmbiguousTime)
    return True


def is_prose(cell: str) -> bool:
    start = cell[:200]
    if start.startswith(("{", "['", '["', "[{", "<a ")) or is_time(start):
        return False
    words = [word for word in start.split() if _LETTERS.search(word)]
    return len(words) >= 3 or len(_UNSPACED_WORDS.findall(start)) >= 6
