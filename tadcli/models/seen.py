"""Which posts a model and its ancestors learned from, kept as post keys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from safetensors.numpy import load, save

from tadcli.records.keys import post_keys
from tadcli.records.record import text_hash

Mark = str | bool


def _no_keys() -> np.ndarray:
    return np.zeros(0, np.uint64)


def _is_among(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`np.isin` for a sorted `known`, which it would sort again on each call."""
    return np.searchsorted(known, keys, "right") > np.searchsorted(known, keys, "left")


@dataclass(frozen=True)
class Seen:
    """Each array is sorted."""

    texts: np.ndarray = field(default_factory=_no_keys)  # learned without their gold labels
    trained: np.ndarray = field(default_factory=_no_keys)
    validated: np.ndarray = field(default_factory=_no_keys)
    # Format 1 kept a `text_hash` of each post, and did not tell training from validation.
    hashed_texts: np.ndarray = field(default_factory=_no_keys)
    hashed_labels: np.ndarray = field(default_factory=_no_keys)
    incomplete: bool = False  # an ancestor was trained elsewhere, on posts that are not known

    @classmethod
    def of(
        cls, texts: Iterable[str] = (), trained: Iterable[str] = (), validated: Iterable[str] = ()
    ) -> Seen:
        keys = [np.unique(post_keys(part)) for part in (texts, trained, validated)]
        return cls(keys[0], keys[1], keys[2])

    def __or__(self, other: Seen) -> Seen:
        theirs = other._keys()
        merged = {name: np.union1d(keys, theirs[name]) for name, keys in self._keys().items()}
        return Seen(**merged, incomplete=self.incomplete or other.incomplete)

    def _keys(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if name != "incomplete"}

    @property
    def labelled_posts(self) -> int:
        by_key = len(np.union1d(self.trained, self.validated))
        return max(by_key, len(self.hashed_labels))  # the two kinds cannot be matched

    @property
    def unlabelled_posts(self) -> int:
        return max(len(self.texts), len(self.hashed_texts))

    def marks(self, texts: Sequence[str]) -> list[Mark]:
        """For each post: "label" if its label was used, "text" if only its text, else False."""
        by_text, trained, validated = self.look_up(texts)
        levels = np.where(trained | validated, 2, by_text).tolist()
        return [(False, "text", "label")[level] for level in levels]

    def look_up(
        self, texts: Sequence[str], keys: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each post is among the unlabelled, the training and the validation posts.

        A caller that has the posts' `keys` saves the time of finding them again.
        """
        if keys is None:
            keys = post_keys(texts)
        by_text = _is_among(keys, self.texts)
        trained = _is_among(keys, self.trained)
        if len(self.hashed_texts) or len(self.hashed_labels):
            hashes = np.fromiter(map(text_hash, texts), np.uint64)
            by_text |= _is_among(hashes, self.hashed_texts)
            trained |= _is_among(hashes, self.hashed_labels)
        return by_text, trained, _is_among(keys, self.validated)

    def to_bytes(self) -> bytes:
        return save(self._keys() | {"incomplete": np.array([self.incomplete])})

    @classmethod
    def from_bytes(cls, content: bytes) -> Seen:
        arrays = load(content)
        if "labels" in arrays:  # format 1
            return cls(hashed_texts=arrays["texts"], hashed_labels=arrays["labels"])
        incomplete = arrays.pop("incomplete", False)
        return cls(**arrays, incomplete=bool(np.any(incomplete)))
