"""A folder of files that changes all at once.

`model.json` lists the other files, whose names carry their checksums. A new model is written
beside the old one's files, and takes over when `model.json` is replaced.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tadcli.errors import TadError
from tadcli.records.files import atomic_write

FORMAT_VERSION = 2
INDEX = "model.json"
_LOCK = ".tadcli-lock"
_PARTS = r"weights|seen|topics|vocabulary|text|vae|partner|supervised|member\d+"
_STORED = re.compile(rf"(?:{_PARTS})(?:\.[\w.-]+)?\.[0-9a-f]{{8}}\.\w+")
_DRAFT = re.compile(r"\..+\.[0-9a-f]{8}\.part")  # checkpoints are named so too

Files = dict[str, bytes]
Weights = dict[str, np.ndarray]


class FolderInUse(TadError):
    """Another run is saving to the folder."""


class _Version(msgspec.Struct):
    tadcli_format: int


class Index(_Version):
    kind: str
    files: dict[str, str]
    checksum: str  # of the other fields


def nested(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in named.items()}


def within(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `nested`, leaving out everything else."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in named.items() if name.startswith(start)}


def damaged(folder: str | Path, reason: str) -> TadError:
    return TadError(f"{folder} is damaged ({reason}). Restore it from a copy, or train it again.")


def read_folder(path: str | Path) -> tuple[Index, Files]:
    """The index, and the files that it lists. `model.json` is among them."""
    folder = Path(path)
    if not (folder / INDEX).is_file():
        problem = "holds no tadcli model" if folder.exists() else "does not exist"
        raise TadError(f"{folder} {problem}. Name a folder that a model was saved to.")
    files = {INDEX: (folder / INDEX).read_bytes()}
    try:
        index = _parse_index(folder, files[INDEX])
    except ValueError as error:
        raise damaged(folder, f"{INDEX}: {error}") from None
    if _checksum(json.loads(files[INDEX])) != index.checksum:
        raise damaged(folder, f"{INDEX} does not match its checksum")
    for name, stored in index.files.items():
        if not (_STORED.fullmatch(stored) and (folder / stored).is_file()):
            raise damaged(folder, f"{stored} is missing")
        files[name] = (folder / stored).read_bytes()
        if _stored_name(name, files[name]) != stored:
            raise damaged(folder, f"{stored} does not match its checksum")
    return index, files


def write_folder(path: str | Path, kind: str, card: msgspec.Struct, files: Files) -> None:
    folder = Path(path)
    _check_replaceable(folder, kind)
    stored = {name: _stored_name(name, content) for name, content in files.items()}
    index = {"tadcli_format": FORMAT_VERSION, "kind": kind, **msgspec.to_builtins(card)}
    index["files"] = stored
    index["checksum"] = _checksum(index)
    folder.mkdir(parents=True, exist_ok=True)
    added = {name for name in stored.values() if not (folder / name).exists()}
    try:
        for name, content in files.items():
            with atomic_write(folder / stored[name]) as stream:
                stream.write(content)
        with atomic_write(folder / INDEX) as stream:
            stream.write(msgspec.json.format(msgspec.json.encode(index)))
    except Exception:
        for name in added:
            (folder / name).unlink(missing_ok=True)
        raise
    for name in _own_files(folder) - set(stored.values()):  # the old model's, or a killed run's
        (folder / name).unlink(missing_ok=True)


@contextmanager
def reserved(path: str | Path, kind: str) -> Iterator[None]:
    """Hold a folder while its model is trained, so that trouble shows before the work."""
    from filelock import FileLock, Timeout

    folder = Path(path)
    _check_replaceable(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise FolderInUse(f"Another run is saving to {folder}. Save to another folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()  # only if nothing was saved
        lock.release()


def is_unused(folder: Path) -> bool:
    """Whether the folder holds nothing but what a stopped run left."""
    return not folder.exists() or (folder.is_dir() and _names(folder) == _own_files(folder))


def _check_replaceable(folder: Path, kind: str) -> None:
    """Refuse a folder unless it is unused, or holds a model of this kind, even a damaged one."""
    if is_unused(folder):
        return
    if (folder / INDEX).is_file():
        try:
            if _parse_index(folder, (folder / INDEX).read_bytes()).kind == kind:
                return
        except ValueError:
            if any(map(_STORED.fullmatch, _names(folder))):
                return
    raise TadError(f"{folder} holds something other than a {kind}. Save to a new folder.")


def _parse_index(folder: Path, content: bytes) -> Index:
    """Raises ValueError if it is damaged."""
    version = msgspec.json.decode(content, type=_Version).tadcli_format
    if version > FORMAT_VERSION:
        raise TadError(
            f"{folder} is in model format {version}, and this tadcli reads up to "
            f"{FORMAT_VERSION}. Upgrade tadcli."
        )
    return msgspec.json.decode(content, type=Index)


def _names(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()} - {_LOCK}


def _own_files(folder: Path) -> set[str]:
    return {name for name in _names(folder) if _STORED.fullmatch(name) or _DRAFT.fullmatch(name)}


def _stored_name(name: str, content: bytes) -> str:
    stem, _, suffix = name.rpartition(".")
    return f"{stem}.{zlib.crc32(content):08x}.{suffix}"


def _checksum(index: dict[str, Any]) -> str:
    fields = {name: value for name, value in index.items() if name != "checksum"}
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"
