"""Lots that depend only on a post's text and the seed, drawn for many posts at once."""

import string
from collections.abc import Sequence
from zlib import crc32

import numpy as np

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SPACE = bytes(code for code in range(128) if chr(code).isspace())


def draws(texts: Sequence[str], seed: int) -> np.ndarray:
    """A number in [0, 1) for each text. Repeats share one, whatever their case and spacing."""
    sums = [
        crc32(
            text.encode().translate(_LOWER, _SPACE)
            if text.isascii()
            else "".join(text.lower().split()).encode()
        )
        for text in texts
    ]
    # A checksum is linear in the text, so it goes through the mixer of SplitMix64.
    bits = np.array(sums, np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ bits >> 31) >> 11) / 2**53
