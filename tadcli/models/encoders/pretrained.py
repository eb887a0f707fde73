"""Fetching a Hugging Face encoder, and choosing the code that runs it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from tadcli.errors import TadError
from tadcli.models.device import is_out_of_memory
from tadcli.models.encoders import bert_weights
from tadcli.models.encoders.base import InitialWeights, weights_of
from tadcli.models.settings import Settings
from tadcli.models.store import Files, nested
from tadcli.models.tokenizers import TokenizerConfig, open_tokenizer
from tadcli.progress import log

_TOKENIZER_FILES = ("*token*.json", "vocab.*", "merges.txt", "bpe.codes", "*.model", "config.json")
_CONFIG_FILES = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
_FEWEST_TOKENS = 20  # a tokenizer that was saved without its vocabulary has about five
_LOG_IN = "run `hf auth login` or set HF_TOKEN"


def fetch(name: str, *, classifier: bool = False) -> Path:
    """The folder that holds the encoder or classifier, downloaded unless it is there already."""
    if not Path(name).is_dir():
        return _download(name, classifier)
    if not Path(name, "config.json").is_file():
        raise TadError(
            f"{name} has no config.json, so it is no Hugging Face encoder. "
            "To go on from a tadcli model, give it to `adapt` as `model=`."
        )
    return Path(name)


def _download(name: str, classifier: bool) -> Path:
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
    if classifier:
        raise TadError(
            f"There is no folder {name}, and Hugging Face gave no model of that name ({reason}). "
            "Check the name and the network."
        )
    raise TadError(
        f"Cannot get the encoder {name} ({reason}). Check its name and the network, "
        'give `encoder=` a folder, or use `encoder="linear"`, which needs no download.'
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0][:300].rstrip(".:")


@contextmanager
def load_errors(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each loader underneath has error types of its own
        if isinstance(error, TadError) or is_out_of_memory(error):
            raise
        raise TadError(f"Cannot load {what}: {_first_line(error)}. {remedy}") from None


def start(name: str, settings: Settings) -> InitialWeights:
    folder = fetch(name)
    remedy = "Get all of its files again, or try another `encoder=`."
    with load_errors(f"the encoder {name}", remedy):
        config = json.loads((folder / "config.json").read_bytes())
        if is_classifier(config):
            log.warning(
                f"{name} is a classifier, and `encoder=` drops its head. "
                "To keep it, give the classifier to `adapt` as `model=`."
            )
        return _load(folder, config, settings.max_tokens)


def is_classifier(config: dict[str, Any]) -> bool:
    kinds = config.get("architectures") or []
    return any(kind.endswith("ForSequenceClassification") for kind in kinds)


def count_positions(config: dict[str, Any]) -> int | None:
    """How many tokens a model of this configuration can read, if it has a limit."""
    rows = config.get("max_position_embeddings") or config.get("n_positions") or 0
    if rows <= 0:
        return None
    # RoBERTa and its kin number positions from just past the padding id, and have 2 more rows.
    skips_two = "roberta" in config["model_type"] or rows % 8 == 2
    return rows - 2 if skips_two else rows


def _load(folder: Path, config: dict[str, Any], max_tokens: int) -> InitialWeights:
    limit = min(max_tokens, count_positions(config) or max_tokens)
    hub_files = {p.name: p.read_bytes() for name in _TOKENIZER_FILES for p in folder.glob(name)}
    tokenizer_config, files = _tokenizer_files(folder, hub_files, config, limit)
    tokenizer = open_tokenizer(tokenizer_config, files)
    if bert_weights.is_plain_bert(config):
        architecture = "bert"
        config, weights = bert_weights.from_transformers(config, _state(folder), limit)
        rows, width = weights["words"].shape
    else:
        architecture = "transformer"
        net = load_net(folder)
        config = config_of(net)
        weights = nested("net", weights_of(net))
        rows, width = getattr(net.config, "vocab_size", None), net.config.hidden_size
    check_vocabulary(tokenizer, rows)
    configs = {name: hub_files[name] for name in _CONFIG_FILES if name in hub_files}
    return InitialWeights(
        architecture, tokenizer_config, tokenizer, config, weights, width, configs
    )


def _tokenizer_files(
    folder: Path, files: Files, config: dict[str, Any], limit: int
) -> tuple[TokenizerConfig, Files]:
    named = json.loads(files.get("tokenizer_config.json", "{}")).get("tokenizer_class")
    if (named or config.get("tokenizer_class")) == "BertweetTokenizer":
        _require_files(folder, "vocab.txt", "bpe.codes")
        return TokenizerConfig("python-subwords", min(limit, 128), "bertweet-2020"), files
    if bert_weights.is_plain_bert(config) and "tokenizer.json" in files:
        return TokenizerConfig("subwords", limit), {"tokenizer.json": files["tokenizer.json"]}
    if backend := getattr(load_tokenizer(folder), "backend_tokenizer", None):
        return TokenizerConfig("subwords", limit), {"tokenizer.json": backend.to_str().encode()}
    return TokenizerConfig("python-subwords", limit), files


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not (folder / "tokenizer.json").exists():  # transformers makes up what is missing
        names = loaded.vocab_files_names
        parts = [part for part in ("vocab_file", "merges_file") if part in names]
        _require_files(folder, *(names[part] for part in parts))
    return loaded


def _require_files(folder: Path, *names: str) -> None:
    if missing := [name for name in names if not (folder / name).exists()]:
        raise ValueError(f"its tokenizer's files are missing ({', '.join(missing)})")


def check_vocabulary(tokenizer: Any, embeddings: int | None) -> None:
    tokens = tokenizer.vocabulary_size()
    if tokens < _FEWEST_TOKENS:
        raise ValueError(f"its tokenizer knows only {tokens} tokens")
    if embeddings and tokens > embeddings:
        raise ValueError(
            f"its tokenizer has {tokens:,} tokens, but its weights only {embeddings:,}"
        )


def load_net(folder: Path, with_head: Any = None, **options: Any) -> Any:
    """The folder's text encoder, or with `with_head` its model of that auto class."""
    import transformers

    from tadcli.models.encoders.transformer import auto_class

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    net, report = (with_head or auto_class(config)).from_pretrained(
        folder,
        trust_remote_code=False,
        attn_implementation="eager",  # a configuration can name a kernel to download
        dtype="float32",
        ignore_mismatched_sizes=True,  # to list them below
        output_loading_info=True,
        **options,
    )
    random = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    # Without their head, tadcli pools by the mean.
    needed = sorted(name for name in random if with_head or "pooler" not in name)
    if needed:
        raise bert_weights.misfit(needed[0])
    return net


def config_of(net: Any) -> dict[str, Any]:
    config = json.loads(net.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)
    return config


def _state(folder: Path) -> dict[str, torch.Tensor]:
    """The weights under transformers' names. Importing it takes seconds, so it is a last resort."""
    from safetensors.torch import load_file

    if not (folder / "model.safetensors").exists():
        return load_net(folder).state_dict()
    state = {}
    for name, weight in load_file(folder / "model.safetensors").items():
        name = re.sub(r"^\w*bert\w*\.", "", name)  # the prefix of a model with a head
        state[name.replace(".gamma", ".weight").replace(".beta", ".bias")] = weight
    return state
