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

from tadcli.errors import TadError
from tadcli.records.files import atomic_write

FORMAT_VERSION = 1
INDEX = "model.json"
_LOCK = ".tadcli-lock"
_OURS = re.compile(r"[\w.-]+\.[0-9a-f]{8}\.\w+|\..+\.[0-9a-f]{8}\.part")

Files = dict[str, bytes]


class _Version(msgspec.Struct):
    tadcli_format: int


class _Index(_Version):
    kind: str
    files: dict[str, str]
    checksum: str  # of the other fields


def nested(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in named.items()}


def within(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `nested`, leaving out everything else."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in named.items() if name.startswith(start)}


def _stored_name(name: str, content: bytes) -> str:
    stem, _, suffix = name.rpartition(".")
    return f"{stem}.{zlib.crc32(content):08x}.{suffix}"


def _checksum(index: dict[str, Any]) -> str:
    fields = {name: value for name, value in index.items() if name != "checksum"}
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def _index(folder: Path) -> _Index:
    if not (folder / INDEX).is_file():
        problem = "holds no tadcli model" if folder.exists() else "does not exist"
        raise TadError(f"{folder} {problem}. Name a folder that --save made.")
    content = (folder / INDEX).read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).tadcli_format
        if version > FORMAT_VERSION:
            raise TadError(
                f"{folder} is in model format {version}, and this tadcli reads up to "
                f"{FORMAT_VERSION}. Upgrade tadcli."
            )
        return msgspec.json.decode(content, type=_Index)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(folder, f"{INDEX}: {error}") from None


def damaged(folder: str | Path, reason: str) -> TadError:
    return TadError(f"{folder} is damaged ({reason}). Restore it from a copy, or train it again.")


def read_folder(path: str | Path) -> tuple[str, Files]:
    """The kind of model, and its files. `model.json` is among them."""
    folder = Path(path)
    index = _index(folder)
    files = {INDEX: (folder / INDEX).read_bytes()}
    if _checksum(json.loads(files[INDEX])) != index.checksum:
        raise damaged(folder, f"{INDEX} does not match its checksum")
    for name, stored in index.files.items():
        if not (_OURS.fullmatch(stored) and (folder / stored).is_file()):
            raise damaged(folder, f"{stored} is missing")
        files[name] = (folder / stored).read_bytes()
        if _stored_name(name, files[name]) != stored:
            raise damaged(folder, f"{stored} does not match its checksum")
    return index.kind, files


def _replaceable(folder: Path, kind: str) -> set[str]:
    """The files that a new model makes obsolete. Refuses any folder but one of ours."""
    names = {entry.name for entry in folder.iterdir()} - {_LOCK} if folder.exists() else set()
    ours = {name for name in names if name.endswith(".part") and _OURS.fullmatch(name)}
    if (folder / INDEX).exists():
        with suppress(TadError):
            if (index := _index(folder)).kind == kind:
                return ours | (names & set(index.files.values()))
    elif (folder / _LOCK).exists() or not names:  # new, or its first run was killed
        return ours
    raise TadError(
        f"{folder} holds something other than a {kind} that this tadcli can replace. "
        "Give --save a new folder."
    )


def write_folder(path: str | Path, kind: str, card: msgspec.Struct, files: Files) -> None:
    folder = Path(path)
    obsolete = _replaceable(folder, kind)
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
    for name in obsolete - set(stored.values()):
        (folder / name).unlink(missing_ok=True)


@contextmanager
def reserved(path: str | Path, kind: str) -> Iterator[None]:
    """Hold a folder while its model is trained, so that trouble shows before the work."""
    from filelock import FileLock, Timeout

    folder = Path(path)
    _replaceable(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise TadError(f"Another run is saving to {folder}. Give --save another folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()  # only if nothing was saved
        lock.release()
