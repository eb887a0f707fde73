"""A trained classifier as plain data: what is saved, loaded, and handed from stage to stage."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tadcli.errors import TadError
from tadcli.models import store
from tadcli.models.calibration import Calibration
from tadcli.models.encoders import BUILT_IN, PRETRAINED
from tadcli.models.seen import Seen
from tadcli.models.store import Files, nested, within
from tadcli.models.tokenizers import Tokenizer, TokenizerConfig, open_tokenizer
from tadcli.models.topic_model import TopicModel

Weights = dict[str, np.ndarray]


class Card(msgspec.Struct, kw_only=True, frozen=True):
    """The readable part of a model, kept in `model.json`."""

    name: str = ""
    method: str = "train"
    labels: list[str]
    encoder: str  # as the user named it
    architecture: str  # a module of `encoders`
    tokenizer_config: TokenizerConfig = msgspec.field(name="reading")
    calibration: Calibration = Calibration()
    val_accuracy: float | None = None
    period: tuple[str, str] | None = None  # the first and last post that it learned from
    settings: dict[str, Any] = {}
    config: dict[str, Any] = {}  # the architecture's own


@dataclass(frozen=True)
class Model:
    KIND = "classifier"

    card: Card
    tokenizer: Tokenizer
    weights: Weights  # "encoder.*" and "head.*"
    topics: TopicModel | None = None  # gives the head its topic features z
    partner: "Model | None" = None  # a second opinion, whose logits are added
    seen: Seen = field(default_factory=Seen)

    def checksum(self) -> str:
        total = zlib.crc32(self.partner.checksum().encode()) if self.partner else 0
        for name in sorted(self.weights):
            total = zlib.crc32(np.ascontiguousarray(self.weights[name]).data, total)
        return f"{total:08x}"

    def files(self) -> Files:
        files = {
            "weights.safetensors": save(self.weights),
            "seen.safetensors": self.seen.to_bytes(),
        }
        files |= nested("text", self.tokenizer.files())
        if self.topics:
            files |= nested("vae", self.topics.files())
        if self.partner:
            card = {store.INDEX: msgspec.json.encode(self.partner.card)}
            files |= nested("partner", card | self.partner.files())
        return files

    @classmethod
    def from_files(cls, files: Files) -> "Model":
        card = msgspec.json.decode(files[store.INDEX], type=Card)
        if card.architecture not in BUILT_IN + PRETRAINED:
            raise ValueError(f"unknown architecture {card.architecture!r}")
        topics, partner = within("vae", files), within("partner", files)
        return cls(
            card,
            open_tokenizer(card.tokenizer_config, within("text", files)),
            load(files["weights.safetensors"]),
            TopicModel.from_files(topics) if topics else None,
            cls.from_files(partner) if partner else None,
            Seen.from_bytes(files["seen.safetensors"]),
        )

    def save(self, folder: str | Path) -> None:
        store.write_folder(folder, self.KIND, self.card, self.files())

    @classmethod
    def load(cls, folder: str | Path) -> "Model":
        kind, files = store.read_folder(folder)
        if kind != cls.KIND:
            raise TadError(f"{folder} holds a {kind}, not a classifier. Pass it with --vae.")
        try:
            return cls.from_files(files)
        except (KeyError, ValueError, SafetensorError) as error:
            raise store.damaged(folder, str(error)) from None
