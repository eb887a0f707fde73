"""A member's view of the text, as tokenizer files that take raw posts."""

import json
from typing import Any

from tokenizers import Regex, Tokenizer, normalizers

from tadcli.models.member import Member
from tadcli.models.store import Files
from tadcli.text.normalise import NORMALISATIONS
from tadcli.text.patterns import LINK, MASKED_LINK, MENTION

# `normalise._short`, in the patterns of the tokenizers library.
_SHORT = [
    (f"{LINK}|{MASKED_LINK}", "http"),
    (MENTION, "@"),
    (r"[\s\x1c-\x1f]+", " "),
    (r"\A | \z", ""),
]
_NEVER_IN_TEXT = "\U0010fffe"  # Unicode keeps it for a program's own use


def is_standalone(member: Member) -> bool:
    """Whether the tokenizers library runs its tokenizer without transformers."""
    return member.card.tokenizer.tokenizer == "subwords"


def build_for_onnx(member: Member) -> Tokenizer:
    """It cuts and pads by itself."""
    view = member.card.tokenizer
    tokenizer = _build(member, special_tokens=view.reads_special_tokens)
    tokenizer.enable_truncation(view.max_tokens, direction="left" if view.keeps_end else "right")
    pad_id = find_pad_id(member)
    tokenizer.enable_padding(pad_id=pad_id, pad_token=tokenizer.id_to_token(pad_id))
    return tokenizer


def files_for_transformers(member: Member) -> Files:
    view = member.card.tokenizer
    settings: dict[str, Any]
    if is_standalone(member) and view.normalisation != "none":
        tokenizer = _build(member, special_tokens=True)
        files = {"tokenizer.json": tokenizer.to_str().encode()}
        settings = {
            "tokenizer_class": "PreTrainedTokenizerFast",  # other classes rebuild the normaliser
            "pad_token": tokenizer.id_to_token(find_pad_id(member)),
            "model_input_names": ["input_ids", "attention_mask"],
            "split_special_tokens": True,
        }
    else:
        files = member.hub_files | member.tokenizer.files()
        files.pop("config.json", None)
        settings = json.loads(files.get("tokenizer_config.json", "{}"))
        if view.normalisation.startswith("bertweet"):
            settings |= {"tokenizer_class": "BertweetTokenizer", "normalization": True}
    settings.pop("auto_map", None)  # it names code that tadcli never ran
    settings["model_max_length"] = view.max_tokens
    return files | {"tokenizer_config.json": json.dumps(settings, indent=2).encode()}


def find_pad_id(member: Member) -> int:
    return json.loads(member.hub_files.get("config.json", "{}")).get("pad_token_id") or 0


def _build(member: Member, *, special_tokens: bool) -> Tokenizer:
    """Without `special_tokens`, one that stands in a post is read as plain text."""
    normalisation = member.card.tokenizer.normalisation
    described = json.loads(member.tokenizer.files()["tokenizer.json"])
    vocabulary = Tokenizer.from_str(json.dumps(described)).get_vocab(with_added_tokens=False)
    added = []
    for token in described["added_tokens"]:
        # A run of spaces, for example, is gone before tadcli's tokenizer could match it.
        survives = NORMALISATIONS[normalisation](token["content"]) == token["content"]
        if survives and (special_tokens or not token["special"]):
            added.append(token)
        elif token["content"] not in vocabulary:  # it holds its place, so that later ids stay
            added.append(token | {"content": f"{_NEVER_IN_TEXT}{token['id']}", "normalized": False})
    tokenizer = Tokenizer.from_str(json.dumps(described | {"added_tokens": added}))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if normalisation == "short":
        steps = [normalizers.Replace(Regex(pattern), text) for pattern, text in _SHORT]
        own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([*steps, *own])
    return tokenizer
