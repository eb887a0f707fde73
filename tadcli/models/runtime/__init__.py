"""Running a trained encoder: on the CPU without torch where that is possible, else with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tadcli.models.device import is_cpu
from tadcli.models.model import Model
from tadcli.models.store import within
from tadcli.text.tokens import Tokens

Encode = Callable[[Tokens], np.ndarray]  # to (posts, width)


class Runtime(NamedTuple):
    exact: Encode
    rough: Encode | None = None  # faster, and right but for close calls


def open_runtime(model: Model, device: str) -> Runtime:
    card, weights = model.card, within("encoder", model.weights)
    if card.architecture == "linear":
        from tadcli.models.runtime.linear import linear

        return Runtime(linear(weights))
    if card.architecture == "bert" and is_cpu(device):
        from tadcli.models.runtime.onnx_bert import OnnxBert

        return Runtime(*(OnnxBert(card.config, weights, int8=int8) for int8 in (False, True)))
    from tadcli.models.runtime.with_torch import with_torch

    return Runtime(with_torch(card, weights, device))
