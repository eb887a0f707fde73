"""The folder in which an experiment keeps each finished piece, so a rerun does only the rest."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tadcli.errors import TadError
from tadcli.learning.recipe import recipe_checksum
from tadcli.models.model import Model
from tadcli.models.store import INDEX, reserved
from tadcli.models.topic_model import TopicModel
from tadcli.records.files import atomic_write
from tadcli.records.record import Record

FORMAT_VERSION = 2


class Identity(msgspec.Struct):
    """What the results in a folder depend on."""

    tadcli_format: int
    data: str  # a checksum of the posts
    settings: dict[str, Any]
    recipe: str | None = None  # format 1 has none


def checksum(items: list[Record]) -> str:
    """Stored studies hold these, so the encoding is part of their format."""
    return f"{zlib.crc32(msgspec.json.Encoder().encode_lines(items)):08x}"


def seed_folder(seed: int) -> str:
    return f"seed-{seed}"


class State:
    """A folder serves one set of posts and settings. One of another recipe is only read."""

    def __init__(self, folder: str | Path | None, posts: list[Record], settings: dict[str, Any]):
        asked = Identity(FORMAT_VERSION, checksum(posts), settings, recipe_checksum())
        self.folder = Path(folder or f"studies/{checksum([msgspec.to_builtins(asked)])}")
        self.read_only = False
        self.teacher_vectors: dict[str, np.ndarray] = {}  # shared by the runs, in memory only
        if any(self.folder.glob("[!.]*")) and not self.has("study"):
            raise self._refusal("holds something other than a study")
        self.identity = self.value("study", Identity, lambda: asked)
        if self.identity.tadcli_format > FORMAT_VERSION:
            raise self._refusal("was made by a newer tadcli")
        stored = self.identity.settings
        if changed := [name for name in stored if settings.get(name) != stored[name]]:
            raise self._refusal(f"holds a study that differs in its {', '.join(changed)}")
        self.read_only = self.identity.recipe != asked.recipe

    def check_posts(self, posts: list[Record]) -> None:
        if checksum(posts) != self.identity.data:
            raise self._refusal("holds a study that differs in its posts")

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.json").exists()

    def value[T](self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        path = self.folder / f"{name}.json"
        if not path.exists():
            if self.read_only:
                raise self._refusal(
                    f"lacks {name}, and holds results of another version of tadcli, which must "
                    "not be mixed with this one's"
                )
            content = msgspec.json.encode(make())
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as stream:
                stream.write(content)
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except msgspec.DecodeError as error:
            raise TadError(f"{path} is damaged ({error}). Delete it to have it redone.") from None

    def model[M: (Model, TopicModel)](self, name: str, kind: type[M], make: Callable[[], M]) -> M:
        folder = self.folder / name
        if (folder / INDEX).exists():
            return kind.load(folder)
        model = make()
        with reserved(folder, model.KIND):
            model.save(folder)
        return model

    def _refusal(self, problem: str) -> TadError:
        return TadError(f"{self.folder} {problem}. Give `state=` a new folder.")
