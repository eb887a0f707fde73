"""Tweet ids. Since November 2010 their high bits are the time of posting."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tadcli.records.times import EPOCH

_X_EPOCH_MS = 1_288_834_974_657
_FIRST = 291_895_636_918_272  # earlier ids were counted one by one
_DATA_CENTRES = {10, 11, 13}  # bits 17 to 21 of real tweets from 2018 to 2021
_DIGITS = re.compile(r"[0-9]{1,19}")
SCIENTIFIC = re.compile(r"[1-9](?:[.,]\d{1,20})?[eE]\+(?:1[1-9])")


def is_number(id: str) -> bool:
    return bool(_DIGITS.fullmatch(id))


def time_of(id: str) -> datetime | None:
    """None if the id holds no time. One like 1.05012E+18 is good to twenty minutes."""
    if is_number(id):
        number = int(id)
    elif SCIENTIFIC.fullmatch(id) and len(id) >= len("1.0501E+18"):
        number = int(Decimal(id.replace(",", ".")))
    else:
        return None
    when = EPOCH + timedelta(milliseconds=(number >> 22) + _X_EPOCH_MS)
    return when if number >= _FIRST and when <= datetime.now(UTC) else None


def minted_by_x(ids: Sequence[str]) -> bool:
    """Mastodon, Discord and Weibo have ids as long, but not with X's machines in them."""
    numbers = {int(id) for id in ids if is_number(id)}
    signed = sum(number >> 17 & 31 in _DATA_CENTRES and number > _FIRST for number in numbers)
    return signed >= max(3, 0.9 * len(numbers))


def look_rounded(ids: Sequence[str]) -> bool:
    """Whether a spreadsheet or a float has cost these ids their last digits."""
    numbers = {int(id) for id in ids if is_number(id) and len(id) > 16}
    zeroed = sum(number % 10 ** (len(str(number)) - 15) == 0 for number in numbers)
    # A float holds many real ids exactly, those of quiet milliseconds, but never all of them.
    floats = sum(int(float(number)) == number and number % 2**22 > 0 for number in numbers)
    return 2 * zeroed > len(numbers) or floats >= max(30, len(numbers))
