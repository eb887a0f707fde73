"""The state of a long stage of training after its last epoch, so that a rerun can go on from it."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING

from tadcli.records.files import atomic_write

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Checkpoints:
    folder: Path
    every_seconds: float = 30  # shorter work is quicker redone than written down
    _last_saved: float = field(default_factory=time.monotonic)

    def load(self, checksum: int) -> list[Tensor] | None:
        """`checksum` covers the code, data and settings, so only the very same stage resumes."""
        import torch

        try:
            return torch.load(self._path(checksum), map_location="cpu", weights_only=True)
        except OSError, RuntimeError, EOFError, UnpicklingError:  # missing or damaged
            return None

    def save(self, checksum: int, tensors: list[Tensor]) -> None:
        import torch

        if time.monotonic() - self._last_saved >= self.every_seconds:
            with atomic_write(self._path(checksum)) as stream:
                torch.save([tensor.detach() for tensor in tensors], stream)
            self._last_saved = time.monotonic()

    def clear(self) -> None:
        for path in self.folder.glob(".*resume.*.part"):
            path.unlink(missing_ok=True)

    def _path(self, checksum: int) -> Path:
        # A model folder takes ".part" files for its own, and clears them when it is saved.
        return self.folder / f".resume.{checksum:08x}.part"
