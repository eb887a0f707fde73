"""The weights of BERT and its kin, from transformers' names to tadcli's and back."""

from typing import Any

import numpy as np
import torch

from tadcli.models.store import Weights

_TUNED = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_LAYER_PARTS = {  # our name: BERT's, DistilBERT's
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "mix": ("attention.output.dense", "attention.out_lin"),
    "mix_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "down_norm": ("output.LayerNorm", "output_layer_norm"),
}
_QKV = ("query", "key", "value")
_WORDS = "embeddings.word_embeddings.weight"
_POSITIONS = "embeddings.position_embeddings.weight"
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"


def is_plain_bert(config: dict[str, Any]) -> bool:
    """Whether tadcli's own, faster code computes exactly this architecture."""
    return (
        config["model_type"] in _TUNED
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not config.get("auto_map")
    )


def find_pooler(model_type: str) -> tuple[str, str]:
    """The name and the activation of the layer that a classifier applies to its first token."""
    if model_type == "bert":
        return "bert.pooler.dense", "tanh"
    if model_type == "distilbert":
        return "pre_classifier", "relu"
    return "classifier.dense", "tanh"


def misfit(name: str) -> ValueError:
    return ValueError(f"its weights do not fit its config.json ({name} is missing or misshapen)")


def from_transformers(
    config: dict[str, Any], state: dict[str, torch.Tensor], limit: int
) -> tuple[dict[str, Any], Weights]:
    """The configuration and the weights of a `bert` encoder that reads `limit` tokens."""
    distil = config["model_type"] == "distilbert"

    def weight(name: str) -> torch.Tensor:
        if name not in state:
            raise misfit(name)
        return state[name].float()

    first = _first_position(config)
    positions = weight(_POSITIONS)[first : first + limit]
    if positions.shape != (limit, config["dim" if distil else "hidden_size"]):
        raise misfit(_POSITIONS)
    if not distil:  # every token of a post is of type 0
        positions = positions + weight(_TOKEN_TYPES)[0]
    ours = {"words": weight(_WORDS), "positions": positions}
    depth = config["n_layers" if distil else "num_hidden_layers"]
    for end in ("weight", "bias"):
        ours[f"norm.{end}"] = weight(f"embeddings.LayerNorm.{end}")
        for i in range(depth):
            parts = {
                part: weight(f"{name}.{end}") for part, name in _layer_names(i, distil).items()
            }
            parts["qkv"] = torch.cat([parts.pop(part) for part in _QKV])
            ours |= {f"layers.{i}.{part}.{end}": value for part, value in parts.items()}
    shape = {
        "depth": depth,
        "heads": config["n_heads" if distil else "num_attention_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }
    return shape, {name: value.numpy() for name, value in ours.items()}


def to_transformers(config: dict[str, Any], weights: Weights) -> Weights:
    """Undo `from_transformers`, for a model of this configuration."""
    distil = config["model_type"] == "distilbert"
    first = _first_position(config)
    # The last position is repeated, so that a post that was not cut still gets an answer.
    beyond = config["max_position_embeddings"] - first - len(weights["positions"])
    positions = np.pad(weights["positions"], ((first, beyond), (0, 0)), mode="edge")
    theirs = {_WORDS: weights["words"], _POSITIONS: positions}
    if not distil:
        theirs[_TOKEN_TYPES] = np.zeros((config["type_vocab_size"], positions.shape[1]), np.float32)
    for end in ("weight", "bias"):
        theirs[f"embeddings.LayerNorm.{end}"] = weights[f"norm.{end}"]
        for i in range(config["n_layers" if distil else "num_hidden_layers"]):
            qkv = dict(zip(_QKV, np.split(weights[f"layers.{i}.qkv.{end}"], 3), strict=True))
            for part, name in _layer_names(i, distil).items():
                ours = qkv[part] if part in qkv else weights[f"layers.{i}.{part}.{end}"]
                theirs[f"{name}.{end}"] = ours
    return theirs


def _first_position(config: dict[str, Any]) -> int:
    """RoBERTa numbers positions from just past the padding id."""
    return 0 if config["model_type"] in ("bert", "distilbert") else config["pad_token_id"] + 1


def _layer_names(number: int, distil: bool) -> dict[str, str]:
    stem = f"transformer.layer.{number}" if distil else f"encoder.layer.{number}"
    return {
        part: f"{stem}.{in_distilbert if distil else in_bert}"
        for part, (in_bert, in_distilbert) in _LAYER_PARTS.items()
    }
