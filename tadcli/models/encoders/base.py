"""What the classifier and the training loop ask of an encoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tadcli.models.member import Member
from tadcli.models.settings import Settings
from tadcli.models.store import Files, Weights
from tadcli.models.tokenizers import Tokenizer, TokenizerConfig
from tadcli.text.tokens import Tokens


@dataclass(frozen=True)
class Hyperparameters:
    """How an encoder trains best."""

    epochs: int
    batch_size: int
    learning_rate: float
    head_rate: float = 2e-3
    adam_epsilon: float = 1e-8
    weight_decay: float = 0.01


@dataclass(frozen=True)
class InitialWeights:
    """An encoder before training."""

    architecture: str
    tokenizer_config: TokenizerConfig
    tokenizer: Tokenizer
    config: dict[str, Any]
    weights: Weights
    width: int | None  # of b, or None if b holds the logits and needs no MLP
    hub_files: Files = field(default_factory=dict)  # see Member


class Encoder(nn.Module):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__()

    @staticmethod
    def start(
        settings: Settings, texts: Sequence[str], classes: int, base: Member | None
    ) -> InitialWeights:
        """For built-in encoders: a vocabulary that covers `texts`, keeping what `base` knows."""
        raise NotImplementedError

    def prepare(self, layers: int | None) -> Hyperparameters:
        """Freeze what should not learn, and say how to train the rest."""
        raise NotImplementedError

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        """(posts, width). With `states`, the ids are row numbers of `frozen_states`."""
        raise NotImplementedError

    def frozen_states(self, tokens: Tokens) -> Tensor | None:
        """What the frozen layers make of each token, if that is worth keeping between epochs."""
        return None

    def attention(self, tokens: Tokens) -> Tensor | None:
        """For one post, the attention that the last layer pays to each token."""
        return None

    def on_device(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=next(self.parameters()).device)

    def mean_pool(self, states: Tensor, tokens: Tokens) -> Tensor:
        """(tokens, width) to (posts, width). A product, as a GPU's scattered sums vary by run."""
        shares = np.zeros((len(tokens), len(tokens.ids)), np.float32)
        owners = tokens.owners
        shares[owners, np.arange(len(owners))] = 1 / tokens.lengths[owners]
        with torch.autocast(states.device.type, enabled=False):
            return self.on_device(shares) @ states.float()


def adopt(module: nn.Module, weights: Weights) -> None:
    """Give a module its own copy of the weights. It may have been built on the meta device."""
    module.load_state_dict({name: torch.tensor(w) for name, w in weights.items()}, assign=True)


def weights_of(module: nn.Module) -> Weights:
    return {name: value.cpu().contiguous().numpy() for name, value in module.state_dict().items()}


def copy_rows(table: np.ndarray, names: list[str], old: np.ndarray, old_names: list[str]) -> None:
    """Copy each row of an old table to its name's place in a table of a larger vocabulary."""
    places = {name: place for place, name in enumerate(names)}
    table[[places[name] for name in old_names], : old.shape[1]] = old


def encode_in_batches(
    encode: Callable[[Tokens], Tensor], tokens: Tokens, batches: list[np.ndarray]
) -> Tensor:
    """(posts, width), in the order of `tokens`. Each post's number is in one of the batches."""
    if len(batches) == 1:
        return encode(tokens)
    vectors = torch.cat([encode(tokens.take(posts)) for posts in batches])
    places = np.argsort(np.concatenate(batches))
    return vectors[torch.tensor(places, device=vectors.device)]


def padded(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Where each place of a (posts, longest) grid finds its token, and whether it has one."""
    places = np.arange(max(1, tokens.lengths.max()))
    real = places < tokens.lengths[:, None]
    return np.where(real, tokens.offsets[:-1, None] + places, 0), real
