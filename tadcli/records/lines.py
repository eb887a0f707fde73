"""Streams of bytes, cut at the ends of lines and numbered."""

from collections.abc import Iterable, Iterator
from io import BufferedReader

from tadcli.errors import InputError

MAX_LINE_BYTES = 16 * 2**20
BLOCK_BYTES = 2**20


def read_chunks(stream: BufferedReader) -> Iterator[bytes]:
    """What the stream holds, each part as soon as it has arrived."""
    return iter(lambda: stream.read1(BLOCK_BYTES), b"")


def whole_lines(chunks: Iterable[bytes], longest: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The same bytes, regrouped so that each chunk ends with a line.

    Only the last chunk may not, and a piece of a line that has more than `longest` bytes.
    """
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            yield rest + memoryview(chunk)[:end]
            rest = chunk[end:]
        else:
            rest += chunk
        if len(rest) > longest:
            yield rest
            rest = b""
    if rest:
        yield rest


def numbered_chunks(file: str, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Chunks of whole lines, each with the number of its first line."""
    line = 1
    for data in whole_lines(chunks, MAX_LINE_BYTES):
        if not data.endswith(b"\n"):
            data += b"\n"
        if data.index(b"\n") > MAX_LINE_BYTES:
            raise InputError(
                file,
                line,
                f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MB. "
                "Put one record on each line, or convert the file with `tadcli collect`.",
            )
        yield line, data
        line += len(data) - len(data.replace(b"\n", b""))  # several times faster than count
