"""BERT, RoBERTa and DistilBERT, tuned for short posts.

A batch's tokens lie end to end, so only attention ever sees padding. There is no dropout, and the
frozen lower layers run once instead of once an epoch.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tadcli.models.encoders.base import Encoder, Hyperparameters, adopt, encode_in_batches, padded
from tadcli.models.settings import ALL
from tadcli.models.store import Weights
from tadcli.progress import track
from tadcli.text.tokens import Tokens

STATE_BUDGET = 2**29  # numbers; past this, the frozen layers run again each epoch
ROW_STEP = 32  # every new shape of product costs a kernel, compiled and kept, so shapes must recur

Grid = tuple[Tensor, Tensor, Tensor]  # from tokens to the padded grid, back again, and the mask


def fine_tuning(width: int, everything: bool) -> Hyperparameters:
    """Wider models, and more of a model, take smaller steps."""
    rate = 4e-4 * min(1, 384 / width) ** 2 / (4 if everything else 1)
    return Hyperparameters(epochs=3, batch_size=32, learning_rate=rate)


def frozen_layers(depth: int, layers: int | None) -> int:
    return 0 if layers == ALL else depth // 2 if layers is None else max(0, depth - layers)


class Layer(nn.Module):
    def __init__(self, width: int, inner: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mix_norm = nn.LayerNorm(width, epsilon)
        self.up = nn.Linear(width, inner)
        self.down = nn.Linear(inner, width)
        self.down_norm = nn.LayerNorm(width, epsilon)

    def attend(self, x: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
        spread, _, mask = grid
        qkv = self.qkv(x).index_select(0, spread).view(len(mask), mask.shape[-1], 3, self.heads, -1)
        query, key, value = qkv.permute(2, 0, 3, 1, 4)  # each (posts, heads, longest, head width)
        # On posts this short, plain products beat the fused kernel's backward pass.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
        return (scores + mask.to(scores.dtype)).softmax(-1), value

    def forward(self, x: Tensor, grid: Grid) -> Tensor:  # (tokens, width)
        attention, value = self.attend(x, grid)
        mixed = (attention @ value).transpose(1, 2).reshape(-1, x.shape[1]).index_select(0, grid[1])
        x = self.mix_norm(x + self.mix(mixed))
        return self.down_norm(x + self.down(functional.gelu(self.up(x))))


class Bert(Encoder):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(config, weights)
        inner, self.width = weights["layers.0.up.weight"].shape
        self.frozen = 0
        with torch.device("meta"):
            self.words = nn.Parameter(torch.empty(weights["words"].shape))
            self.positions = nn.Parameter(torch.empty(weights["positions"].shape))
            self.norm = nn.LayerNorm(self.width, config["epsilon"])
            self.layers = nn.ModuleList(
                Layer(self.width, inner, config["heads"], config["epsilon"])
                for _ in range(config["depth"])
            )
            # A Hugging Face classifier reads its first token, through a layer with this activation.
            self.pooler_activation = config.get("pooler")
            self.pooler = nn.Linear(self.width, self.width) if self.pooler_activation else None
        adopt(self, weights)

    def prepare(self, layers: int | None) -> Hyperparameters:
        self.frozen = frozen_layers(len(self.layers), layers)
        self.requires_grad_(layers == ALL)
        self.layers[self.frozen :].requires_grad_(True)
        if self.pooler:
            self.pooler.requires_grad_(True)
        return fine_tuning(self.width, everything=not self.frozen)

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        batches = tokens.by_length(len(tokens))  # one, unless long posts would pad the others
        return encode_in_batches(partial(self._encode, states=states), tokens, batches)

    def _encode(self, tokens: Tokens, states: Tensor | None) -> Tensor:
        if states is None:
            x = self._through(self.layers, self._embed(tokens), tokens)
        else:
            x = self._through(
                self.layers[self.frozen :], states[self.on_device(tokens.ids)], tokens
            )
        if self.pooler:
            first = self.pooler(x[self.on_device(tokens.offsets[:-1])])
            return first.tanh() if self.pooler_activation == "tanh" else first.relu()
        return self.mean_pool(x, tokens)

    @torch.no_grad()
    def frozen_states(self, tokens: Tokens) -> Tensor | None:
        if not self.frozen or len(tokens.ids) * self.width > STATE_BUDGET:
            return None
        rows = tokens.numbered()
        states = self.words.new_empty((len(tokens.ids), self.width), dtype=self._dtype())
        with track("Reading", len(tokens)) as advance:
            for posts in tokens.by_length(32):
                batch = tokens.take(posts)
                x = self._through(self.layers[: self.frozen], self._embed(batch), batch)
                states[self.on_device(rows.take(posts).ids)] = x.to(states.dtype)
                advance(len(posts))
        return states

    def attention(self, tokens: Tokens) -> Tensor:
        *lower, last = self.layers
        x = self._through(lower, self._embed(tokens), tokens)
        return last.attend(x, self._grid(tokens))[0][0].mean((0, 1))  # type: ignore[operator]

    def _dtype(self) -> torch.dtype:
        device = self.words.device.type
        return torch.bfloat16 if torch.is_autocast_enabled(device) else torch.float32

    def _embed(self, tokens: Tokens) -> Tensor:
        x = functional.embedding(self.on_device(tokens.ids), self.words)
        x = x + functional.embedding(self.on_device(tokens.positions), self.positions)
        return self.norm(x).to(self._dtype())

    def _grid(self, tokens: Tokens) -> Grid:
        places, real = padded(tokens)
        mask = np.where(real, 0, -1e9).astype(np.float32)[:, None, None]
        back = np.pad(np.flatnonzero(real), (0, -len(tokens.ids) % ROW_STEP))
        return self.on_device(places.ravel()), self.on_device(back), self.on_device(mask)

    def _through(self, layers: Iterable[nn.Module], x: Tensor, tokens: Tokens) -> Tensor:
        grid = self._grid(tokens)
        x = functional.pad(x, (0, 0, 0, len(grid[1]) - len(x)))
        for layer in layers:
            x = layer(x, grid)
        return x[: len(tokens.ids)]


ENCODER = Bert
