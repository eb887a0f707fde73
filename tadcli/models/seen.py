"""Which posts a model learned from, kept as hashes so that `eval` can stay honest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from safetensors.numpy import load, save

from tadcli.records.record import text_hash

Mark = str | bool


def _hashes(texts: Iterable[str] = ()) -> np.ndarray:
    return np.fromiter(map(text_hash, texts), np.uint64)


def _among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes)


@dataclass(frozen=True)
class Seen:
    texts: np.ndarray = field(default_factory=_hashes)  # both sorted
    labels: np.ndarray = field(default_factory=_hashes)

    @classmethod
    def of(cls, texts: Iterable[str] = (), labels: Iterable[str] = ()) -> "Seen":
        return cls(np.unique(_hashes(texts)), np.unique(_hashes(labels)))

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(np.union1d(self.texts, other.texts), np.union1d(self.labels, other.labels))

    def marks(self, texts: Sequence[str]) -> list[Mark]:
        """For each post: "label" if its label was used, "text" if only its text, else False."""
        hashes = _hashes(texts)
        by_label, by_text = _among(hashes, self.labels), _among(hashes, self.texts)
        levels = np.where(by_label, 2, by_text).tolist()
        return [(False, "text", "label")[level] for level in levels]

    def to_bytes(self) -> bytes:
        return save({"texts": self.texts, "labels": self.labels})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Seen":
        return cls(**load(content))
