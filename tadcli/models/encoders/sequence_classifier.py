"""A Hugging Face sequence classifier up to its last layer, which is the member's head."""

from typing import Any

from torch import Tensor, nn

from tadcli.models.encoders.base import Hyperparameters, weights_of
from tadcli.models.encoders.transformer import Transformer, build_net
from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens


def find_last_layer(net: Any) -> str:
    """The name of the layer that gives a classifier's logits."""
    names = [
        name
        for name, module in net.named_modules()
        if isinstance(module, nn.Linear) and module.out_features == net.config.num_labels
    ]
    if not names:
        raise ValueError("it has no linear layer that gives its classes")
    return names[-1]


def remove_last_layer(net: Any) -> Weights:
    """Returns that layer as a head. The net's logits are then the vector that the head takes."""
    name = find_last_layer(net)
    layer = net.get_submodule(name)
    net.set_submodule(name, nn.Identity())
    weights = weights_of(layer)
    zeros = layer.weight.new_zeros(layer.out_features).numpy()
    return {"out": weights["weight"], "bias": weights.get("bias", zeros)}


class SequenceClassifier(Transformer):
    def _build(self, config: dict[str, Any]) -> Any:
        from transformers import AutoModelForSequenceClassification

        net = build_net(config, AutoModelForSequenceClassification)
        remove_last_layer(net)
        if net.config.pad_token_id is None:  # or a decoder refuses batches
            net.config.pad_token_id = -1
        return net

    def prepare(self, layers: int | None) -> Hyperparameters:
        usual = super().prepare(layers)
        for name, parameter in self.net.named_parameters():
            if "pooler" in name or not name.startswith(f"{self.net.base_model_prefix}."):
                parameter.requires_grad_(True)
        return usual

    def _encode(self, tokens: Tokens) -> Tensor:
        return self._run(tokens)[0].logits


ENCODER = SequenceClassifier
