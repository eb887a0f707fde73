"""Running a trained encoder: on the CPU without torch where that is possible, else with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tadcli.models.device import is_cpu
from tadcli.models.member import Member
from tadcli.models.store import within
from tadcli.text.tokens import Tokens

Encode = Callable[[Tokens], np.ndarray]  # to (posts, width)


class Runtime(NamedTuple):
    exact: Encode
    int8: Encode | None = None  # faster, but it may flip an answer whose margin is small


def open_runtime(member: Member, device: str) -> Runtime:
    card = member.card
    weights = within("encoder", member.weights)
    if card.architecture == "linear":
        from tadcli.models.runtime.linear import linear

        return Runtime(linear(weights))
    if card.architecture == "bert" and is_cpu(device):
        from tadcli.models.runtime.onnx_bert import OnnxBert

        exact = OnnxBert(card.config, weights, int8=False)
        return Runtime(exact, OnnxBert(card.config, weights, int8=True))
    from tadcli.models.runtime.with_torch import with_torch

    return Runtime(with_torch(card, weights, device))
