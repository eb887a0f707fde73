"""Escapes that other programs leave in a text."""

import re
from collections.abc import Sequence
from contextlib import suppress

from tadcli.records.record import DERIVED_FIELDS
from tadcli.sources.post import Item, unescape

_OWN_FIELDS = {"id", "text", "created_at", "label", *DERIVED_FIELDS}
_OWN_ID = re.compile(r"p[0-9a-f]{16}(?:-\d+)?")
_OWN_TIME = re.compile(r"[\d-]{10}T[\d:]{8}(?:\.(?!000Z)\d+)?Z")
_CODE_POINT = re.compile(r"<U\+([0-9A-F]{4}|00(?:0[0-9A-F]|10)[0-9A-F]{4})>")  # R on Windows
_UTF8_AS_LATIN1 = re.compile(r"[\xc2-\xf4][\x80-\xbf]")  # Facebook's and Instagram's downloads


def are_own_records(items: Sequence[Item]) -> bool:
    """Whether tadcli wrote these, so that their texts are unescaped already."""
    for item in items:
        if not item.keys() <= _OWN_FIELDS:
            return False
    for item in items:
        is_derived = not item.keys().isdisjoint(DERIVED_FIELDS)
        has_own_id = _OWN_ID.fullmatch(str(item.get("id")))
        has_own_time = _OWN_TIME.fullmatch(str(item.get("created_at")))
        if "id" in item and (is_derived or has_own_id or has_own_time):
            return True
    return False


def decode_escapes(text: str) -> str:
    if "<U+" in text:
        text = _CODE_POINT.sub(lambda escape: chr(int(escape[1], 16)), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if not text.isascii() and _UTF8_AS_LATIN1.search(text):
        with suppress(UnicodeError):
            text = text.encode("latin-1").decode()
    return unescape(text)
