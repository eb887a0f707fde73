"""A name for the code that decides results, so that stored work of other code is never reused."""

import zlib
from functools import cache
from pathlib import Path

_PACKAGES = ("learning", "models", "text")


@cache
def recipe_checksum() -> str:
    root = Path(__file__).parent.parent
    total = 0
    for package in _PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            total = zlib.crc32(path.read_text("utf-8").encode(), total)
    return f"{total:08x}"
