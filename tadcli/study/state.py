"""The folder in which a study keeps each finished piece, so that a rerun does only the rest."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tadcli.errors import TadError
from tadcli.models.model import Model
from tadcli.models.store import INDEX, reserved
from tadcli.models.topic_model import TopicModel
from tadcli.records.files import atomic_write

FORMAT_VERSION = 1

T = TypeVar("T")
M = TypeVar("M", Model, TopicModel)


class _Identity(msgspec.Struct):
    tadcli_format: int
    data: str
    settings: dict[str, Any]


class State:
    def __init__(self, folder: Path, data: str, settings: dict[str, Any]) -> None:
        """`data` is a checksum of the posts. A folder serves one set of posts and settings."""
        self.folder = folder
        if folder.exists() and any(folder.glob("[!.]*")) and not (folder / "study.json").exists():
            raise TadError(
                f"{folder} holds something other than a study. Give --state a new folder."
            )
        asked = _Identity(FORMAT_VERSION, data, settings)
        found = self.value("study", _Identity, lambda: asked)
        if found.tadcli_format > FORMAT_VERSION:
            raise TadError(
                f"{folder} was made by a newer tadcli. Upgrade, or give --state a new one."
            )
        changed = [name for name, value in found.settings.items() if settings.get(name) != value]
        if changed or found.data != data:
            raise TadError(
                f"{folder} holds a study that differs in its {', '.join(changed) or 'posts'}. "
                "Give --state a new folder."
            )

    def value(self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        path = self.folder / f"{name}.json"
        if not path.exists():
            content = msgspec.json.encode(make())
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as stream:
                stream.write(content)
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except msgspec.DecodeError as error:
            raise TadError(f"{path} is damaged ({error}). Delete it to have it redone.") from None

    def model(self, name: str, kind: type[M], make: Callable[[], M]) -> M:
        folder = self.folder / name
        if (folder / INDEX).exists():
            return kind.load(folder)
        model = make()
        with reserved(folder, model.KIND):
            model.save(folder)
        return model
