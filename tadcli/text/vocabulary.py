"""Numbering words, and counting them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tadcli.text.tokens import PieceCache, Tokens
from tadcli.text.words import words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Splitter = Callable[[str], list[str]]

MIN_POSTS = 2  # a saved vocabulary with the words of a single post would give that post away


class Vocabulary:
    """Turns posts into word numbers. Unknown words are skipped, or added if it may `grow`."""

    def __init__(
        self, known: Iterable[str] = (), *, split: Splitter = words, grow: bool = False
    ) -> None:
        self.index = {word: number for number, word in enumerate(known)}
        self._split, self._grow = split, grow
        self.encode: Callable[[Iterable[str]], Tokens] = PieceCache(self._encode_piece)

    def _encode_piece(self, piece: str) -> list[int]:
        index = self.index
        if self._grow:
            return [index.setdefault(word, len(index)) for word in self._split(piece)]
        return [index[word] for word in self._split(piece) if word in index]

    def __len__(self) -> int:
        return len(self.index)

    @property
    def words(self) -> list[str]:
        return list(self.index)

    def count(self, texts: Iterable[str]) -> csr_array:
        """Bags of words, (posts, words)."""
        tokens = self.encode(texts)
        return bags(tokens, len(self))

    def common(
        self, counts: csr_array, min_posts: int, limit: int | None
    ) -> tuple[list[str], np.ndarray]:
        """The words in at least `min_posts` of these bags, commonest first, and their numbers."""
        known = self.words
        chosen = commonest(
            known, np.bincount(counts.indices, minlength=len(self)), min_posts, limit
        )
        return [known[i] for i in chosen], chosen


def bags(tokens: Tokens, width: int) -> csr_array:
    """How often each id occurs in each post, (posts, width)."""
    from scipy.sparse import csr_array

    ones = np.ones(len(tokens.ids), np.float32)
    counts = csr_array((ones, tokens.ids, tokens.offsets), (len(tokens), width), copy=True)
    counts.sum_duplicates()
    return counts


def common_words(texts: Sequence[str], limit: int) -> list[str]:
    """The words that several posts hold, commonest first."""
    everything = Vocabulary(grow=True)
    return everything.common(everything.count(texts), MIN_POSTS, limit)[0]


def commonest(
    names: Sequence[str], counts: np.ndarray, least: int, limit: int | None
) -> np.ndarray:
    """The places of the highest counts. Ties go by name, as their order of arrival spells posts."""
    places = np.flatnonzero(counts >= least).tolist()
    places.sort(key=names.__getitem__)
    by_name = np.array(places, np.int64)
    return by_name[np.argsort(-counts[by_name], kind="stable")[:limit]]
