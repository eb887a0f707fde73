"""The post key, which says when two posts are the same, and the random numbers drawn from it.

Saved models hold these keys, so their definition is part of the model format.
"""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from itertools import batched
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from tadcli.text.patterns import LINK, MASKED_LINK, MENTION

_START = b"\xff"  # marks each post of a batch, since no UTF-8 holds this byte
_LINK = re.compile(f"{LINK}|{MASKED_LINK.lower()}".encode())
_MENTION = re.compile(MENTION.encode())
_RETWEET = re.compile(_START + rf"\s*rt\s+{MENTION}:?".encode())
_SPACES = bytes(code for code in range(128) if chr(code).isspace())
_TEXTS_AT_ONCE = 1024
_64_BITS = 2**64 - 1


def post_key(text: str) -> int:
    """64 bits that copies of a post share.

    Links, mentions, a retweet's prefix, letter case, spacing and Unicode form make no difference.
    """
    return xxh3_64_intdigest(_strip(_START + _fold(text))[1:])


def post_keys(texts: Iterable[str]) -> np.ndarray:
    """The key of each text. The patterns run once for a batch, which is faster."""
    keys = array("Q")
    for batch in batched(texts, _TEXTS_AT_ONCE, strict=False):
        joined = _START + _START.join(map(_fold, batch))
        keys.extend(map(xxh3_64_intdigest, _strip(joined).split(_START)[1:]))
    return np.array(keys, np.uint64)


def distinct_posts(texts: Iterable[str]) -> list[str]:
    """The first copy of each post."""
    first: dict[int, str] = {}
    for text in texts:
        first.setdefault(post_key(text), text)
    return list(first.values())


def _fold(text: str) -> bytes:
    """UTF-8 in one letter case and one Unicode form."""
    if text.isascii():
        return text.encode().lower()
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\ufe0f", "")
    if not folded.isprintable():
        folded = " ".join(folded.split())
    return folded.encode(errors="replace")


def _strip(posts: bytes) -> bytes:
    posts = _LINK.sub(b"", posts)
    if b"@" in posts:
        posts = _RETWEET.sub(_START, posts)
        posts = _MENTION.sub(b"", posts)
    return posts.translate(None, _SPACES)


def uniform(keys: Any, seed: int) -> Any:
    """A number in [0, 1) for a key, or for each key of an array, by SplitMix64.

    It depends on nothing but the key and the seed, so a post keeps it as a file grows.
    """
    step = ((seed + 1) * 0x9E3779B97F4A7C15) & _64_BITS
    bits = (keys + step) & _64_BITS
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _64_BITS
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _64_BITS
    bits = bits ^ (bits >> 31)
    return (bits >> 11) / 2**53
