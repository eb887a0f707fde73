"""Any other Hugging Face encoder, run by transformers itself."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tadcli.models.encoders.base import Encoder, Hyperparameters, adopt, encode_in_batches, padded
from tadcli.models.encoders.bert import fine_tuning, frozen_layers
from tadcli.models.settings import ALL
from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens


def auto_class(config: Any) -> Any:
    """The class that loads only the text encoder, where a model has more parts."""
    import transformers

    if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        return transformers.AutoModelForTextEncoding
    return transformers.AutoModel


def build_net(config: dict[str, Any], with_head: Any = None) -> Any:
    """An untrained text encoder, or with `with_head` a model of that auto class."""
    from transformers import AutoConfig

    # A configuration can name code to fetch, as a class or as a kernel. Neither is followed.
    plain = {key: value for key, value in config.items() if "_implementation" not in key}
    built = AutoConfig.for_model(**plain)
    return (with_head or auto_class(built)).from_config(
        built, trust_remote_code=False, attn_implementation="eager", dtype="float32"
    )


class Transformer(Encoder):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(config, weights)
        self.net = self._build(config)
        adopt(self, weights)
        self._may_pad = self._ignores_padding()

    def _build(self, config: dict[str, Any]) -> Any:
        return build_net(config)

    @torch.no_grad()
    def _ignores_padding(self) -> bool:
        """Convolutions and Fourier transforms, as in ConvBERT and FNet, reach past the mask."""
        posts = Tokens.of([range(8), range(16)])
        self.eval()
        alone = self._encode(posts.take(np.array([0])))
        beside_longer = self._encode(posts)[:1]
        self.train()
        return bool((alone - beside_longer).abs().max() <= 1e-4 * alone.abs().max())

    def prepare(self, layers: int | None) -> Hyperparameters:
        depth = self.net.config.num_hidden_layers
        stacks = [m for m in self.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        frozen = frozen_layers(depth, layers) if stacks else 0
        if frozen:
            self.requires_grad_(False)
            stacks[0][frozen:].requires_grad_(True)
        self.net.get_input_embeddings().requires_grad_(layers == ALL)
        return fine_tuning(self.net.config.hidden_size, everything=not frozen)

    def _run(self, tokens: Tokens, **options: bool) -> tuple[Any, Tensor]:
        places, real = padded(tokens)
        ids = self.on_device(tokens.ids[places]).long()
        mask = self.on_device(real)
        return self.net(input_ids=ids, attention_mask=mask.long(), **options), mask

    def _encode(self, tokens: Tokens) -> Tensor:
        output, mask = self._run(tokens)
        return self.mean_pool(output.last_hidden_state[mask], tokens)

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        batches = tokens.by_length(len(tokens)) if self._may_pad else tokens.by_equal_length()
        return encode_in_batches(self._encode, tokens, batches)

    def attention(self, tokens: Tokens) -> Tensor | None:
        maps = getattr(self._run(tokens, output_attentions=True)[0], "attentions", None)
        return maps[-1][0].mean((0, 1)) if maps else None


ENCODER = Transformer
