"""Fetching a Hugging Face encoder, and choosing the code that runs it."""

import json
import os
import re
from pathlib import Path
from typing import Any

import torch

from tadcli.errors import TadError
from tadcli.models.encoders.base import InitialWeights, weights_of
from tadcli.models.settings import Settings
from tadcli.models.store import Files, Weights, nested
from tadcli.models.tokenizers import TokenizerConfig, open_tokenizer

_TUNED = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_TOKENIZER_FILES = ("*token*.json", "vocab.*", "merges.txt", "bpe.codes", "*.model", "config.json")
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


def fetch(name: str) -> Path:
    """The folder that holds the encoder, downloaded unless it is there already."""
    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            raise TadError(
                f"{name} has no config.json, so it is no Hugging Face encoder. "
                "To go on from a tadcli model, use `adapt --model`."
            )
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache, utils

    if not os.isatty(2):
        utils.disable_progress_bars()
    try:
        needed = ("config.json", "tokenizer.json", "model.safetensors")
        cached = [try_to_load_from_cache(name, file) for file in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        for weights in ("model*.safetensors*", "pytorch_model*.bin*"):
            folder = Path(snapshot_download(name, allow_patterns=[*_TOKENIZER_FILES, weights]))
            if any(folder.glob(weights)):
                return folder
        reason = "it has no PyTorch weights"
    except Exception as error:  # the hub's errors, and those of the HTTP library under it
        reason = str(error).strip().split("\n")[0][:200].rstrip(".:")
    raise TadError(
        f"Cannot get the encoder {name} ({reason}). Check its name and the network, "
        "give --encoder a folder, or use --encoder linear, which needs no download."
    )


def start(name: str, settings: Settings) -> InitialWeights:
    folder = fetch(name)
    try:
        config = json.loads((folder / "config.json").read_bytes())
        tuned = (
            config["model_type"] in _TUNED
            and config.get("hidden_act", config.get("activation")) == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
            and not config.get("auto_map")
        )
        # RoBERTa numbers positions from just past the padding id.
        skipped = 0 if config["model_type"] in ("bert", "distilbert") else 2
        limit = min(settings.max_tokens, config.get("max_position_embeddings", 514) - skipped)
        tokenizer_config, files = _tokenizer(folder, config, limit, tuned)
        if tuned:
            config, weights = _as_bert(config, _state(folder), limit)
            width = weights["words"].shape[1]
        else:
            net = _load_with_transformers(folder)
            config, weights = json.loads(net.config.to_json_string(False)), weights_of(net)
            config.pop("_name_or_path", None)
            weights, width = nested("net", weights), net.config.hidden_size
        tokenizer = open_tokenizer(tokenizer_config, files)
    except Exception as error:  # each loader underneath has error types of its own
        reason = str(error).strip().split("\n")[0]
        raise TadError(f"Cannot load the encoder {name}: {reason} Try another --encoder.") from None
    return InitialWeights(
        "bert" if tuned else "transformer", tokenizer_config, tokenizer, config, weights, width
    )


def _tokenizer(
    folder: Path, config: dict[str, Any], limit: int, tuned: bool
) -> tuple[TokenizerConfig, Files]:
    files = {p.name: p.read_bytes() for pattern in _TOKENIZER_FILES for p in folder.glob(pattern)}
    named = json.loads(files.get("tokenizer_config.json", "{}")).get("tokenizer_class")
    if (named or config.get("tokenizer_class")) == "BertweetTokenizer":
        return TokenizerConfig("python-subwords", min(limit, 128), "bertweet"), files
    if tuned and "tokenizer.json" in files:
        return TokenizerConfig("subwords", limit), {"tokenizer.json": files["tokenizer.json"]}
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if backend := getattr(loaded, "backend_tokenizer", None):
        return TokenizerConfig("subwords", limit), {"tokenizer.json": backend.to_str().encode()}
    return TokenizerConfig("python-subwords", limit), files


def _load_with_transformers(folder: Path) -> Any:
    import transformers

    from tadcli.models.encoders.transformer import auto_class

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return auto_class(config).from_pretrained(folder, trust_remote_code=False, dtype="float32")


def _state(folder: Path) -> dict[str, torch.Tensor]:
    """The weights under transformers' names. Importing it takes seconds, so it is a last resort."""
    from safetensors.torch import load_file

    if not (folder / "model.safetensors").exists():
        return _load_with_transformers(folder).state_dict()
    return {
        re.sub(r"^\w*bert\w*\.", "", name).replace(".gamma", ".weight").replace(".beta", ".bias"): w
        for name, w in load_file(folder / "model.safetensors").items()
    }


def _as_bert(
    config: dict[str, Any], state: dict[str, torch.Tensor], limit: int
) -> tuple[dict[str, Any], Weights]:
    distil = config["model_type"] == "distilbert"
    first = 0 if distil or config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = state["embeddings.position_embeddings.weight"][first : first + limit].float()
    if not distil:  # every token of a post is of type 0
        positions = positions + state["embeddings.token_type_embeddings.weight"][0]
    ours = {"words": state["embeddings.word_embeddings.weight"], "positions": positions}
    depth = config["n_layers" if distil else "num_hidden_layers"]
    for end in ("weight", "bias"):
        ours[f"norm.{end}"] = state[f"embeddings.LayerNorm.{end}"]
        for i in range(depth):
            stem = f"{'transformer' if distil else 'encoder'}.layer.{i}"
            parts = {
                our: state[f"{stem}.{their[distil]}.{end}"] for our, their in _LAYER_PARTS.items()
            }
            parts["qkv"] = torch.cat([parts.pop(part) for part in ("query", "key", "value")])
            ours |= {f"layers.{i}.{part}.{end}": value for part, value in parts.items()}
    shape = {
        "depth": depth,
        "heads": config["n_heads" if distil else "num_attention_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }
    return shape, {name: value.float().numpy() for name, value in ours.items()}
