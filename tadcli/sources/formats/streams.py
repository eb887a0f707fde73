"""From a file's bytes to UTF-8, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
import tempfile
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack
from io import BufferedReader
from itertools import chain
from typing import Any, cast

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.lines import read_chunks, whole_lines

MAX_BLANK_BYTES = 4 * 2**20

_MAX_LAYERS = 3
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    # Reddit's dumps need a window of 2 GiB.
    rb"\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18": lambda stream: zstd.open(
        stream, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{5}")  # accented letters come one or two at a time
_BEYOND_ASCII = re.compile(rb"\A(?:\xff\xfe|\xfe\xff)|[\x80-\xff][^\r\n]*")


def decompress(name: str, stream: BufferedReader, stack: ExitStack) -> BufferedReader:
    for _ in range(_MAX_LAYERS + 1):
        head = stream.peek(16)
        openers = [opener for magic, opener in _OPENERS.items() if re.match(magic, head)]
        if not openers:
            return stream
        stream = stack.enter_context(openers[0](stream))
    raise TadError(f"{name} is compressed more than {_MAX_LAYERS} times over. Unpack it first.")


def on_disk(stream: BufferedReader, stack: ExitStack) -> BufferedReader:
    """The stream as a real file, for formats that are read from their end."""
    if isinstance(stream, BufferedReader) and stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return cast(BufferedReader, copy)


def as_utf8(name: str, stream: BufferedReader, encoding: str | None) -> Iterator[bytes]:
    """Chunks as they arrive. Bytes that fit no character stay, and mark their row as damaged."""
    chunks = _limit_blank_space(name, whole_lines(read_chunks(stream)))
    for chunk in chunks:
        if not encoding and chunk.isascii():
            yield chunk
            continue
        codec = codecs.lookup(encoding or _detect_encoding(name, chunk)).name
        if codec == "utf-8":
            yield from chain([chunk.removeprefix(codecs.BOM_UTF8)], chunks)
            return
        errors = "replace" if codec.startswith("utf") else "surrogateescape"
        for text in codecs.iterdecode(chain([chunk], chunks), codec, errors):
            yield text.encode(errors="surrogateescape")


def _limit_blank_space(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    blank = 0
    for chunk in chunks:
        blank = blank + len(chunk) if chunk.isspace() else 0
        if blank > MAX_BLANK_BYTES:
            raise TadError(
                f"{name} has over {MAX_BLANK_BYTES >> 20} MB of nothing but spaces and line "
                "breaks. Delete them, or get the file again."
            )
        yield chunk


def _detect_encoding(name: str, chunk: bytes) -> str:
    """Judged by one line, so that a damaged line further down cannot garble the whole file."""
    from charset_normalizer import from_bytes

    candidates = ["utf_8", "utf_16", "cp1252"]
    sample = next(_BEYOND_ASCII.finditer(chunk))[0]
    fits = from_bytes(sample, cp_isolation=candidates, threshold=99, preemptive_behaviour=False)
    encoding = min((fit.encoding for fit in fits), key=candidates.index, default="utf_8")
    if encoding == "cp1252":
        if _NOT_WESTERN.search(sample):
            raise TadError(
                f"{name} is not in UTF-8, UTF-16 or Windows-1252. "
                "Pass `encoding=` with its encoding, such as cp1251, gbk or shift_jis."
            )
        log.info(f"{name}: read as Windows-1252. If letters look wrong, pass `encoding=`.")
    return encoding
