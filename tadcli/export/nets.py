"""A member's weights in transformers' own classes."""

import json
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from tadcli.errors import TadError
from tadcli.models.encoders import bert_weights
from tadcli.models.encoders.base import adopt, weights_of
from tadcli.models.encoders.sequence_classifier import find_last_layer, remove_last_layer
from tadcli.models.encoders.transformer import build_net
from tadcli.models.hub import USUAL_MAX_TOKENS
from tadcli.models.member import Member
from tadcli.models.store import nested, within
from tadcli.models.task import Task


def has_stock_head(member: Member) -> bool:
    """Whether it pools and classifies as a sequence classifier of transformers does."""
    return "head.text" not in member.weights


def build_encoder(member: Member) -> Any:
    """The net that gives the states of the tokens, for a member that pools them by their mean."""
    weights = within("encoder", member.weights)
    if member.card.architecture == "transformer":
        net = build_net(member.card.config)
        adopt(net, within("net", weights))
        return net.eval()
    config = _describe_bert(member, "bert")
    net = build_net(config)
    net.pooler = None
    adopt(net, bert_weights.to_transformers(config, weights))
    return net.eval()


def build_classifier(member: Member, task: Task) -> Any:
    """The sequence classifier, for a member with a stock head."""
    weights = within("encoder", member.weights)
    if member.card.architecture == "bert":
        config = _own_config(member) or _describe_bert(member, "distilbert")
        net = _untrained_classifier(config, task)
        state = nested(net.base_model_prefix, bert_weights.to_transformers(config, weights))
        pooler, _ = bert_weights.find_pooler(config["model_type"])
        state |= nested(pooler, within("pooler", weights))
    else:
        net = _untrained_classifier(member.card.config, task)
        state = within("net", weights)
    last_layer = find_last_layer(net)
    state[f"{last_layer}.weight"] = member.weights["head.out"]
    if net.get_submodule(last_layer).bias is not None:
        state[f"{last_layer}.bias"] = member.weights["head.bias"]
    elif np.any(member.weights["head.bias"]):
        raise TadError(
            f"{type(net).__name__} has no bias in its last layer, and this model has learned one. "
            'Export it with `to="onnx"`.'
        )
    adopt(net, state)
    return net.eval()


def add_stock_head(member: Member, task: Task) -> Member:
    """A `transformer` member with the untrained head of its architecture in place of its MLP."""
    config = dict(member.card.config)
    if "classifier_pooling" in config:  # ModernBERT can go on pooling by the mean
        config["classifier_pooling"] = "mean"
    try:
        net = _untrained_classifier(config, task)
    except ValueError:
        raise TadError(
            f'transformers has no classifier for {config["model_type"]}. Export with `to="onnx"`.'
        ) from None
    encoder = {name: torch.tensor(w) for name, w in within("encoder.net", member.weights).items()}
    net.base_model.load_state_dict(encoder, strict=False)  # one may have a pooler, and one not
    head = remove_last_layer(net)
    card = msgspec.structs.replace(
        member.card, architecture="sequence_classifier", config=_with_labels(config, task)
    )
    weights = nested("encoder.net", weights_of(net)) | nested("head", head)
    return replace(member, card=card, weights=weights)


def _untrained_classifier(config: dict[str, Any], task: Task) -> Any:
    return build_net(_with_labels(config, task), AutoModelForSequenceClassification)


def _with_labels(config: dict[str, Any], task: Task) -> dict[str, Any]:
    dropped = ("num_labels", "_num_labels", "auto_map")
    kept = {key: value for key, value in config.items() if key not in dropped}
    kind = "multi_label" if task.multi_label else "single_label"
    return kept | {
        "id2label": {str(place): label for place, label in enumerate(task.labels)},
        "label2id": {label: place for place, label in enumerate(task.labels)},
        "problem_type": f"{kind}_classification",
    }


def _own_config(member: Member) -> dict[str, Any]:
    return json.loads(member.hub_files.get("config.json", "{}"))


def _describe_bert(member: Member, model_type: str) -> dict[str, Any]:
    """A configuration of BERT or DistilBERT. Both fit the weights of any `bert` encoder."""
    own = member.card.config
    inner, width = member.weights["encoder.layers.0.up.weight"].shape
    config = {
        "model_type": model_type,
        "vocab_size": len(member.weights["encoder.words"]),
        "max_position_embeddings": max(USUAL_MAX_TOKENS, member.card.tokenizer.max_tokens),
    }
    if model_type == "distilbert":
        sizes = {"dim": width, "hidden_dim": inner}
        return config | sizes | {"n_layers": own["depth"], "n_heads": own["heads"]}
    return config | {
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": own["depth"],
        "num_attention_heads": own["heads"],
        "layer_norm_eps": own["epsilon"],
        "type_vocab_size": 1,
    }
