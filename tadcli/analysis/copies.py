"""Copies of a post, such as retweets, which add to a count but not to the evidence.

`post_key` takes twice as long as all else that `eval` does with a post. So every text gets a plain
hash, which finds the exact copies, and beyond 10,000 texts only a random sample gets a post key.
The sample shows how many more copies there are among the rest.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from tadcli.records.keys import post_keys

NO_KEY = 0  # of a post with neither text nor id, which is a copy of no other
MOST_SAMPLED = 10_000
_ALL_HASHES = 2**64 - 1


class Copies:
    """Call `hash` on all texts first. With `exact`, the hashes are post keys themselves."""

    def __init__(self, *, exact: bool = False) -> None:
        self._exact = exact
        self._limit = _ALL_HASHES  # texts that hash to no more than this are in the sample
        self._sample: dict[int, str] = {}

    def hash(self, texts: Sequence[str]) -> np.ndarray:
        if self._exact:
            return post_keys(texts)
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
        chosen = np.flatnonzero(hashes <= self._limit).tolist()
        for index, hashed in zip(chosen, hashes[chosen].tolist(), strict=True):
            self._sample[hashed] = texts[index]
        while len(self._sample) > MOST_SAMPLED:
            self._limit //= 2
            self._sample = {h: text for h, text in self._sample.items() if h <= self._limit}
        return hashes

    def keys(self, hashes: np.ndarray) -> np.ndarray:
        """The post key of each text of the sample. The other hashes stay."""
        known, keys = self._keys_by_hash
        if not len(known):
            return hashes
        found = hashes.copy()
        chosen = np.flatnonzero(hashes <= self._limit)
        places = np.searchsorted(known, hashes[chosen]).clip(max=len(known) - 1)
        is_text = known[places] == hashes[chosen]
        found[chosen[is_text]] = keys[places[is_text]]
        return found

    def measure(self, hashes: np.ndarray) -> tuple[int, float]:
        """How many of these posts are distinct, and Kish's design effect.

        That is the mean number of copies that a post has, by which a variance grows at most.
        """
        without_key = int(np.sum(hashes == NO_KEY))
        hashes = hashes[hashes != NO_KEY]
        exact = np.unique(hashes, return_counts=True)[1]
        sampled = hashes[hashes <= self._limit]
        before = np.unique(sampled, return_counts=True)[1]
        after = np.unique(self.keys(sampled), return_counts=True)[1]
        # Two texts are both in the sample with the square of one's chance.
        more_pairs = (after @ after - before @ before) * (_ALL_HASHES / self._limit) ** 2
        pairs = without_key + exact @ exact + more_pairs
        distinct = without_key + len(exact) - (len(before) - len(after))
        return distinct, float(pairs / (without_key + len(hashes)))

    @cached_property
    def _keys_by_hash(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = sorted(self._sample)
        return np.array(hashes, np.uint64), post_keys(map(self._sample.__getitem__, hashes))
