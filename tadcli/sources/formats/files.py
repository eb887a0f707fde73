"""Recognise a file by its content, and hand it to the reader of its format."""

import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.lines import BLOCK_BYTES
from tadcli.sources.formats import archives, documents, fasttext, x_archive
from tadcli.sources.formats.delimited import read_delimited
from tadcli.sources.formats.parquet import read_parquet
from tadcli.sources.formats.streams import as_utf8, decompress, on_disk
from tadcli.sources.formats.tables import read_table
from tadcli.sources.formats.workbooks import is_workbook, read_workbook
from tadcli.sources.labelling import doccano
from tadcli.sources.labelling.exports import read_export
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items

_BROKEN = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
_PARQUET = b"PAR1\x15"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_FIRST_TWO_LINES = re.compile(rb"(?:\s*.*){2}")


class Part(NamedTuple):
    """A file, a sheet or a member of an archive."""

    name: str
    batches: Iterator[Items]
    tabular: bool = False  # whether its values may have been through a spreadsheet


def read_parts(path: str | Path, layout: Layout) -> Iterator[Part]:
    """What the file holds; "-" is standard input. Read each part before asking for the next."""
    with ExitStack() as stack:
        if path == "-":
            name, stream = "standard input", cast(BufferedReader, sys.stdin.buffer)
            if sys.stdin.isatty():
                log.warning("Waiting for posts on standard input. Name a file, or press Ctrl-D.")
        else:
            name = str(path)
            stream = cast(BufferedReader, stack.enter_context(Path(path).open("rb", BLOCK_BYTES)))
        with _explain_faults(name):
            for part in _open_parts(name, stream, layout, stack):
                batches, is_export = read_export(part.name, _guard(part), layout.label)
                yield Part(part.name, batches, part.tabular or is_export)


@contextmanager
def _explain_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (*_BROKEN, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise TadError(f"{name} is cut off or damaged ({error}). Get it again.") from None
    except UnicodeError as error:
        raise TadError(f"{name} does not fit its encoding ({error}). Pass `encoding=`.") from None


def _guard(part: Part) -> Iterator[Items]:
    with _explain_faults(part.name):
        yield from part.batches


def _open_parts(
    name: str, stream: BufferedReader, layout: Layout, stack: ExitStack, in_archive: bool = False
) -> Iterator[Part]:
    stream = decompress(name, stream, stack)
    head = stream.peek(512)
    if head.startswith(_PARQUET):
        yield Part(name, read_parquet(name, on_disk(stream, stack)))
        return
    if not head.startswith(_OLD_EXCEL) and not archives.is_archive(head):
        yield _open_text(name, as_utf8(name, stream, layout.encoding), layout)
        return
    file = on_disk(stream, stack)
    members = {} if head.startswith(_OLD_EXCEL) else archives.open_members(name, file, head, stack)
    if head.startswith(_OLD_EXCEL) or is_workbook(members):
        for place, batches in read_workbook(name, file, members, layout):
            yield Part(place, batches, tabular=True)
    elif in_archive:
        raise TadError(f"{name} is an archive inside an archive. Unpack it first.")
    elif x_archive.holds_tweets(members):
        for place, batches in x_archive.read(name, members):
            yield Part(place, batches)
    else:
        yield from _open_data_files(name, members, layout, stack)


def _open_data_files(
    name: str, members: archives.Members, layout: Layout, stack: ExitStack
) -> Iterator[Part]:
    """Personal archives also hold private messages, so no member is read on a guess."""

    def open_member(member: str) -> Iterator[Part]:
        return _open_parts(f"{name}:{member}", members[member](), layout, stack, in_archive=True)

    data = archives.list_data_files(members)
    if len(data) == 1:
        yield from open_member(data[0])
    elif data and doccano.wrote_all(members[member]().read(2**16) for member in data):
        parts = chain.from_iterable(map(open_member, data))
        yield Part(name, chain.from_iterable(part.batches for part in parts))
    else:
        found = f"{len(data)} data files ({', '.join(data[:5]):.200})" if data else "no data file"
        raise TadError(f"{name} holds {found}. Unpack it, and name the files to read.")


def _open_text(name: str, chunks: Iterator[bytes], layout: Layout) -> Part:
    first_chunks = []
    for chunk in chunks:
        first_chunks.append(chunk)
        if not chunk.isspace():
            break
    head = b"".join(first_chunks)
    chunks = chain([head], chunks)
    if head.count(b"\0", 0, 256) > 2:
        raise TadError(
            f"{name} is in no format that tadcli reads. "
            'If it is UTF-16 text without a byte-order mark, pass `encoding="utf-16-le"`.'
        )
    if head.startswith(b"window.YTD."):
        return Part(name, x_archive.read_loose(name, chunks))
    if layout.separator is None:
        if _has_json_lines(head):
            return Part(name, documents.read_json_lines(name, chunks))
        if documents.STARTS_LIKE_JSON.match(head):
            return Part(name, documents.read_json_values(name, chunks))
        if fasttext.starts_like_fasttext(head):
            return Part(name, read_table(name, fasttext.read_fasttext(name, chunks), layout), True)
    return Part(
        name, read_table(name, read_delimited(name, chunks, layout.separator), layout), True
    )


def _has_json_lines(head: bytes) -> bool:
    """Either of the first two lines will do, as a dump may begin in the middle of a line."""
    if head.lstrip().startswith(b"["):
        return False
    if len(head) > BLOCK_BYTES and b"\n" not in head:  # a piece of one long line
        return False
    start = _FIRST_TWO_LINES.match(head)
    return bool(start and documents.OBJECT_ON_A_LINE.search(start[0]))
