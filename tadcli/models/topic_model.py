"""A fitted topic VAE as plain data, which reads posts without torch. `vae.py` trains it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tadcli.errors import TadError
from tadcli.models import store
from tadcli.models.seen import Seen
from tadcli.models.task import softmax
from tadcli.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_CHARACTERS = 10_000


class TopicCard(msgspec.Struct, frozen=True):
    top_words: list[list[str]]  # for each topic, best first
    seed: int


@dataclass(frozen=True)
class TopicModel:
    KIND = "VAE"

    card: TopicCard
    words: list[str]
    weights: dict[str, np.ndarray]
    seen: Seen = field(default_factory=Seen)

    def __len__(self) -> int:
        return len(self.card.top_words)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    def bags(self, texts: Sequence[str]) -> csr_array:
        return presence(self.vocabulary, texts)

    def features(self, bags: csr_array) -> np.ndarray:
        """z at inference: the mean of Eq. 3, (posts, topics)."""
        w = self.weights
        scale = np.sqrt(np.maximum(np.diff(bags.indptr), 1))[:, None]
        hidden = np.maximum(bags @ w["embedding"] / scale + w["bias"], 0)
        return hidden @ w["mean.weight"].T + w["mean.bias"]

    def mixtures(self, bags: csr_array) -> np.ndarray:
        """Each post's share of each topic. All zero for a post with no known word."""
        return softmax(self.features(bags)) * (np.diff(bags.indptr) > 0)[:, None]

    def word_distributions(self) -> np.ndarray:
        """(topics, words)"""
        return softmax(self.weights["topic_words"].T)

    def files(self) -> store.Files:
        return {
            "topics.json": msgspec.json.encode(self.card),
            "vocabulary.json": msgspec.json.encode(self.words),
            "weights.safetensors": save(self.weights),
            "seen.safetensors": self.seen.to_bytes(),
        }

    @classmethod
    def from_files(cls, files: store.Files) -> TopicModel:
        return cls(
            msgspec.json.decode(files["topics.json"], type=TopicCard),
            msgspec.json.decode(files["vocabulary.json"], type=list[str]),
            load(files["weights.safetensors"]),
            Seen.from_bytes(files["seen.safetensors"]),
        )

    def save(self, folder: str | Path) -> None:
        store.write_folder(folder, self.KIND, self.card, self.files())

    @classmethod
    def load(cls, folder: str | Path) -> TopicModel:
        """From its own folder, or from that of a classifier with topic features."""
        index, files = store.read_folder(folder)
        if index.kind != cls.KIND:
            files = store.within("vae" if index.tadcli_format == 1 else "member0.vae", files)
        if not files:
            raise TadError(
                f"The model in {folder} has no VAE. "
                "`vae-train` makes one, and so does `adapt` with the method vae, spv or jpv."
            )
        try:
            return cls.from_files(files)
        except (KeyError, ValueError, SafetensorError) as error:
            raise store.damaged(folder, str(error)) from None


def presence(vocabulary: Vocabulary, texts: Sequence[str]) -> csr_array:
    """Bags of words in which a word counts once, so that no chant can rule a topic."""
    bags = vocabulary.count(text[:MAX_CHARACTERS] for text in texts)
    bags.data[:] = 1
    return bags
