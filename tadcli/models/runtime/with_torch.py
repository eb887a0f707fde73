"""Any encoder on any device, through the module that trained it."""

from collections.abc import Callable

import numpy as np
import torch

from tadcli.models.device import choose_device
from tadcli.models.encoders import encoder_class
from tadcli.models.encoders.base import encode_in_batches
from tadcli.models.member import MemberCard
from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens


def with_torch(card: MemberCard, weights: Weights, device: str) -> Callable[[Tokens], np.ndarray]:
    place = choose_device(device)
    encoder = encoder_class(card.architecture)(card.config, weights).to(place).eval()

    @torch.inference_mode()
    def encode(tokens: Tokens) -> np.ndarray:
        batches = tokens.by_length(32 if place.type == "cpu" else 256)
        return encode_in_batches(encoder, tokens, batches).cpu().numpy()

    return encode
