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

USAGE = """from transformers import pipeline

classify = pipeline("text-classification", model=".", truncation=True)
print(classify(["A raw post, with its @mentions and https://example.com/links"]))"""


def write(folder: Path, member: Member, labels: list[str], offsets: np.ndarray) -> None:
    """A pipeline answers with the highest logit, so the logits hold the decision rule's offsets."""
    for name, content in tokenizer.files_for_transformers(member).items():
        (folder / Path(name).name).write_bytes(content)
    pad_id = tokenizer.find_pad_id(member)
    bias = member.weights["head.bias"] + offsets.astype(np.float32)
    member = replace(member, weights=member.weights | {"head.bias": bias})
    if not nets.has_stock_head(member):
        member = pooling.pool_in_a_layer(member)
    net = nets.build_classifier(member, labels)
    net.config.architectures = [type(net).__name__]
    if net.config.pad_token_id is not None:
        net.config.pad_token_id = pad_id
    setattr(net.config, OFFSETS_FIELD, offsets.tolist() if offsets.any() else None)
    net.config.save_pretrained(folder)
    state = {name: value.contiguous().clone() for name, value in net.state_dict().items()}
    (folder / "model.safetensors").write_bytes(save(state, {"format": "pt"}))


def run(folder: Path, texts: list[str], offsets: np.ndarray) -> np.ndarray:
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
        return (logits - torch.tensor(offsets)).softmax(dim=1).numpy()
