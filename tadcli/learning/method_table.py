"""The methods of `adapt`. The command line and `study` both read this table."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tadcli.errors import TadError

if TYPE_CHECKING:
    from tadcli.learning.run import Run
    from tadcli.models.model import Model


@dataclass(frozen=True)
class Method:
    module: str  # of this package. It has a function of the method's name, from a Run to a Model
    uses_vae: bool = False
    self_trains: bool = False  # on the supervised model's answers, which a study makes only once
    samples: bool = False  # learns from a sample of the newer posts, to bound its cost


METHODS = {
    "vae": Method("paper", uses_vae=True),
    "pl": Method("paper", self_trains=True),
    "spv": Method("paper", uses_vae=True, self_trains=True),
    "jpv": Method("paper", uses_vae=True, self_trains=True),
    "auto": Method("auto", samples=True),
}


def default_method(*, has_vae: bool, preset: str | None) -> str:
    """With the paper's VAE or settings, the paper's best method."""
    return "jpv" if has_vae or preset else "auto"


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise TadError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def run_method(name: str, run: Run) -> Model:
    """The method's module is imported only now, since it brings in torch."""
    module = importlib.import_module(f"{__package__}.{find_method(name).module}")
    return getattr(module, name)(run)
