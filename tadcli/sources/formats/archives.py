"""The members of a zip or tar file, opened where they are. Nothing is extracted."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from io import BufferedReader
from typing import Any

from tadcli.errors import TadError

Members = Mapping[str, Callable[[], Any]]
"""The name of each file, with a function that opens it."""

_ZIP = (b"PK\3\4", b"PK\5\6")
_TAR = (b"ustar\0", b"ustar ")
_DATA_FILE = re.compile(r"(?!__MACOSX/).*\.(?:[ct]sv|(?:nd)?jsonl?|txt|xlsx|parquet)", re.I)
_NO_DATA = re.compile(r"(?:^|/)(?:readme|licen[cs]e)[^/]*$", re.I)
_MASTODON_OUTBOX = re.compile(r"(?:^|/)outbox\.json$")


def is_archive(head: bytes) -> bool:
    return head.startswith(_ZIP) or head[257:263] in _TAR


def open_members(name: str, file: BufferedReader, head: bytes, stack: ExitStack) -> Members:
    if not head.startswith(_ZIP):
        tar = stack.enter_context(tarfile.TarFile(fileobj=file))
        return {member.name: partial(tar.extractfile, member) for member in tar if member.isfile()}

    def unzip(member: zipfile.ZipInfo) -> Any:
        try:
            return stack.enter_context(archive.open(member))
        except RuntimeError:
            raise TadError(f"{name} is locked or packed in a rare way. Unpack it first.") from None

    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    return {member.filename: partial(unzip, member) for member in archive.infolist()}


def list_data_files(members: Members) -> list[str]:
    if outboxes := [member for member in members if _MASTODON_OUTBOX.search(member)]:
        return outboxes
    return [name for name in members if _DATA_FILE.fullmatch(name) and not _NO_DATA.search(name)]
