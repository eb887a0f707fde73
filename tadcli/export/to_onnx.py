"""A graph and a tokenizer that ONNX Runtime and the tokenizers library run alone."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tadcli.export import nets, tokenizer
from tadcli.models.encoders.sequence_classifier import remove_last_layer
from tadcli.models.member import Member, apply_head
from tadcli.models.store import within
from tadcli.models.task import Task

BATCH_POSTS = 8
INPUTS, OUTPUTS = ["input_ids", "attention_mask"], ["prediction", "probabilities"]
_USAGE = """import json

import onnxruntime
from tokenizers import Tokenizer

session = onnxruntime.InferenceSession("model.onnx")
tokenizer = Tokenizer.from_file("tokenizer.json")
with open("labels.json", encoding="utf-8") as file:
    labels = json.load(file)

posts = tokenizer.encode_batch(["A raw post, with its @mentions and https://example.com/links"])
inputs = {
    "input_ids": [post.ids for post in posts],
    "attention_mask": [post.attention_mask for post in posts],
}
prediction, probabilities = session.run(["prediction", "probabilities"], inputs)
print(ANSWERS, probabilities)"""
_ONE_LABEL = "[labels[place] for place in prediction]"
_SEVERAL_LABELS = "[[labels[place] for place in row.nonzero()[0]] for row in prediction]"


def describe_usage(task: Task) -> str:
    return _USAGE.replace("ANSWERS", _SEVERAL_LABELS if task.multi_label else _ONE_LABEL)


class _Graph(nn.Module):
    def __init__(self, member: Member, task: Task, offsets: np.ndarray) -> None:
        super().__init__()
        self.multi_label = task.multi_label
        self.pools_by_mean = not nets.has_stock_head(member)
        if self.pools_by_mean:
            self.net = nets.build_encoder(member)
        else:
            no_bias = {"head.bias": np.zeros(len(task.labels), np.float32)}
            unbiased = replace(member, weights=member.weights | no_bias)  # some nets have none
            self.net = nets.build_classifier(unbiased, task)
            remove_last_layer(self.net)
        self.head = {name: torch.tensor(w) for name, w in within("head", member.weights).items()}
        self.offsets = torch.tensor(offsets, dtype=torch.float32)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        b = self.net(input_ids=input_ids, attention_mask=attention_mask)[0]
        if self.pools_by_mean:
            mask = attention_mask[:, :, None].float()
            b = (b * mask).sum(dim=1) / mask.sum(dim=1)
        logits = apply_head(self.head, b, None)
        if self.multi_label:
            return (logits + self.offsets > 0).long(), logits.sigmoid()
        return (logits + self.offsets).argmax(dim=1), logits.softmax(dim=1)


def write(folder: Path, member: Member, task: Task, offsets: np.ndarray) -> None:
    encoder = tokenizer.build_for_onnx(member)
    encoder.save(str(folder / "tokenizer.json"))
    (folder / "labels.json").write_text(json.dumps(task.labels, ensure_ascii=False), "utf-8")
    # The example is padded, or transformers would leave the mask out of the graph.
    example = _encode(encoder, ["a", "a post that is longer than the other"])
    axes = {name: {0: "posts", 1: "tokens"} for name in INPUTS}
    axes |= {name: {0: "posts"} for name in OUTPUTS}
    # The tracer warns of every Python condition. The export's check shows whether one mattered.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Graph(member, task, offsets).eval(),
            tuple(torch.tensor(example[name]) for name in INPUTS),
            str(folder / "model.onnx"),
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,  # the other exporter needs onnxscript
        )


def run(folder: Path, texts: list[str], task: Task, offsets: np.ndarray) -> np.ndarray:
    """The calibrated probabilities, from the folder's files alone."""
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", providers=["CPUExecutionProvider"]
    )
    encoder = Tokenizer.from_file(str(folder / "tokenizer.json"))
    batches = [texts[start : start + BATCH_POSTS] for start in range(0, len(texts), BATCH_POSTS)]
    outputs = [session.run(["probabilities"], _encode(encoder, batch))[0] for batch in batches]
    return np.concatenate(outputs)


def _encode(encoder: Tokenizer, texts: list[str]) -> dict[str, np.ndarray]:
    posts = encoder.encode_batch(texts)
    return {
        "input_ids": np.array([post.ids for post in posts], np.int64),
        "attention_mask": np.array([post.attention_mask for post in posts], np.int64),
    }
