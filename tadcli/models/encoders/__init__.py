"""Encoders turn a post's tokens into the vector b of Eq. 2. Each module defines `ENCODER`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tadcli.models.encoders.base import Encoder

BUILT_IN = ("linear", "lstm")  # named by the user; they learn their own vocabulary
PRETRAINED = ("bert", "transformer", "sequence_classifier")  # chosen by a model's configuration


def encoder_class(architecture: str) -> type[Encoder]:
    return importlib.import_module(f"{__name__}.{architecture}").ENCODER
