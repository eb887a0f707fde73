"""The paper's classifier: an encoder, topic features if it has a VAE, and an MLP."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from tadcli.models.device import mixed_precision
from tadcli.models.encoders import encoder_class
from tadcli.models.encoders.base import weights_of
from tadcli.models.member import Member, apply_head
from tadcli.models.store import Weights, nested, within
from tadcli.models.task import Task
from tadcli.models.vae import Vae
from tadcli.text.tokens import Tokens

VAE_LOSS_WEIGHT = 0.01  # mu of Eq. 8


@dataclass(frozen=True)
class Inputs:
    tokens: Tokens
    bags: csr_array | None = None
    states: Tensor | None = None  # see Encoder.frozen_states

    @classmethod
    def of(cls, member: Member, texts: list[str]) -> Inputs:
        return cls(member.tokenizer(texts), member.topics.bags(texts) if member.topics else None)

    def take(self, posts: np.ndarray) -> Inputs:
        bags = None if self.bags is None else self.bags[posts]
        return replace(self, tokens=self.tokens.take(posts), bags=bags)


class Classifier(nn.Module):
    def __init__(self, member: Member, task: Task, *, joint: bool = False) -> None:
        """With `joint` the VAE learns along with the classifier. Otherwise it is frozen."""
        super().__init__()
        self.task, self.joint = task, joint
        encoder = encoder_class(member.card.architecture)
        self.encoder = encoder(member.card.config, within("encoder", member.weights))
        head = within("head", member.weights)
        self.head = nn.ParameterDict({name: torch.tensor(w) for name, w in head.items()})
        self.vae = Vae(member.topics.weights).requires_grad_(joint) if member.topics else None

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

    def loss(
        self, outputs: tuple[Tensor, Tensor | None], targets: np.ndarray, weights: np.ndarray
    ) -> Tensor:
        """Eq. 6, or Eq. 8 in joint training, from what `forward` returns."""
        logits, vae_loss = outputs
        losses = self.task.loss(logits, torch.tensor(targets, device=logits.device))
        loss = (torch.tensor(weights, device=logits.device) * losses).mean()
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


def resize_head(head: Weights, classes: int) -> Weights:
    """Room for new classes. They start at zero, so nothing learned is disturbed."""
    added = classes - len(head["bias"])
    resized = head | {"bias": np.pad(head["bias"], (0, added))}
    last_layers = (
        {"out"} if "text" in head else {"out", "topics"}
    )  # without an MLP, both give logits
    for name in last_layers & head.keys():
        resized[name] = np.pad(head[name], ((0, added), (0, 0)))
    return resized
