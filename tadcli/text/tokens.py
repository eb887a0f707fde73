"""Posts as runs of integer ids, made quickly by remembering each piece between spaces."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

USUAL_TOKENS = 128  # a full batch has room for posts of this length


@dataclass(frozen=True)
class Tokens:
    """Post i is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def packed(cls, ids: np.ndarray, lengths: np.ndarray | Sequence[int]) -> Tokens:
        return cls(ids, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def of(cls, posts: Sequence[Sequence[int]]) -> Tokens:
        ids = np.fromiter(chain.from_iterable(posts), np.int32)
        return cls.packed(ids, [len(post) for post in posts])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, post: int) -> np.ndarray:
        return self.ids[self.offsets[post] : self.offsets[post + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The post of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> np.ndarray:
        """The place of each token in its post."""
        return np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, posts: np.ndarray) -> Tokens:
        starts = self.offsets[posts]
        lengths = self.offsets[posts + 1] - starts
        shift = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return Tokens.packed(self.ids[np.arange(len(shift)) + shift], lengths)

    def numbered(self) -> Tokens:
        """The same posts, with each token's own number as its id."""
        return Tokens(np.arange(len(self.ids)), self.offsets)

    def by_length(self, size: int) -> list[np.ndarray]:
        """The posts' numbers, in batches of similar length.

        Long posts get smaller batches, since a batch is padded to its longest post.
        """
        lengths = self.lengths
        left = np.argsort(lengths, kind="stable")
        batches = []
        while len(left):
            widths = lengths[left[:size]]
            padded_tokens = widths * np.arange(1, len(widths) + 1)
            posts = max(1, np.count_nonzero(padded_tokens <= size * USUAL_TOKENS))
            batches.append(left[:posts])
            left = left[posts:]
        return batches

    def by_equal_length(self) -> list[np.ndarray]:
        """The posts' numbers, in a group for each length. The shortest come first."""
        lengths = self.lengths
        return [np.flatnonzero(lengths == length) for length in np.unique(lengths)]

    def keep(self, mask: np.ndarray) -> Tokens:
        """Only the tokens where `mask` holds. Posts stay, even if they become empty."""
        return Tokens(self.ids[mask], np.concatenate([[0], np.cumsum(mask)])[self.offsets])


class PieceCache(dict[str, bytes]):
    """Runs a tokenizer that never looks across white space once for each distinct piece."""

    LIMIT = 500_000

    def __init__(self, encode: Callable[[str], Iterable[int]]) -> None:
        self._encode = encode

    def __missing__(self, piece: str) -> bytes:
        if len(self) >= self.LIMIT:
            self.clear()
        packed = array("i", self._encode(piece)).tobytes()
        if len(piece) < 40:  # longer ones are links or unspaced sentences, and seldom come again
            self[piece] = packed
        return packed

    def __call__(self, texts: Iterable[str]) -> Tokens:
        lookup, join = self.__getitem__, b"".join
        posts = [join(map(lookup, text.split())) for text in texts]
        sizes = np.fromiter(map(len, posts), np.int64, len(posts))
        return Tokens.packed(np.frombuffer(join(posts), np.int32), sizes // 4)
