"""The period that a post belongs to: its slice, else a stretch of the calendar."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from tadcli.errors import InputError, TadError
from tadcli.progress import log
from tadcli.records.codes import Codes
from tadcli.records.columns import DAY, NO_TIME, Batch, Columns, Fields, Scalar
from tadcli.records.record import Record, class_key, slice_order
from tadcli.text.listing import list_some

UNITS = ("day", "week", "month", "quarter", "year")
HISTORY, UNDATED = "t0", "undated"
WHOLE_SPAN = "span"
MOST_PERIODS = 12  # when the unit is chosen from the span
FEWEST_POSTS, ENOUGH_POSTS = 30, 100
_FIRST_DAY = 2**33  # keeps the numbers of days, before 1970 too, apart from those of slices


class Placed(Fields, kw_only=True):
    slice: Scalar = None
    created_at: Scalar = None


class Period(NamedTuple):
    name: str
    start: str | None = None  # the days of its first and last post
    end: str | None = None


def _to_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)


def calendar_name(day: int, every: str) -> str:
    """The name of the period around a day counted from 1970. Names sort in time order."""
    when = _to_date(day)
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


def count_by_period(days: Mapping[int, int], unit: str) -> Counter[str]:
    posts: Counter[str] = Counter()
    for day, count in days.items():
        posts[calendar_name(day, unit)] += count
    return posts


def unit_for(days: Mapping[int, int]) -> str:
    """Given the posts of each day, the shortest unit whose periods are few and well filled."""
    chosen = None
    for unit in UNITS:
        posts = count_by_period(days, unit)
        if chosen and len(posts) < 2:
            break
        if len(posts) <= MOST_PERIODS:
            chosen = unit
            if posts.total() >= ENOUGH_POSTS * len(posts):
                break
    return chosen or UNITS[-1]


def is_small(names: Sequence[str], sizes: Sequence[int] | np.ndarray) -> list[bool]:
    """For each period, whether it has too few posts to be compared with the others.

    That is under 30 posts, or under 100 and a fifth of the median, as in a month that has just
    begun. Only a tenth of the history is scored, so 30 posts are enough for it.
    """
    least = np.clip(np.median(sizes) / 5, FEWEST_POSTS, ENOUGH_POSTS)
    return [
        bool(size < (FEWEST_POSTS if name == HISTORY else least))
        for name, size in zip(names, sizes, strict=True)
    ]


def comparable_periods(names: Sequence[str], sizes: np.ndarray) -> list[int]:
    """The numbers of the periods that are neither small nor undated. A notice names the others."""
    kept, passed_over = [], []
    for number, small in enumerate(is_small(names, sizes)):
        if small or names[number] == UNDATED:
            passed_over.append(f"{names[number]} ({sizes[number]:,})")
        else:
            kept.append(number)
    if passed_over:
        log.info(f"Passed over, for too few posts or no date: {list_some(passed_over)}.")
    return kept


class Periods:
    """Places posts as they stream by, and names the periods once the whole span is known."""

    def __init__(self, columns: Columns[Any], every: str | None = None) -> None:
        self._columns = columns
        self._every = every
        self._slices = Codes(key=class_key)
        self._places: dict[str | int, int] = {}  # a slice's name, or a day
        self._posts: Counter[str | int] = Counter()
        self._days: dict[str | int, tuple[int, int]] = {}  # the first and the last of each place
        self._slices_are_dated = True

    def place(self, batch: Batch[Any]) -> np.ndarray:
        """A number for each post, which `resolve` will map to a period."""
        keys = self._slices(batch.column("slice")).astype(np.int64)
        times = self._times(batch, keys >= 0)
        dated = times != NO_TIME
        days = times // DAY
        keys = np.where(dated & (keys < 0), days + _FIRST_DAY, keys)
        distinct, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        numbers = []
        for key, count in zip(distinct.tolist(), counts.tolist(), strict=True):
            place = self._place_of(key)
            self._posts[place] += count
            numbers.append(self._places.setdefault(place, len(self._places)))
            if isinstance(place, int):
                self._days[place] = place, place
            else:
                self._note_days(place, days[dated & (keys == key)])
        return np.array(numbers)[inverse]

    def _times(self, batch: Batch[Any], sliced: np.ndarray) -> np.ndarray:
        """A post with a slice needs no time, so a bad one there costs only the slices' dates."""
        values = batch.column("created_at")
        if self._slices_are_dated:
            try:
                return self._columns.times(batch, values)
            except InputError:
                self._slices_are_dated = False
        for index in np.flatnonzero(sliced).tolist():
            values[index] = None
        return self._columns.times(batch, values)

    def _place_of(self, key: int) -> str | int:
        if key < 0:
            return UNDATED
        if key < len(self._slices.names):
            return self._slices.names[key]
        return key - _FIRST_DAY

    def _note_days(self, place: str, days: np.ndarray) -> None:
        if len(days):
            days = np.append(days, self._days.get(place, days[:1]))
            self._days[place] = int(days.min()), int(days.max())

    def by_day(self, counts: Mapping[int, int]) -> dict[int, int]:
        """Counts for the numbers that `place` gave, as counts for days. Slices are left out."""
        places = self._places.items()
        return {day: counts[i] for day, i in places if isinstance(day, int) and counts.get(i)}

    def resolve(self, unit: str | None = None) -> tuple[list[Period], np.ndarray]:
        """The periods in order, and the period of each number that `place` gave.

        `unit` serves if the user chose none. With WHOLE_SPAN, all days make one period.
        """
        days = {place: posts for place, posts in self._posts.items() if isinstance(place, int)}
        if self._every and not days:
            reason = "already have slices" if self._slices.names else 'have no "created_at"'
            log.warning(f"`every=` has no effect, because the posts {reason}.")
        if list(self._places) == [UNDATED]:
            return [Period("all")], np.zeros(1, np.int32)
        unit = self._every or unit or unit_for(days)
        names = []
        period_days: dict[str, list[int]] = {}
        for place in self._places:
            if isinstance(place, str):
                name = place
            elif unit == WHOLE_SPAN:
                name = f"{_to_date(min(days))}/{_to_date(max(days))}"
            else:
                name = calendar_name(place, unit)
            names.append(name)
            period_days.setdefault(name, [])
            if isinstance(place, int) or self._slices_are_dated:
                period_days[name] += self._days.get(place, ())
        order = sorted(period_days, key=period_order)
        number = {name: i for i, name in enumerate(order)}
        periods = [period_of_days(name, period_days[name]) for name in order]
        return periods, np.array([number[name] for name in names], np.int32)


def period_of_days(name: str, days: Sequence[int]) -> Period:
    if not days:
        return Period(name)
    return Period(name, _to_date(min(days)).isoformat(), _to_date(max(days)).isoformat())


def periods_of(
    records: Iterable[Record], every: str | None = None, day_first: bool | None = None
) -> tuple[list[Period], np.ndarray]:
    """The periods in time order, and for each record the index of its own.

    Posts with neither slice nor time are in "all", or in "undated" beside posts that have one.
    """
    columns = Columns(records, Placed, day_first)
    periods = Periods(columns, every)
    places = [np.zeros(0, int)]
    for batch in columns:
        places.append(periods.place(batch))
    found, period_of_place = periods.resolve()
    return found, period_of_place[np.concatenate(places)]
