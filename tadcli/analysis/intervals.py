"""Values with 95% intervals, and the intervals of their differences and means.

Independent intervals combine by the method of variance estimates recovery (MOVER; Newcombe 1998,
Zou and Donner 2008). It needs nothing but their bounds, so it also serves rows of separate runs.
"""

from collections.abc import Sequence
from math import hypot
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import numpy as np

TAIL = 0.025  # the chance that the truth lies beyond one end of an interval
Z = NormalDist().inv_cdf(1 - TAIL)


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of_draws(cls, values: np.ndarray) -> Interval:
        """The first value is the sample's own, and the others are those of its resamples."""
        value = float(values[0])
        low, high = np.quantile(values[1:], [TAIL, 1 - TAIL]).tolist()
        return cls(value, min(low, value), max(high, value))

    @classmethod
    def of_share(cls, share: float, posts: int) -> Interval:
        """Wilson's interval."""
        prior = Z**2 / max(posts, 1)
        centre = (share + prior / 2) / (1 + prior)
        margin = (max(share * (1 - share), 0) * prior + prior**2 / 4) ** 0.5 / (1 + prior)
        return cls(share, centre - margin, centre + margin)

    def minus(self, other: Interval) -> Interval:
        """The difference from a value of another sample."""
        value = self.value - other.value
        below = hypot(self.value - self.low, other.high - other.value)
        above = hypot(self.high - self.value, other.value - other.low)
        return Interval(value, value - below, value + above)

    def negated(self) -> Interval:
        return Interval(-self.value, -self.high, -self.low)

    def with_tail(self, tail: float) -> Interval:
        """Widened until the truth lies beyond either end with only this chance."""
        factor = NormalDist().inv_cdf(1 - tail) / Z
        below = factor * (self.value - self.low)
        above = factor * (self.high - self.value)
        return Interval(self.value, self.value - below, self.value + above)

    def clipped(self, least: float, most: float) -> Interval:
        return Interval(self.value, max(self.low, least), min(self.high, most))

    def fields(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def mean_of(intervals: Sequence[Interval], *, independent: bool = True) -> Interval:
    """The mean of several samples' values. Only independent errors cancel out."""
    value = fmean(interval.value for interval in intervals)
    below = [interval.value - interval.low for interval in intervals]
    above = [interval.high - interval.value for interval in intervals]
    if not independent:
        return Interval(value, value - fmean(below), value + fmean(above))
    count = len(intervals)
    return Interval(value, value - hypot(*below) / count, value + hypot(*above) / count)


def fields_of(**intervals: Interval | None) -> dict[str, Any]:
    """The three fields of each interval that is given."""
    fields: dict[str, Any] = {}
    for name, interval in intervals.items():
        if interval is not None:
            fields |= interval.fields(name)
    return fields
