"""The state of a long training run after its last epoch, so that a rerun can go on from there."""

import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tadcli.records.files import atomic_write

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Checkpoints:
    folder: Path
    every_seconds: float = 30  # shorter work is quicker redone than written down
    _used: set[Path] = field(default_factory=set)
    _last: float = field(default_factory=time.monotonic)

    def _path(self, run: bytes) -> Path:
        # The model folder takes ".part" files for its own, and clears them when it is saved.
        path = self.folder / f".resume.{zlib.crc32(run):08x}.part"
        self._used.add(path)
        return path

    def load(self, run: bytes) -> "list[Tensor] | None":
        """`run` spells out the data and the settings, so only the very same run resumes."""
        from zipfile import BadZipFile

        import torch
        from numpy.lib.npyio import NpzFile

        try:
            with self._path(run).open("rb") as stream, NpzFile(stream) as stored:
                return [torch.from_numpy(array) for array in stored.values()]
        except (FileNotFoundError, BadZipFile):
            return None

    def save(self, run: bytes, tensors: "list[Tensor]") -> None:
        import numpy as np

        if time.monotonic() - self._last >= self.every_seconds:
            with atomic_write(self._path(run)) as stream:
                np.savez(stream, *(t.numpy(force=True) for t in tensors))  # streams, with no copy
            self._last = time.monotonic()

    def clear(self) -> None:
        for path in self._used:
            path.unlink(missing_ok=True)
