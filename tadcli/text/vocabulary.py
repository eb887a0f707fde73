"""Numbering words, and counting them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tadcli.text.tokens import PieceCache, Tokens
from tadcli.text.words import words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Splitter = Callable[[str], list[str]]


class Vocabulary:
    """Turns posts into word numbers. Unknown words are skipped, or added if it may `grow`."""

    def __init__(
        self, known: Iterable[str] = (), *, split: Splitter = words, grow: bool = False
    ) -> None:
        index = self.index = {word: number for number, word in enumerate(known)}
        self.encode: Callable[[Iterable[str]], Tokens] = PieceCache(
            (lambda piece: [index.setdefault(word, len(index)) for word in split(piece)])
            if grow
            else (lambda piece: [index[word] for word in split(piece) if word in index])
        )

    def __len__(self) -> int:
        return len(self.index)

    @property
    def words(self) -> list[str]:
        return list(self.index)

    def count(self, texts: Iterable[str]) -> "csr_array":
        """Bags of words, (posts, words)."""
        tokens = self.encode(texts)
        return bags(tokens, len(self))

    def common(
        self, counts: "csr_array", min_posts: int, limit: int | None
    ) -> tuple[list[str], np.ndarray]:
        """The words in at least `min_posts` of these bags, commonest first, and their numbers."""
        chosen = commonest(np.bincount(counts.indices, minlength=len(self)), min_posts, limit)
        known = self.words
        return [known[i] for i in chosen], chosen


def bags(tokens: Tokens, width: int) -> "csr_array":
    """How often each id occurs in each post, (posts, width)."""
    from scipy.sparse import csr_array

    ones = np.ones(len(tokens.ids), np.float32)
    counts = csr_array((ones, tokens.ids, tokens.offsets), (len(tokens), width), copy=True)
    counts.sum_duplicates()
    return counts


def common_words(
    texts: Sequence[str], *, split: Splitter = words, min_posts: int = 1, limit: int | None = None
) -> list[str]:
    """The words that occur in at least `min_posts` posts, commonest first."""
    everything = Vocabulary(split=split, grow=True)
    return everything.common(everything.count(texts), min_posts, limit)[0]


def commonest(counts: np.ndarray, least: int, limit: int | None) -> np.ndarray:
    """The places of the highest counts, highest first."""
    order = np.argsort(-counts, kind="stable")[:limit]
    return order[counts[order] >= least]
