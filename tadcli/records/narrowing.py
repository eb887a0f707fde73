"""A faster decoder for fields that repeat a few values, such as a label or a model's name.

msgspec makes no new string for a `Literal`, and a field with only one value need not be looked at.
A new value fails its block, which the general decoder then reads, and this one learns from.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Literal

import msgspec

MOST_VALUES = 100


class NarrowDecoder:
    def __init__(self, shape: type[msgspec.Struct], fields: Iterable[str]) -> None:
        self._shape = shape
        self._values: dict[str, set[Any]] = {field: set() for field in fields}
        self._decoder: msgspec.json.Decoder | None = None
        self.constants: dict[str, Any] = {}  # the fields that have had one value, with it

    def decode(self, data: bytes) -> list[Any] | None:
        """None unless every line fits what has been learned."""
        if self._decoder is None:
            return None
        try:
            return self._decoder.decode_lines(data)
        except ValueError, RecursionError:
            return None

    def learn(self, posts: Sequence[Any]) -> None:
        """A field is given up once it has held many values, a number or a nested value."""
        for field, values in list(self._values.items()):
            column = list(map(attrgetter(field), posts))
            is_plain = set(map(type, column)) <= {str, bool, type(None)}
            if is_plain:
                values.update(column)
            if not is_plain or len(values) > MOST_VALUES:
                del self._values[field]
        if not self._values:
            self._decoder = None
            return
        self.constants = {}
        fields: list[Any] = []
        for field, values in self._values.items():
            (value, *others) = values
            if others or isinstance(value, bool):
                fields.append((field, _any_of(values), None))
            else:
                self.constants[field] = value
                fields.append((field, None, None) if value is None else (field, Literal[value]))
        narrow = msgspec.defstruct("Narrow", fields, bases=(self._shape,), kw_only=True)
        self._decoder = msgspec.json.Decoder(narrow)


def _any_of(values: set[Any]) -> Any:
    kind: Any = Literal[(*(value for value in values if isinstance(value, str)), None)]
    return kind | bool if True in values or False in values else kind
