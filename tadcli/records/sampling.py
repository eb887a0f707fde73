"""Lots that depend only on a post's text and the seed. Repeats share one, whatever their case."""

import string
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SPACE = bytes(code for code in range(128) if chr(code).isspace())
_BITS = 2**64 - 1


def draw(text: str, seed: int) -> float:
    """A number in [0, 1)."""
    return _mixed(_checksum(text), seed)


def draws(texts: Sequence[str], seed: int) -> np.ndarray:
    return _mixed(np.fromiter(map(_checksum, texts), np.uint64, len(texts)), seed)


def _checksum(text: str) -> int:
    if text.isascii():
        return crc32(text.encode().translate(_LOWER, _SPACE))
    return crc32("".join(text.lower().split()).encode(errors="replace"))


def _mixed(sums: Any, seed: int) -> Any:
    """A checksum is linear in the text, so it goes through the mixer of SplitMix64."""
    bits = sums + ((seed + 1) * 0x9E3779B97F4A7C15 & _BITS) & _BITS
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _BITS
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _BITS
    return ((bits ^ bits >> 31) >> 11) / 2**53
