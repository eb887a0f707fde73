"""The period that a post belongs to: its slice, else a stretch of the calendar."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.columns import DAY, NO_TIME, Batch, Codes, Columns, Fields, Scalar
from tadcli.records.record import Record, class_key, slice_order

UNITS = ("day", "week", "month", "quarter", "year")
UNDATED = "undated"
MOST_PERIODS, ENOUGH_POSTS = 12, 100  # when the unit is chosen from the span


class Placed(Fields, kw_only=True):
    slice: Scalar = None
    created_at: Scalar = None


def calendar_name(day: int, every: str) -> str:
    """The name of the period around a day counted from 1970. Names sort in time order."""
    when = date(1970, 1, 1) + timedelta(days=day)
    year, week, _ = when.isocalendar()
    names = {
        "day": when.isoformat(),
        "week": f"{year}-W{week:02}",
        "month": when.isoformat()[:7],
        "quarter": f"{when.year}-Q{(when.month + 2) // 3}",
        "year": str(when.year),
    }
    if every not in names:
        raise TadError(f'"{every}" is not a calendar period. Choose from {", ".join(UNITS)}.')
    return names[every]


def is_calendar(name: str) -> bool:
    return re.fullmatch(r"\d{4}(-.+)?", name) is not None


def period_order(name: str) -> tuple[bool, bool, list[str | int]]:
    """A sort key: slices, then the calendar periods of posts that came with none."""
    return name == UNDATED, is_calendar(name), slice_order(name)


def unit_for(days: Mapping[int, int]) -> str:
    """Given the posts of each day, the shortest unit whose periods are few and well filled."""
    chosen = None
    for unit in UNITS:
        posts: Counter[str] = Counter()
        for day, count in days.items():
            posts[calendar_name(day, unit)] += count
        if chosen and len(posts) < 2:
            break
        if len(posts) <= MOST_PERIODS:
            chosen = unit
            if posts.total() >= ENOUGH_POSTS * len(posts):
                break
    return chosen or UNITS[-1]


def without_stubs(names: list[str], sizes: np.ndarray) -> list[int]:
    """The numbers of the periods that are dated, and full enough to compare with the others."""
    least = max(2, min(np.median(sizes) / 5, 1_000))
    kept = [i for i, name in enumerate(names) if sizes[i] >= least and name != UNDATED]
    if left := [f"{name} ({sizes[i]:,})" for i, name in enumerate(names) if i not in kept]:
        listed = ", ".join(left[:8]) + ", ..." * (len(left) > 8)
        log.info(f"Left out, for too few posts or no date: {listed}.")
    return kept


class Periods:
    """Places posts as they stream by, and names the periods once the whole span is known."""

    def __init__(self, columns: Columns[Any], every: str | None = None) -> None:
        self._columns, self._every = columns, every
        self._slices = Codes(key=class_key)
        self._places: dict[str | int, int] = {}  # a slice's name, or a day
        self._posts: Counter[str | int] = Counter()

    def place(self, batch: Batch[Any]) -> np.ndarray:
        """A number for each post, which `resolve` will map to a period."""
        keys = self._slices([post.slice for post in batch.posts]).astype(np.int64)
        first_day = 2**32  # keeps days apart from the numbers of slices
        if keys.min() < 0:
            unsliced = zip(batch.posts, (keys < 0).tolist(), strict=True)
            times = self._columns.times(batch, [p.created_at if u else None for p, u in unsliced])
            keys = np.where(times == NO_TIME, keys, times // DAY + 2 * first_day)
        distinct, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        names = [*self._slices.names, UNDATED]
        places = [k - 2 * first_day if k > first_day else names[k] for k in distinct.tolist()]
        self._posts.update(dict(zip(places, counts.tolist(), strict=True)))
        return np.array([self._places.setdefault(p, len(self._places)) for p in places])[inverse]

    def resolve(self) -> tuple[list[str], np.ndarray]:
        """The periods in order, and the period of each number that `place` gave."""
        days = {place: posts for place, posts in self._posts.items() if isinstance(place, int)}
        if self._every and not days:
            reason = "already have slices" if self._slices.names else 'have no "created_at"'
            log.warning(f"--every has no effect, because the posts {reason}.")
        if list(self._places) == [UNDATED]:
            return ["all"], np.zeros(1, np.int32)
        unit = self._every or unit_for(days)
        named = [p if isinstance(p, str) else calendar_name(p, unit) for p in self._places]
        order = sorted(set(named), key=period_order)
        number = {name: i for i, name in enumerate(order)}
        return order, np.array([number[name] for name in named], np.int32)


def periods_of(
    records: Iterable[Record], every: str | None = None, day_first: bool | None = None
) -> tuple[list[str], np.ndarray]:
    """The names of the periods in time order, and for each record the index of its own.

    Posts with neither slice nor time are in "all", or in "undated" beside posts that have one.
    """
    columns = Columns(records, Placed, day_first)
    periods = Periods(columns, every)
    places = [periods.place(batch) for batch in columns]
    names, period = periods.resolve()
    return names, period[np.concatenate(places or [np.zeros(0, int)])]
