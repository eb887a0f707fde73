"""Members that are ready for training: new ones, and trained ones with room for more."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import torch

from tadcli.learning.language import choose_encoder, warn_if_unreadable
from tadcli.models.classifier import new_head, resize_head
from tadcli.models.encoders import BUILT_IN, encoder_class, pretrained
from tadcli.models.member import Member, MemberCard
from tadcli.models.settings import Settings
from tadcli.models.store import nested, within
from tadcli.models.task import Task
from tadcli.models.topic_model import TopicModel


def new_member(settings: Settings, texts: Sequence[str], task: Task) -> Member:
    """A built-in encoder takes its vocabulary from the texts."""
    torch.manual_seed(settings.seed)
    name = settings.encoder or choose_encoder(texts)
    if name in BUILT_IN:
        initial = encoder_class(name).start(settings, texts, len(task.labels), None)
    else:
        initial = pretrained.start(name, settings)
    torch.manual_seed(settings.seed)
    head = new_head(initial.width, settings.hidden, len(task.labels))
    card = MemberCard(
        encoder=name,
        architecture=initial.architecture,
        tokenizer=initial.tokenizer_config,
        config=initial.config,
    )
    weights = nested("encoder", initial.weights) | nested("head", head)
    member = Member(card, initial.tokenizer, weights, hub_files=initial.hub_files)
    warn_if_unreadable(member, texts)
    return member


def resize(member: Member, settings: Settings, texts: Sequence[str], task: Task) -> Member:
    """The member with room for the task's new classes and, if it is built in, for new words."""
    tokenizer, encoder = member.tokenizer, within("encoder", member.weights)
    if member.card.architecture in BUILT_IN:
        built_in = encoder_class(member.card.architecture)
        initial = built_in.start(settings, texts, len(task.labels), member)
        tokenizer, encoder = initial.tokenizer, initial.weights
    head = resize_head(within("head", member.weights), len(task.labels))
    weights = nested("encoder", encoder) | nested("head", head)
    return replace(member, tokenizer=tokenizer, weights=weights)


def start_new_classes(member: Member, biases: np.ndarray) -> Member:
    """The member with these biases for the classes that it has not been trained on."""
    own = member.weights["head.bias"]
    is_new = own == 0
    if member.card.architecture == "sequence_classifier":  # some are trained without a bias
        is_new &= ~member.weights["head.out"].any(axis=1)
    started = np.where(is_new, biases, own).astype(np.float32)
    return replace(member, weights=member.weights | {"head.bias": started})


def add_topics(member: Member, topics: TopicModel) -> Member:
    """The member with these topic features in place of any others. They start without effect."""
    rows = len(member.weights.get("head.text", member.weights["head.bias"]))
    zeros = np.zeros((rows, len(topics)), np.float32)
    return replace(member, topics=topics, weights=member.weights | {"head.topics": zeros})


def set_weight(member: Member, weight: float) -> Member:
    return replace(member, card=msgspec.structs.replace(member.card, weight=weight))
