from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tadcli.records.times import AmbiguousTime, BadTime, day_order, format_time, parse_time

examples = settings(derandomize=True, max_examples=100, deadline=None, database=None)
instants = st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC))

TEN_O_CLOCK = [
    *("2021-03-04T10:00:00Z", "2021-03-04 10:00", " 2021-03-04t10:00:00z ", "2021/3/4 10:00"),
    *("2021-03-04T15:30:00+05:30", "2021-03-04 03:00 PDT", "2021-03-04 10:00:00 +0000 UTC"),
    *("Thu Mar 04 10:00:00 +0000 2021", "Thu Mar 04 18:00:00 +0800 2021", "20210304T100000Z"),
    *("Thu, 04 Mar 2021 05:00:00 EST", "Thursday, March 4th, 2021 at 10 a.m.", "4-Mar-21 10:00"),
    *("Thu Mar 04 2021 11:00:00 GMT+0100 (Central European Standard Time)", "20210304100000"),
    *("10:00 AM · Mar 4, 2021", "2021年3月4日 10:00", "Thu Mar  4 10:00:00 UTC 2021"),
    *(1614852000, "1614852000.0", 1614852000000, 1614852000 * 10**6, 1614852000 * 10**9),
    *(44259.4166667, "44259,4166667", datetime(2021, 3, 4, 10)),
]


@pytest.mark.parametrize("value", TEN_O_CLOCK)
@pytest.mark.parametrize("day_first", [None, True, False])
def test_spellings_of_one_instant(value, day_first):
    assert format_time(parse_time(value, day_first)) == "2021-03-04T10:00:00Z"


@pytest.mark.parametrize("value", ["2021-03-04", "March 4, 2021", 20210304, date(2021, 3, 4)])
def test_a_date_alone_is_midnight_even_when_the_day_comes_first(value):
    assert parse_time(value, day_first=True) == datetime(2021, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        *(7, "7", "", None, True, 2021, "March 2021", "10:00", "yesterday", "1.61E+12", [1]),
        *("2021-02-30", "21-03-04", "2021-03-04 10:00 CST", "2021-03-04 13:00 PM", float("nan")),
        *("2021-03-04 10:00 Europe/Oslo", "0001-01-01T00:00+05:00", "2021-03-04-05:00 x"),
    ],
)
def test_no_time_is_invented(value):
    with pytest.raises(BadTime, match="is not a time"):
        parse_time(value)


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousTime, match="may be 3 April or 4 March"):
        parse_time("03/04/2021")
    with pytest.raises(BadTime, match="day was to come first"):
        parse_time("04/25/2021", day_first=True)
    values = ["25/04/2021", "4/25/21 3:00 PM", "03/04/2021", "04.04.2021", "2021-04-25", "x"]
    assert [day_order(value) for value in values] == [True, False, None, None, None, None]


@examples
@given(instants, st.integers(-48, 56))
def test_written_times_read_back(when, quarters):
    assert parse_time(format_time(when)) == when
    when = when.replace(microsecond=0)
    local = when.astimezone(timezone(timedelta(minutes=15 * quarters)))
    for pattern, day_first in [
        ("%a %b %d %H:%M:%S %z %Y", None),
        ("%A %d %B %Y, %I:%M:%S %p %z", None),
        ("%d.%m.%Y %H:%M:%S%z", True),
        ("%m/%d/%y %H:%M:%S %z", False),
    ]:
        assert parse_time(local.strftime(pattern), day_first) == when
    assert parse_time(when.timestamp()) == parse_time(int(when.timestamp()) * 1000) == when


@examples
@given(st.text("0123456789-/.:+ TZapmMarUC²٣", max_size=30) | st.floats() | st.integers())
def test_anything_is_a_time_in_utc_or_a_bad_time(value):
    with suppress(BadTime):
        assert parse_time(value).tzinfo is UTC
