"""A folder that `transformers.pipeline("text-classification", ...)` loads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import save

from tadcli.export import nets, pooling, tokenizer
from tadcli.models.member import Member
from tadcli.models.model import OFFSETS_FIELD
from tadcli.models.task import Task

_USAGE = """from transformers import pipeline

classify = pipeline("text-classification", model=".", truncation=True)
posts = ["A raw post, with its @mentions and https://example.com/links"]
"""
_ONE_LABEL = "print(classify(posts))"
_SEVERAL_LABELS = """for scores in classify(posts, top_k=None):
    print([one["label"] for one in scores if one["score"] > 0.5])"""


def describe_usage(task: Task) -> str:
    return _USAGE + (_SEVERAL_LABELS if task.multi_label else _ONE_LABEL)


def write(folder: Path, member: Member, task: Task, offsets: np.ndarray) -> None:
    """A pipeline knows no decision rule, so the logits hold that rule's offsets."""
    for name, content in tokenizer.files_for_transformers(member).items():
        (folder / Path(name).name).write_bytes(content)
    pad_id = tokenizer.find_pad_id(member)
    bias = member.weights["head.bias"] + offsets.astype(np.float32)
    member = replace(member, weights=member.weights | {"head.bias": bias})
    if not nets.has_stock_head(member):
        member = pooling.pool_in_a_layer(member)
    net = nets.build_classifier(member, task)
    net.config.architectures = [type(net).__name__]
    if net.config.pad_token_id is not None:
        net.config.pad_token_id = pad_id
    setattr(net.config, OFFSETS_FIELD, offsets.tolist() if offsets.any() else None)
    net.config.save_pretrained(folder)
    state = {name: value.contiguous().clone() for name, value in net.state_dict().items()}
    (folder / "model.safetensors").write_bytes(save(state, {"format": "pt"}))


def run(folder: Path, texts: list[str], task: Task, offsets: np.ndarray) -> np.ndarray:
    """The calibrated probabilities, from the folder's files alone."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encode = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    net = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, trust_remote_code=False
    )
    with torch.inference_mode():
        inputs = [encode(text, truncation=True, return_tensors="pt") for text in texts]
        logits = torch.cat([net(**post).logits for post in inputs])
        return task.probabilities(logits.numpy() - offsets)
