"""Mean pooling and the MLP, expressed in the weights of a stock DistilBERT classifier.

That classifier reads its first token through a ReLU layer. So one more transformer layer is added,
whose attention is uniform and whose values are the MLP's hidden units before their ReLU. It puts
their mean over the post on the first token. Two things stand in its way:

- The residual adds the token's own state. The values are amplified until that does not count.
- Layer normalisation divides by the vector's length. The spare dimensions hold large constants,
  so that the length is the same for every post.

The logits come out within about 0.001, and every number stays in the range of float16.
"""

from dataclasses import replace

import msgspec
import numpy as np

from tadcli.models.member import Member
from tadcli.models.store import Weights, nested

AMPLIFICATION = 256
CONSTANT = 128 * AMPLIFICATION


def max_hidden_units(width: int) -> int:
    """How wide an MLP may be. The other dimensions are needed for the constants."""
    return width * 3 // 4


def pool_in_a_layer(member: Member) -> Member:
    """The same function as a `bert` member with an MLP computes, from its first token."""
    old = member.weights
    hidden, width = old["head.text"].shape
    depth = member.card.config["depth"]
    layer = _pooling_layer(old["head.text"], old["head.text_bias"], old["encoder.layers.0.up.bias"])
    # Normalisation subtracts the same mean from each dimension. The one that is zero shows it.
    pooler = np.zeros((width, width), np.float32)
    pooler[:hidden, :hidden] = np.eye(hidden)
    pooler[:hidden, hidden] = -1
    weights = {name: w for name, w in old.items() if not name.startswith("head.text")}
    weights |= nested(f"encoder.layers.{depth}", layer)
    weights["encoder.pooler.weight"] = pooler
    weights["encoder.pooler.bias"] = np.zeros(width, np.float32)
    weights["head.out"] = np.pad(old["head.out"], ((0, 0), (0, width - hidden)))
    config = member.card.config | {"depth": depth + 1, "pooler": "relu"}
    card = msgspec.structs.replace(member.card, config=config)
    return replace(member, card=card, weights=weights, hub_files={})


def _pooling_layer(weight: np.ndarray, bias: np.ndarray, inner_bias: np.ndarray) -> Weights:
    """Its dimensions are the hidden units, one that is zero, and pairs of constants."""
    hidden, width = weight.shape
    inner = len(inner_bias)
    pairs = (width - hidden - 1) // 2
    constants = np.zeros(width)
    constants[width - 2 * pairs :] = np.tile([CONSTANT, -CONSTANT], pairs)
    values = slice(2 * width, 2 * width + hidden)  # queries and keys stay zero
    qkv_weight, qkv_bias = np.zeros((3 * width, width)), np.zeros(3 * width)
    qkv_weight[values], qkv_bias[values] = weight, bias
    gain = np.zeros(width)
    gain[: hidden + 1] = constants.std() / AMPLIFICATION
    layer = {
        "qkv.weight": qkv_weight,
        "qkv.bias": qkv_bias,
        "mix.weight": AMPLIFICATION * np.eye(width),
        "mix.bias": constants,
        "mix_norm.weight": np.ones(width),
        "mix_norm.bias": np.zeros(width),
        "up.weight": np.zeros((inner, width)),
        "up.bias": np.zeros(inner),
        "down.weight": np.zeros((width, inner)),
        "down.bias": np.zeros(width),
        "down_norm.weight": gain,
        "down_norm.bias": np.zeros(width),
    }
    return {name: value.astype(np.float32) for name, value in layer.items()}
