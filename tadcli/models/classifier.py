"""The paper's classifier: an encoder, topic features if it has a VAE, and an MLP."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from tadcli.models.device import mixed_precision
from tadcli.models.encoders import encoder_class
from tadcli.models.encoders.base import weights_of
from tadcli.models.model import Model, Weights
from tadcli.models.predictor import apply_head
from tadcli.models.store import nested, within
from tadcli.models.vae import Vae
from tadcli.text.tokens import Tokens

VAE_LOSS_WEIGHT = 0.01  # mu of Eq. 8


@dataclass(frozen=True)
class Inputs:
    tokens: Tokens
    bags: csr_array | None = None
    states: Tensor | None = None  # see Encoder.frozen_states

    @classmethod
    def of(cls, model: Model, texts: list[str]) -> "Inputs":
        return cls(model.tokenizer(texts), model.topics.bags(texts) if model.topics else None)

    def take(self, posts: np.ndarray) -> "Inputs":
        bags = None if self.bags is None else self.bags[posts]
        return replace(self, tokens=self.tokens.take(posts), bags=bags)


class Classifier(nn.Module):
    def __init__(self, model: Model, *, joint: bool = False) -> None:
        """With `joint` the VAE learns along with the classifier. Otherwise it is frozen."""
        super().__init__()
        card = model.card
        self.encoder = encoder_class(card.architecture)(
            card.config, within("encoder", model.weights)
        )
        self.head = nn.ParameterDict(
            {name: torch.tensor(w) for name, w in within("head", model.weights).items()}
        )
        self.vae = Vae(model.topics.weights).requires_grad_(joint) if model.topics else None
        self.joint = joint

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        """The logits, and the VAE's loss if it is trained jointly."""
        with mixed_precision(self.head["bias"].device):
            b = self.encoder(inputs.tokens, inputs.states)
        z = vae_loss = None
        if self.vae and self.joint:
            z, vae_loss = self.vae(inputs.bags)
        elif self.vae:
            z = self.vae.sample(*self.vae.encode(inputs.bags))
        return apply_head(self.head, b.float(), z), vae_loss

    def loss(self, inputs: Inputs, classes: np.ndarray) -> Tensor:
        """Eq. 6, or Eq. 8 in joint training."""
        logits, vae_loss = self(inputs)
        loss = functional.cross_entropy(logits, torch.tensor(classes, device=logits.device))
        return loss if vae_loss is None else loss + VAE_LOSS_WEIGHT * vae_loss

    def weights(self) -> Weights:
        encoder, head = weights_of(self.encoder), weights_of(self.head)
        return nested("encoder", encoder) | nested("head", head)


def new_head(width: int | None, hidden: int, classes: int) -> Weights:
    """The weights that `apply_head` takes, before training."""
    bias = {"bias": np.zeros(classes, np.float32)}
    if width is None:
        return bias
    text, out = weights_of(nn.Linear(width, hidden)), weights_of(nn.Linear(hidden, classes))
    return {"text": text["weight"], "text_bias": text["bias"], "out": out["weight"], **bias}


def resized_head(head: Weights, classes: int, topics: int) -> Weights:
    """Room for new classes and new topics. Both start at zero, so nothing learned is disturbed."""
    head = {name: w for name, w in head.items() if name != "topics"}
    added = classes - len(head["bias"])
    head["bias"] = np.pad(head["bias"], (0, added))
    if "out" in head:
        head["out"] = np.pad(head["out"], ((0, added), (0, 0)))
    if topics:
        head["topics"] = np.zeros((len(head.get("text", head["bias"])), topics), np.float32)
    return head
