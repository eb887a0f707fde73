"""Numbers in place of names and labels, so that a column of millions of them is an array."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tadcli.errors import TadError
from tadcli.records.record import Label, LabelMerger, clean_label

MOST_CLASSES = 10_000
NO_LABEL = -1
NO_CLASS = 2**14  # the code of the empty list. Those of lists of several classes follow it


class Codes(dict[Any, int]):
    """Numbers values by their `name`, in the order met. One without a name gets -1."""

    def __init__(
        self,
        name: Callable[[Any], str | None] = clean_label,
        key: Callable[[str], str] = lambda name: name,
    ) -> None:
        self._name, self._key = name, key
        self._numbers: dict[str, int] = {}
        self.names: list[str] = []

    def __missing__(self, value: Any) -> int:
        name = self._name(value)
        number = -1
        if name is not None:
            number = self._numbers.setdefault(self._key(name), len(self.names))
            if number == len(self.names):
                self.names.append(name)
        if type(value) is not bool:  # as keys, True and 1 are one
            self[value] = number
        return number

    def __call__(self, values: Sequence[Any]) -> np.ndarray:
        if isinstance(values[0], str | None) and values.count(values[0]) == len(values):
            return np.full(len(values), self[values[0]], np.int32)
        numbers = np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        if (0 in self or 1 in self) and bool in map(type, values):  # True took the number of 1
            return self([self._name(value) for value in values])
        return numbers


class Indicators(NamedTuple):
    """A sparse matrix of posts by classes: the row and the column of each 1, in order."""

    rows: np.ndarray
    classes: np.ndarray

    def shared_with(self, other: Indicators) -> Indicators:
        own_places = self.rows * NO_CLASS + self.classes
        shared = np.isin(own_places, other.rows * NO_CLASS + other.classes, assume_unique=True)
        return Indicators(self.rows[shared], self.classes[shared])

    def column_sums(self, width: int, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of posts, or their weight, for each of `width` classes."""
        return np.bincount(self.classes, None if weights is None else weights[self.rows], width)


class Classes(Codes):
    """Numbers labels, so that the spellings of one class share a code, as do those of one list.

    A class's code is its place in `names`, and so is that of a list which holds it alone.
    """

    def __init__(self) -> None:
        self._merger = LabelMerger()
        super().__init__(clean_label, self._merger.name)
        self._lists: dict[tuple[int, ...], int] = {(): NO_CLASS}
        self._table = (np.zeros(0, np.int64), np.zeros(0, np.int64))

    def __missing__(self, value: Any) -> int:
        if len(self.names) > MOST_CLASSES:
            raise TadError(
                f"There are more than {MOST_CLASSES:,} different labels. "
                'Check that "label" holds a class, not an id or a text.'
            )
        if not isinstance(value, tuple):
            return super().__missing__(value)
        members = tuple(sorted({self[name] for name in value} - {NO_LABEL}))
        if len(members) == 1:
            self[value] = members[0]
        else:
            self[value] = self._lists.setdefault(members, NO_CLASS + len(self._lists))
        return self[value]

    def code(self, label: Label | Sequence[str] | None) -> int:
        return self[tuple(label) if isinstance(label, list) else label]

    @property
    def several(self) -> bool:
        """Whether some list has held more than one class."""
        return len(self._lists) > 1

    def indicators(self, codes: np.ndarray) -> Indicators:
        """The classes of each code. NO_LABEL has none."""
        if codes.max(initial=0) < NO_CLASS:
            rows = np.flatnonzero(codes != NO_LABEL)
            return Indicators(rows, codes[rows])
        edges, members = self._list_table()
        codes = np.where(codes == NO_LABEL, NO_CLASS, codes)
        lengths = edges[codes + 1] - edges[codes]
        rows = np.repeat(np.arange(len(codes)), lengths)
        first_of_row = np.cumsum(lengths) - lengths
        places = np.arange(len(rows)) + (edges[codes] - first_of_row)[rows]
        return Indicators(rows, members[places])

    def count(self, codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of posts of each class, or their weight."""
        by_code = np.bincount(codes + 1, weights)[1:]
        used = np.flatnonzero(by_code)
        counts = self.indicators(used).column_sums(len(self.names), by_code[used])
        return counts.astype(by_code.dtype)

    def has(self, codes: np.ndarray, label: int) -> np.ndarray:
        """Whether each code holds this class."""
        holders = [code for members, code in self._lists.items() if label in members]
        return np.isin(codes, [label, *holders])

    def _list_table(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes of all codes end to end, after the place where each code's begin."""
        if len(self._table[0]) <= NO_CLASS + len(self._lists):
            lengths = np.append(np.ones(NO_CLASS, np.int64), list(map(len, self._lists)))
            members = np.fromiter(chain(range(NO_CLASS), *self._lists), np.int64)
            self._table = np.append(0, np.cumsum(lengths)), members
        return self._table

    def note_spellings(self) -> None:
        self._merger.report()
