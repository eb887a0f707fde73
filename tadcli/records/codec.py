"""JSON to values and back, by orjson, with the cases that it would change or refuse."""

import base64
import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import orjson

from tadcli.errors import TadError

# orjson turns an integer beyond 64 bits into a float. It has 20 digits, or a minus and 19.
_AS_ZEROS = bytes.maketrans(b"-123456789", b"0000000000")
_LONG_INTEGER = b"0" * 20

# JSON allows these raw, but a terminal obeys them, and some readers take them for line ends.
# A pattern that starts with a fixed byte is many times faster than one with alternatives.
_CONTROLS = [
    re.compile(pattern) for pattern in (b"\x7f", b"\xc2[\x80-\x9f]", b"\xe2\x80[\xa8\xa9]")
]
_OPTIONS = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE


def loads(data: bytes) -> Any:
    """Parse JSON as other programs write it: NaN becomes null, and half an emoji U+FFFD.

    Raises ValueError with the reason.
    """
    if not _may_hold_long_integer(data):
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return _load_leniently(data)


def load_clean_lines(data: bytes) -> list[Any] | None:
    """The value of each line, fast. None if any line is blank, damaged or needs `loads`."""
    if _may_hold_long_integer(data):
        return None
    try:
        return list(map(orjson.loads, data.removesuffix(b"\n").split(b"\n")))
    except orjson.JSONDecodeError:
        return None


def _may_hold_long_integer(data: bytes) -> bool:
    return _LONG_INTEGER in data.translate(_AS_ZEROS)


def _load_leniently(data: bytes) -> Any:
    try:
        value = json.loads(data.decode(), parse_constant=lambda _: None, strict=False)
        return json.loads(_without_surrogates(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at column {error.colno}") from None


def _without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def dump_lines(items: Sequence[Any]) -> bytes:
    """A line of JSON for each item. NaN becomes null, and half an emoji U+FFFD."""
    lines = bytearray()
    for item in items:
        try:
            lines += orjson.dumps(item, _plain, _OPTIONS)
        except orjson.JSONEncodeError:
            lines += _dump_leniently(item) + b"\n"
    return escape_controls(bytes(lines))


def escape_controls(data: bytes) -> bytes:
    """The same JSON, with DEL, the C1 controls and Unicode's line separators as escapes."""
    for control in _CONTROLS:
        data = control.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    return data


def _dump_leniently(value: Any) -> bytes:
    """For long integers, lone surrogates, keys that are no strings, and deep nesting."""
    try:
        return _dump_parts(value)
    except RecursionError:
        raise TadError("A record is nested too deeply to be written, or holds itself.") from None


def _dump_parts(value: Any) -> bytes:
    if isinstance(value, dict):
        keys = map(_dump_parts, map(str, value))
        pairs = zip(keys, map(_dump_parts, value.values()), strict=True)
        return b"{" + b",".join(map(b":".join, pairs)) + b"}"
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(_dump_parts, value)) + b"]"
    if isinstance(value, str):
        return orjson.dumps(_without_surrogates(value))
    if type(value) is int:
        return b"%d" % value
    try:
        return orjson.dumps(value, option=orjson.OPT_UTC_Z)
    except orjson.JSONEncodeError:
        return _dump_parts(_plain(value))


def _plain(value: Any) -> Any:
    """A JSON value for what else the rows of a DataFrame or a Parquet file hold."""
    if isinstance(value, datetime) and getattr(value, "nanosecond", None) == 0:
        return datetime.isoformat(value)  # several times as fast as pandas' own
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if hasattr(value, "tolist") and type(value).__name__ != "datetime64":
        return value.tolist()
    if str(value) in ("NaT", "<NA>"):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return str(value)
