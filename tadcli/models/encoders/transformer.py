"""Any other Hugging Face encoder, run by transformers itself."""

from typing import Any

from torch import Tensor, nn

from tadcli.models.encoders.base import Encoder, Hyperparameters, adopt, padded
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


class Transformer(Encoder):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        from transformers import AutoConfig

        super().__init__(config, weights)
        # A configuration can name code to fetch, as a class or as a kernel. Neither is followed.
        built = AutoConfig.for_model(
            **{k: v for k, v in config.items() if "_implementation" not in k}
        )
        self.net = auto_class(built).from_config(
            built, trust_remote_code=False, attn_implementation="eager", dtype="float32"
        )
        adopt(self, weights)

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
        ids, mask = self.on_device(tokens.ids[places]).long(), self.on_device(real)
        return self.net(input_ids=ids, attention_mask=mask.long(), **options), mask

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        output, mask = self._run(tokens)
        return self.mean_pool(output.last_hidden_state[mask], tokens)

    def attention(self, tokens: Tokens) -> Tensor | None:
        maps = getattr(self._run(tokens, output_attentions=True)[0], "attentions", None)
        return maps[-1][0].mean((0, 1)) if maps else None


ENCODER = Transformer
