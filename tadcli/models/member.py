"""One member of an ensemble, as plain data: an encoder, topic features if any, and a head."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from safetensors.numpy import load, save

from tadcli.models.store import Files, Weights, nested, within
from tadcli.models.tokenizers import Tokenizer, TokenizerConfig, open_tokenizer
from tadcli.models.topic_model import TopicModel


class StageCard(msgspec.Struct, frozen=True, kw_only=True):
    """A stage of training that a member went through."""

    name: str = "Training"
    epochs: int
    best_epoch: int
    batch_size: int
    learning_rate: float
    layers: int | None
    seed: int


class MemberCard(msgspec.Struct, frozen=True, kw_only=True):
    encoder: str  # as the user named it
    architecture: str  # a module of `encoders`
    tokenizer: TokenizerConfig
    config: dict[str, Any] = {}  # the architecture's own
    weight: float = 1.0  # of its logits in the ensemble's sum
    stages: list[StageCard] = []


@dataclass(frozen=True)
class Member:
    card: MemberCard
    tokenizer: Tokenizer
    weights: Weights  # "encoder.*" and "head.*"
    topics: TopicModel | None = None  # gives the head its topic features z
    hub_files: Files = field(default_factory=dict)  # the configuration that it came with

    def checksum(self, start: int = 0) -> int:
        total = start
        for name in sorted(self.weights):
            total = zlib.crc32(np.ascontiguousarray(self.weights[name]).data, total)
        return total

    def files(self) -> Files:
        files = {"weights.safetensors": save(self.weights)}
        files |= nested("text", self.tokenizer.files())
        files |= nested("hub", self.hub_files)
        if self.topics:
            files |= nested("vae", self.topics.files())
        return files

    @classmethod
    def from_files(cls, card: MemberCard, files: Files) -> Member:
        topic_files = within("vae", files)
        return cls(
            card,
            open_tokenizer(card.tokenizer, within("text", files)),
            load(files["weights.safetensors"]),
            TopicModel.from_files(topic_files) if topic_files else None,
            within("hub", files),
        )


def apply_head(head: Any, b: Any, z: Any) -> Any:
    """Eq. 2, then Eq. 1 up to its softmax. It takes NumPy arrays and torch tensors alike."""
    from_topics = 0 if z is None else z @ head["topics"].T
    if "out" not in head:  # the encoder gives logits itself
        return b + from_topics + head["bias"]
    if "text" not in head:  # the last layer of a Hugging Face classifier
        return b @ head["out"].T + from_topics + head["bias"]
    r = (b @ head["text"].T + from_topics + head["text_bias"]).clip(min=0)
    return r @ head["out"].T + head["bias"]
