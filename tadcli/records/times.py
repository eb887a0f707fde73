"""Times as people and programs write them. A time without a zone is UTC; nothing is guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache

from tadcli.errors import InputError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {"sept": 9} | {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, None)
}
# Hours east of UTC. CST, IST and BST each name several zones, so they are refused.
_ZONES = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "cet": 1, "cest": 2, "eet": 2}
_ZONES |= {"eest": 3, "msk": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_NUMBER = re.compile(r"[0-9]{1,20}(?:[.,][0-9]{1,20})?")
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(?:t?(\d{4}|\d{6})z?)?")
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<zone>z|ut|utc|[a-z]{1,3}t|msk)\b(?<!oct)(?<!sept)(?<!sat))?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b(?: utc)?(?: \([a-z ]+\))?)?"
)
_FILLER = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|\b(?:at|of|on)\b"
    r"|(?<=\d)(?:st|nd|rd|th|t)\b|[年月日]"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d\d?[^\w:]{1,3}\d\d?[^\w:]{1,3}\d\d")
_PART = re.compile(r"[0-9]+|[^\W0-9]+|[:+]")


class BadTime(ValueError):
    """The value names no instant. The message quotes it and says why."""


class AmbiguousTime(BadTime):
    """The value names one day if the day comes first, and another if the month does."""


def parse_time(value: object, day_first: bool | None = None) -> datetime:
    """The instant in UTC. `day_first` applies only to dates like 03/04/2021."""
    try:
        when = _parse(value, day_first)
        if when.tzinfo is UTC:
            return when
        if when.tzinfo is None:
            return when.replace(tzinfo=UTC)
        return when.astimezone(UTC)
    except BadTime:
        raise
    except (ValueError, OverflowError) as error:
        raise BadTime(f'"{value!s:.60}" is not a time ({error})') from None


def day_order(value: object) -> bool | None:
    """True if the value reads only day first, False if only month first, else None."""
    if not isinstance(value, str) or value[4:5] == "-" or not _DAY_AND_MONTH.search(value[:100]):
        return None
    readable = []
    for day_first in (True, False):
        try:
            parse_time(value, day_first)
            readable.append(day_first)
        except BadTime:
            continue
    return readable[0] if len(readable) == 1 else None


class DayOrder:
    """Whether the day or the month comes first in one file: as given, or as its dates show."""

    def __init__(self, file: str, day_first: bool | None = None) -> None:
        self.file = file
        self.day_first = day_first

    def settle(self, values: Iterable[object]) -> int | None:
        """Take the order from the first value that shows it, and return that value's index.

        None if no value does, or if the order was known already.
        """
        if self.day_first is not None:
            return None
        for index, value in enumerate(values):
            self.day_first = day_order(value)
            if self.day_first is not None:
                return index
        return None

    def parse(self, value: object) -> datetime:
        """Raises AmbiguousTime until `settle` has met a value that shows the order."""
        return parse_time(value, self.day_first)

    def unsettled(self, line: int, error: AmbiguousTime) -> InputError:
        """The error to raise for an ambiguous date once the whole file has been searched."""
        remedy = "Pass `day_first=True` or `day_first=False`."
        return InputError(self.file, line, f"{error}, and no other row settles it. {remedy}")


def format_time(when: datetime) -> str:
    """ISO 8601 in UTC, with a fraction of a second only if there is one."""
    if when.tzinfo is not UTC:
        when = parse_time(when)
    if when.microsecond and not when.microsecond % 1000:
        return when.isoformat(timespec="milliseconds")[:-6] + "Z"
    return when.isoformat()[:-6] + "Z"


def _parse(value: object, day_first: bool | None) -> datetime:
    if isinstance(value, str):
        if when := _parse_common(value):
            return when
    elif isinstance(value, datetime):
        return value
    elif isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    text = " ".join(str(value).lower().split()).removeprefix("'")
    if len(text) > 100:
        raise ValueError("it is too long")
    if compact := _COMPACT.fullmatch(text.removesuffix(".0")):
        return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    if _NUMBER.fullmatch(text):
        return _parse_number(float(text.replace(",", ".")))
    clock = _CLOCK.search(text)
    if clock:
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    day = _parse_day(text, day_first)
    if isinstance(day, tuple):
        one, other = (f"{d.day} {_MONTH_NAMES.split()[d.month - 1].title()}" for d in day)
        raise AmbiguousTime(f'"{value}" may be {one} or {other}')
    return _add_clock(day, clock) if clock else day


def _parse_common(value: str) -> datetime | None:
    """ISO 8601 and X's spelling, which nearly all posts have, without the slower patterns."""
    try:
        if value[4:5] == "-" and value[7:8] == "-" and value[10:11] in ("", "T", " "):
            return datetime.fromisoformat(value)
        if value[19:26] == " +0000 " and len(value) == 30:  # Wed Oct 10 20:19:24 +0000 2018
            month = _MONTHS[value[4:7].lower()]
            return datetime.fromisoformat(f"{value[26:]}-{month:02}-{value[8:19]}Z")
    except ValueError, KeyError:
        pass
    return None


def _parse_number(number: float) -> datetime:
    """Each unit has its own range of plausible dates, and the ranges do not meet."""
    if 30_000 <= number < 60_000:  # a spreadsheet's days, 1982 to 2064
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= number / per_second < 4.1e9:  # 1973 to 2099
            return EPOCH + timedelta(microseconds=round(number * (10**6 / per_second)))
    raise ValueError("no count of seconds or spreadsheet days is that size")


@lru_cache(maxsize=8192)
def _parse_day(text: str, day_first: bool | None) -> datetime | tuple[datetime, datetime]:
    """The date, or its day-first and month-first readings if they differ and both may hold."""
    parts = _PART.findall(_FILLER.sub(" ", text))
    numbers = [part for part in parts if part.isdecimal()]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    if len(parts) != 3 or len(numbers) + len(months) != 3 or len(months) > 1:
        raise ValueError("write a year, month and day, as in 2021-03-04 or 2021-03-04T10:00Z")
    if len(numbers[0]) == 4:
        month = months[0] if months else int(numbers[1])
        return datetime(int(numbers[0]), month, int(numbers[-1]))
    year, first = int(numbers[-1]), int(numbers[0])
    if len(numbers[-1]) == 2 and not re.search(r"\d\d-\d\d-\d\d", text):
        year += 2000 if year < 70 else 1900
    elif len(numbers[-1]) != 4:
        raise ValueError("write the year with four digits")
    if months:
        return datetime(year, months[0], first)
    second = int(numbers[1])
    if day_first is None:
        if first != second and max(first, second) <= 12:
            return datetime(year, second, first), datetime(year, first, second)
        day_first = first > 12
    day, month = (first, second) if day_first else (second, first)
    if month > 12 >= day:
        raise ValueError(f"the {'day' if day_first else 'month'} was to come first")
    return datetime(year, month, day)


def _add_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    minute = int(clock["minute"] or 0)
    second = int(clock["second"] or 0)
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("the hour does not go with AM or PM")
        hour %= 12
        if clock["half"] == "p":
            hour += 12
    zone = clock["zone"] or ""
    if zone not in _ZONES or (_ZONES[zone] and clock["sign"]):
        raise ValueError(f"the zone {zone.upper()} is unclear; write an offset such as -06:00")
    offset = timedelta(hours=_ZONES[zone])
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        if clock["sign"] == "-":
            offset = -offset
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return datetime(
        day.year, day.month, day.day, hour, minute, second, microsecond, timezone(offset)
    )
