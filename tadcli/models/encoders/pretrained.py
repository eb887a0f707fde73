"""Fetching a Hugging Face encoder, and choosing the code that runs it."""

import json
import os
import re
from pathlib import Path
from typing import Any

import torch

from tadcli.errors import TadError
from tadcli.models.device import is_out_of_memory
from tadcli.models.encoders.base import InitialWeights, weights_of
from tadcli.models.settings import Settings
from tadcli.models.store import Files, Weights, nested
from tadcli.models.tokenizers import TokenizerConfig, open_tokenizer

_TUNED = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_TOKENIZER_FILES = ("*token*.json", "vocab.*", "merges.txt", "bpe.codes", "*.model", "config.json")
_CONFIG_FILES = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
_FEWEST_TOKENS = 20  # a tokenizer that was saved without its vocabulary has about five
_LOG_IN = "run `hf auth login` or set HF_TOKEN"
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
    if not Path(name).is_dir():
        return _download(name)
    if not Path(name, "config.json").is_file():
        raise TadError(
            f"{name} has no config.json, so it is no Hugging Face encoder. "
            "To go on from a tadcli model, give it to `adapt` as `model=`."
        )
    return Path(name)


def _download(name: str) -> Path:
    from huggingface_hub import errors, snapshot_download, try_to_load_from_cache, utils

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
    except errors.GatedRepoError:
        raise TadError(
            f"{name} is a gated model. Ask for access at https://huggingface.co/{name}, "
            f"then {_LOG_IN}."
        ) from None
    except errors.RepositoryNotFoundError:
        raise TadError(
            f"Hugging Face has no public model {name}, and no folder has that name. "
            f"Check the spelling. If the model is private, {_LOG_IN}."
        ) from None
    except Exception as error:  # the hub's errors, and those of the HTTP library under it
        reason = _first_line(error)
    raise TadError(
        f"Cannot get the encoder {name} ({reason}). Check its name and the network, "
        'give `encoder=` a folder, or use `encoder="linear"`, which needs no download.'
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0][:300].rstrip(".:")


def start(name: str, settings: Settings) -> InitialWeights:
    folder = fetch(name)
    try:
        return _load(folder, settings.max_tokens)
    except Exception as error:  # each loader underneath has error types of its own
        if is_out_of_memory(error):
            raise
        raise TadError(
            f"Cannot load the encoder {name}: {_first_line(error)}. "
            "Get all of its files again, or try another `encoder=`."
        ) from None


def _load(folder: Path, max_tokens: int) -> InitialWeights:
    config = json.loads((folder / "config.json").read_bytes())
    # RoBERTa numbers positions from just past the padding id.
    skipped = 0 if config["model_type"] in ("bert", "distilbert") else 2
    limit = min(max_tokens, config.get("max_position_embeddings", 514) - skipped)
    hub_files = {p.name: p.read_bytes() for name in _TOKENIZER_FILES for p in folder.glob(name)}
    tokenizer_config, files = _tokenizer_files(folder, hub_files, config, limit)
    tokenizer = open_tokenizer(tokenizer_config, files)
    if _is_plain_bert(config):
        architecture = "bert"
        config, weights = _as_bert(config, _state(folder), limit)
        rows, width = weights["words"].shape
    else:
        architecture = "transformer"
        net = _load_with_transformers(folder)
        config = json.loads(net.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        weights = nested("net", weights_of(net))
        rows, width = getattr(net.config, "vocab_size", None), net.config.hidden_size
    _check_vocabulary(tokenizer, rows)
    configs = {name: hub_files[name] for name in _CONFIG_FILES if name in hub_files}
    return InitialWeights(
        architecture, tokenizer_config, tokenizer, config, weights, width, configs
    )


def _is_plain_bert(config: dict[str, Any]) -> bool:
    """Whether tadcli's own, faster code computes exactly this architecture."""
    return (
        config["model_type"] in _TUNED
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not config.get("auto_map")
    )


def _tokenizer_files(
    folder: Path, files: Files, config: dict[str, Any], limit: int
) -> tuple[TokenizerConfig, Files]:
    named = json.loads(files.get("tokenizer_config.json", "{}")).get("tokenizer_class")
    if (named or config.get("tokenizer_class")) == "BertweetTokenizer":
        _require_files(files, "vocab.txt", "bpe.codes")
        return TokenizerConfig("python-subwords", min(limit, 128), "bertweet-2020"), files
    if _is_plain_bert(config) and "tokenizer.json" in files:
        return TokenizerConfig("subwords", limit), {"tokenizer.json": files["tokenizer.json"]}
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if "tokenizer.json" not in files:  # transformers makes up an empty part for a missing file
        names = loaded.vocab_files_names
        _require_files(
            files, *(names[part] for part in ("vocab_file", "merges_file") if part in names)
        )
    if backend := getattr(loaded, "backend_tokenizer", None):
        return TokenizerConfig("subwords", limit), {"tokenizer.json": backend.to_str().encode()}
    return TokenizerConfig("python-subwords", limit), files


def _require_files(files: Files, *names: str) -> None:
    if missing := [name for name in names if name not in files]:
        raise ValueError(f"its tokenizer's files are missing ({', '.join(missing)})")


def _check_vocabulary(tokenizer: Any, embeddings: int | None) -> None:
    tokens = tokenizer.vocabulary_size()
    if tokens < _FEWEST_TOKENS:
        raise ValueError(f"its tokenizer knows only {tokens} tokens")
    if embeddings and tokens > embeddings:
        raise ValueError(
            f"its tokenizer has {tokens:,} tokens, but its weights only {embeddings:,}"
        )


def _load_with_transformers(folder: Path) -> Any:
    import transformers

    from tadcli.models.encoders.transformer import auto_class

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    net, report = auto_class(config).from_pretrained(
        folder,
        trust_remote_code=False,
        dtype="float32",
        ignore_mismatched_sizes=True,  # to list them below
        output_loading_info=True,
    )
    random = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    needed = sorted(name for name in random if "pooler" not in name)  # tadcli pools by the mean
    if needed:
        raise _misfit(needed[0])
    return net


def _misfit(name: str) -> ValueError:
    return ValueError(f"its weights do not fit its config.json ({name} is missing or misshapen)")


def _state(folder: Path) -> dict[str, torch.Tensor]:
    """The weights under transformers' names. Importing it takes seconds, so it is a last resort."""
    from safetensors.torch import load_file

    if not (folder / "model.safetensors").exists():
        return _load_with_transformers(folder).state_dict()
    state = {}
    for name, weight in load_file(folder / "model.safetensors").items():
        name = re.sub(r"^\w*bert\w*\.", "", name)  # the prefix of a model with a head
        state[name.replace(".gamma", ".weight").replace(".beta", ".bias")] = weight
    return state


def _as_bert(
    config: dict[str, Any], state: dict[str, torch.Tensor], limit: int
) -> tuple[dict[str, Any], Weights]:
    distil = config["model_type"] == "distilbert"

    def weight(name: str) -> torch.Tensor:
        if name not in state:
            raise _misfit(name)
        return state[name].float()

    first = 0 if distil or config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weight("embeddings.position_embeddings.weight")[first : first + limit]
    if positions.shape != (limit, config["dim" if distil else "hidden_size"]):
        raise _misfit("embeddings.position_embeddings.weight")
    if not distil:  # every token of a post is of type 0
        positions = positions + weight("embeddings.token_type_embeddings.weight")[0]
    ours = {"words": weight("embeddings.word_embeddings.weight"), "positions": positions}
    depth = config["n_layers" if distil else "num_hidden_layers"]
    for end in ("weight", "bias"):
        ours[f"norm.{end}"] = weight(f"embeddings.LayerNorm.{end}")
        for i in range(depth):
            stem = f"{'transformer' if distil else 'encoder'}.layer.{i}"
            parts = {}
            for our_name, (in_bert, in_distilbert) in _LAYER_PARTS.items():
                parts[our_name] = weight(f"{stem}.{in_distilbert if distil else in_bert}.{end}")
            parts["qkv"] = torch.cat([parts.pop(part) for part in ("query", "key", "value")])
            ours |= {f"layers.{i}.{part}.{end}": value for part, value in parts.items()}
    shape = {
        "depth": depth,
        "heads": config["n_heads" if distil else "num_attention_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }
    return shape, {name: value.numpy() for name, value in ours.items()}
