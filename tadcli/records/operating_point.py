"""The precision or recall that a model's decision rule aims at, as its predictions name it."""

import re
from functools import lru_cache
from typing import NamedTuple

_WRITTEN = re.compile(r"(precision|recall):(.+)>=(0\.\d+|1\.0)")


class Target(NamedTuple):
    metric: str  # "precision" or "recall"
    label: str
    level: float

    def __str__(self) -> str:
        return f"{self.metric}:{self.label}>={self.level}"

    def describe(self) -> str:
        return f'"{self.label}" at {100 * self.level:g}% {self.metric}'


@lru_cache(maxsize=64)
def parse_target(field: str) -> Target | None:
    """None if a record's `operating_point` is a user's own field."""
    match = _WRITTEN.fullmatch(field)
    return Target(match[1], match[2], float(match[3])) if match else None
