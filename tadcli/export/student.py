"""The one member that an export holds, with the model's other parts distilled into it."""

from dataclasses import replace

import numpy as np
import torch

from tadcli.export import nets, pooling
from tadcli.learning.corpus import Corpus
from tadcli.learning.examples import Examples
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import set_weight
from tadcli.learning.run import Run
from tadcli.models.card import Card
from tadcli.models.classifier import new_head
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.store import nested

MIN_POSTS = 200
DISTILLING = Stage("Distilling", epochs=2 / 3, learning_rate=0.5)
NEW_HEAD = Stage("Distilling")


def find_extra_parts(model: Model) -> list[str]:
    """The parts for which neither format has a place."""
    parts = [f"the {member.card.architecture} member" for member in model.members[1:]]
    if model.members[0].topics:
        parts.append("the topic features")
    return parts


def needs_new_head(member: Member) -> bool:
    """Whether no classifier of transformers can hold its mean pooling and MLP."""
    if nets.has_stock_head(member):
        return False
    hidden, width = member.weights["head.text"].shape
    return member.card.architecture != "bert" or hidden > pooling.max_hidden_units(width)


def take_encoder_member(model: Model) -> Member:
    """The first member alone, with its weight and the calibration folded into its head."""
    member, calibration = model.members[0], model.card.calibration
    # A threshold, unlike the highest logit, depends on the scale. So the member stands for all.
    weight = 1 if model.card.multi_label else member.card.weight
    scale = np.float32(weight / calibration.temperature)
    weights = {name: w for name, w in member.weights.items() if name != "head.topics"}
    for name in ("head.out", "head.bias"):
        weights[name] = scale * weights[name]
    weights["head.bias"] += np.float32(calibration.bias)
    return set_weight(replace(member, weights=weights, topics=None), 1.0)


def replace_head(member: Member, model: Model, texts: list[str], settings: Settings) -> Member:
    torch.manual_seed(settings.seed)
    if member.card.architecture == "bert":
        width = member.weights["head.text"].shape[1]
        head = new_head(width, pooling.max_hidden_units(width), len(model.labels))
        member = replace(member, weights=member.weights | nested("head", head))
    else:
        member = nets.add_stock_head(member, model.task)
    return distil(member, model, texts, settings, NEW_HEAD)


def distil(
    member: Member, model: Model, texts: list[str], settings: Settings, stage: Stage = DISTILLING
) -> Member:
    """The member after training on the model's calibrated probabilities."""
    logits = model.with_card(cascade=None).logits(texts)
    examples = Examples.of(texts, model.task.probabilities(logits))
    return fit(member, examples, stage, Run(Corpus([], []), settings, parent=model))


def run_alone(member: Member, model: Model, texts: list[str]) -> np.ndarray:
    """The member's logits in float32."""
    card = Card(labels=model.labels, multi_label=model.card.multi_label)
    return Model(card, [member], device=model.device, exact=True).logits(texts)
