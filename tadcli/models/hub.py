"""A Hugging Face sequence classifier as a member, with its own head, pooling and tokenizer."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from tadcli.errors import TadError
from tadcli.models.encoders import bert_weights, pretrained
from tadcli.models.encoders.base import weights_of
from tadcli.models.encoders.sequence_classifier import remove_last_layer
from tadcli.models.member import Member, MemberCard
from tadcli.models.store import Files, Weights, nested
from tadcli.models.tokenizers import TokenizerConfig, open_tokenizer
from tadcli.records.record import class_names, clean_label

USUAL_MAX_TOKENS = 512  # where neither the tokenizer nor the positions set a limit
_NO_LIMIT = 10**9  # transformers writes 1e30 for none
_PROBE = "Late again, and nobody says why!"
_USE_ITS_LOG = "Read a log of its answers with `tadcli collect` instead."


def load_classifier(name: str) -> tuple[Member, dict[str, Any]]:
    """The member, and the classifier's configuration. No code or pickle of the folder is run."""
    folder = pretrained.fetch(name, classifier=True)
    with pretrained.load_errors(f"the classifier {name}", "Get all of its files again."):
        _refuse_unfit(name, folder, json.loads((folder / "config.json").read_bytes()))
        return _load(name, folder)


def read_labels(name: str, config: dict[str, Any]) -> list[str]:
    places = range(len(config["id2label"]))
    labels = [clean_label(config["id2label"].get(str(place))) or "" for place in places]
    if "" in labels or len(class_names(labels)) < len(labels):
        raise TadError(
            f"{name} does not give each class a name of its own. Mend id2label in its config.json."
        )
    return labels


def is_multi_label(config: dict[str, Any]) -> bool:
    return config.get("problem_type") == "multi_label_classification"


def _refuse_unfit(name: str, folder: Path, config: dict[str, Any]) -> None:
    if "AutoModelForSequenceClassification" in config.get("auto_map", {}):
        raise TadError(f"{name} needs its own code, which tadcli never runs. {_USE_ITS_LOG}")
    kinds = config.get("architectures") or []
    if kinds and not pretrained.is_classifier(config):
        raise TadError(
            f"{name} is a {kinds[0]}, not a sequence classifier. "
            "To train a classifier on it, give it as `encoder=`."
        )
    outputs = config.get("num_labels") or len(config.get("id2label", ()))
    if config.get("problem_type") == "regression" or (outputs == 1 and not is_multi_label(config)):
        raise TadError(
            f"{name} has a regression head: it gives a score, not a class. {_USE_ITS_LOG}"
        )
    if config.get("quantization_config"):
        raise TadError(f"{name} is quantised. Give the model that it was made from.")
    if any(folder.glob("pytorch_model*.bin")) and not any(folder.glob("model*.safetensors")):
        raise TadError(
            f"The weights of {name} are a pickle, which can run code. If you trust it, open it "
            "with transformers, and `save_pretrained` the model and its tokenizer to a new folder."
        )


def _load(name: str, folder: Path) -> tuple[Member, dict[str, Any]]:
    from transformers import AutoModelForSequenceClassification

    net = pretrained.load_net(folder, AutoModelForSequenceClassification, use_safetensors=True)
    config = pretrained.config_of(net)
    their_tokenizer = pretrained.load_tokenizer(folder)
    hub_files = _saved_files(their_tokenizer) | {"config.json": json.dumps(config).encode()}
    limit = _max_tokens(config, their_tokenizer.model_max_length)
    is_fast = hasattr(their_tokenizer, "backend_tokenizer")
    tokenizer_config = TokenizerConfig(
        "subwords" if is_fast else "python-subwords",
        limit,
        normalisation="none",
        keeps_end=their_tokenizer.truncation_side == "left",
        reads_special_tokens=not their_tokenizer.split_special_tokens,
    )
    files = {"tokenizer.json": hub_files.pop("tokenizer.json")} if is_fast else hub_files
    tokenizer = open_tokenizer(tokenizer_config, files)
    pretrained.check_vocabulary(tokenizer, config.get("vocab_size"))

    with torch.inference_mode():
        expected = net(**their_tokenizer(_PROBE, return_tensors="pt")).logits.numpy()
        head = remove_last_layer(net)
        b = net(input_ids=torch.tensor(tokenizer([_PROBE]).ids[None]).long()).logits.numpy()
    if abs(b @ head["out"].T + head["bias"] - expected).max() > 1e-3:
        raise TadError(f"tadcli cannot compute {name} as transformers does. {_USE_ITS_LOG}")

    if bert_weights.is_plain_bert(config):
        architecture = "bert"
        own_config, encoder = _as_bert(net, config, limit)
    else:
        architecture = "sequence_classifier"
        own_config, encoder = config, nested("net", weights_of(net))
    card = MemberCard(
        encoder=name, architecture=architecture, tokenizer=tokenizer_config, config=own_config
    )
    weights = nested("encoder", encoder) | nested("head", head)
    return Member(card, tokenizer, weights, hub_files=hub_files), config


def _as_bert(net: Any, config: dict[str, Any], limit: int) -> tuple[dict[str, Any], Weights]:
    own_config, weights = bert_weights.from_transformers(config, net.base_model.state_dict(), limit)
    pooler, activation = bert_weights.find_pooler(config["model_type"])
    weights |= nested("pooler", weights_of(net.get_submodule(pooler)))
    return own_config | {"pooler": activation}, weights


def _max_tokens(config: dict[str, Any], tokenizer_limit: int) -> int:
    limits = [tokenizer_limit, pretrained.count_positions(config) or _NO_LIMIT]
    return min(limits) if min(limits) < _NO_LIMIT else USUAL_MAX_TOKENS


def _saved_files(tokenizer: Any) -> Files:
    """transformers builds a tokenizer from several files, so tokenizer.json alone may differ."""
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
