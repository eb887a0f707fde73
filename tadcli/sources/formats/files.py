"""Recognise a file by its content, and hand it to the reader of its format."""

import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.lines import BLOCK_BYTES
from tadcli.sources.formats import x_archive
from tadcli.sources.formats.delimited import delimited
from tadcli.sources.formats.documents import (
    OBJECT_ON_A_LINE,
    STARTS_LIKE_JSON,
    json_lines,
    json_values,
)
from tadcli.sources.formats.streams import decompressed, on_disk, utf8, zstd
from tadcli.sources.formats.tables import table
from tadcli.sources.formats.workbooks import parquet, workbook
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items

MAX_WORKBOOK_BYTES = 2 * 2**30

_BROKEN = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
_DATA_FILE = re.compile(r"(?!__MACOSX/).*\.(?:[ct]sv|(?:nd)?jsonl?|txt|xlsx|parquet)", re.I)
_NO_DATA = re.compile(r"(?:^|/)(?:readme|licen[cs]e)[^/]*$", re.I)


class Part(NamedTuple):
    """A file, a sheet or a member of an archive."""

    name: str
    batches: Iterator[Items]
    tabular: bool = False


def parts(path: str | Path, layout: Layout) -> Iterator[Part]:
    """What the file holds; "-" is standard input. Read each part before asking for the next."""
    name = "standard input" if path == "-" else str(path)
    if path == "-" and sys.stdin.isatty():
        log.warning("Waiting for posts on standard input. Name a file, or press Ctrl-D.")
    with ExitStack() as stack:
        stream = (
            sys.stdin.buffer
            if path == "-"
            else stack.enter_context(Path(path).open("rb", BLOCK_BYTES))
        )
        with _whole(name):
            for part in _parts(name, cast(BufferedReader, stream), layout, stack):
                yield part._replace(batches=_guarded(part))


@contextmanager
def _whole(name: str) -> Iterator[None]:
    try:
        yield
    except (*_BROKEN, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise TadError(f"{name} is cut off or damaged ({error}). Get it again.") from None
    except UnicodeError as error:
        raise TadError(f"{name} does not fit its encoding ({error}). Pass --encoding.") from None


def _guarded(part: Part) -> Iterator[Items]:
    with _whole(part.name):
        yield from part.batches


def _parts(
    name: str, stream: BufferedReader, layout: Layout, stack: ExitStack, inside: bool = False
) -> Iterator[Part]:
    stream = decompressed(name, stream, stack)
    head = stream.peek(512)
    if head.startswith(b"PAR1\x15"):
        yield Part(name, parquet(name, on_disk(stream, stack)))
    elif head.startswith((b"PK\3\4", b"PK\5\6", b"\xd0\xcf\x11\xe0")) or head[257:263] in (
        b"ustar\0",
        b"ustar ",
    ):
        file = on_disk(stream, stack)
        members = _members(name, file, head, stack)
        if members is None:
            file.seek(0)
            yield from (Part(*sheet, tabular=True) for sheet in workbook(name, file, layout))
        elif inside:
            raise TadError(f"{name} is an archive inside an archive. Unpack it first.")
        elif x_archive.holds_tweets(members):
            yield from (Part(*part) for part in x_archive.read(name, members))
        else:
            member = _data_member(name, list(members))
            yield from _parts(f"{name}:{member}", members[member](), layout, stack, inside=True)
    else:
        yield _text(name, utf8(name, stream, layout.encoding), layout)


def _members(
    name: str, file: BufferedReader, head: bytes, stack: ExitStack
) -> dict[str, Callable[[], Any]] | None:
    """An opener for each file in an archive, or None for a workbook. Nothing is extracted."""
    if head.startswith(b"\xd0\xcf"):
        return None
    if not head.startswith(b"PK"):
        tar = stack.enter_context(tarfile.TarFile(fileobj=file))
        return {m.name: lambda m=m: tar.extractfile(m) for m in tar if m.isfile()}  # type: ignore[misc]

    def unzip(member: zipfile.ZipInfo) -> Any:
        try:
            return stack.enter_context(archive.open(member))
        except RuntimeError:
            raise TadError(f"{name} is locked or packed in a rare way. Unpack it first.") from None

    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    if {"[Content_Types].xml", "META-INF/manifest.xml"}.isdisjoint(archive.namelist()):
        return {m.filename: lambda m=m: unzip(m) for m in archive.infolist()}  # type: ignore[misc]
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise TadError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES >> 30} GB. Save it as CSV.")
    return None


def _data_member(name: str, members: list[str]) -> str:
    """Personal archives also hold private messages, so no member is read on a guess."""
    data = [member for member in members if re.search(r"(?:^|/)outbox\.json$", member)] or [
        member for member in members if _DATA_FILE.fullmatch(member) and not _NO_DATA.search(member)
    ]
    if len(data) != 1:
        found = f"{len(data)} data files ({', '.join(data[:5]):.200})" if data else "no data file"
        raise TadError(f"{name} holds {found}. Unpack it, and name the files to read.")
    return data[0]


def _text(name: str, chunks: Iterator[bytes], layout: Layout) -> Part:
    head = b""
    for chunk in chunks:
        head += chunk
        if not head.isspace():
            break
    chunks = chain([head], chunks)
    if head.count(b"\0", 0, 256) > 2:
        raise TadError(
            f"{name} is in no format that tadcli reads. "
            "If it is UTF-16 text without a byte-order mark, pass --encoding utf-16-le."
        )
    if head.startswith(b"window.YTD."):
        return Part(name, x_archive.read_loose(name, chunks))
    if layout.separator is None:
        if not head.lstrip().startswith(b"[") and OBJECT_ON_A_LINE.search(
            head, 0, _second_end(head)
        ):
            return Part(name, json_lines(name, chunks))
        if STARTS_LIKE_JSON.match(head):
            return Part(name, json_values(name, chunks))
    return Part(name, table(name, delimited(name, chunks, layout.separator), layout), True)


def _second_end(head: bytes) -> int:
    """Where the second line with content ends. A dump may begin in the middle of a line."""
    return re.match(rb"(?:\s*.*){2}", head).end()  # type: ignore[union-attr]
