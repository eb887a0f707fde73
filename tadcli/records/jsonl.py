"""The JSONL reader that every command shares."""

import codecs
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, cast

from tadcli.errors import InputError, TadError, UpstreamError
from tadcli.progress import log
from tadcli.records.codec import load_clean_lines, loads
from tadcli.records.lines import BLOCK_BYTES, numbered_chunks, read_chunks
from tadcli.records.record import Record

ERROR_LINE = b'{"_tadcli":"error"}\n'
STANDARD_INPUT = "standard input"

_NESTED = frozenset([dict, list])


@dataclass(frozen=True)
class Block:
    """Whole lines of UTF-8, and where they came from."""

    file: str
    first_line: int
    data: bytes

    def values(self) -> Iterator[tuple[int, Any]]:
        """The number and JSON value of each line that is not blank.

        A line that is not JSON gives a ValueError with the reason in place of its value.
        """
        values = load_clean_lines(self.data)
        if values is None:
            return self._values_one_by_one()
        return enumerate(values, self.first_line)

    def _values_one_by_one(self) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(self.data.split(b"\n"), self.first_line):
            line = line.removeprefix(codecs.BOM_UTF8)
            if not line or line.isspace():
                continue
            try:
                yield number, loads(line)
            except ValueError as error:
                yield number, error

    def numbered(self, require: Sequence[str] = ()) -> Iterator[tuple[int, Record]]:
        """Each record with its line number. The fields in `require` must be present."""
        for number, value in self.values():
            if type(value) is dict and "_tadcli" in value:
                raise self._earlier_failure(number)
            try:
                yield number, _checked(value, require)
            except ValueError as error:
                self.refuse_row(number, value)
                raise InputError(
                    self.file,
                    number,
                    f"not a record ({error}). A record is one JSON object a line; "
                    "`tadcli collect` makes them from CSV, archives and damaged files.",
                ) from None

    def refuse_row(self, number: int, value: Any) -> None:
        """Raise an error if the value is a result, where a post was expected."""
        if type(value) is dict and "kind" in value and value.keys().isdisjoint(("id", "text")):
            raise InputError(
                self.file,
                number,
                "this is a row of results, not a post. Commands such as `eval`, `overlap` and "
                "`topics` write rows, so only `tadcli report` can follow them in a pipe.",
            )

    def _earlier_failure(self, number: int) -> TadError:
        if self.file == STANDARD_INPUT:
            return UpstreamError("An earlier command in the pipe failed, so this one stopped.")
        problem = "an earlier command failed while it wrote this file. Run that command again."
        return InputError(self.file, number, problem)


def _checked(record: Any, require: Sequence[str]) -> Record:
    if type(record) is not dict:
        raise record if isinstance(record, ValueError) else ValueError("not a JSON object")
    for field in require:
        if record.get(field) is None:
            raise ValueError(f'no "{field}" field')
    if "text" in require and type(record["text"]) is not str:
        if isinstance(record["text"], list | dict):
            raise ValueError('"text" is not a string')
        record["text"] = str(record["text"])
    label = record.get("label")
    if type(label) is dict or (type(label) is list and not _NESTED.isdisjoint(map(type, label))):
        raise ValueError('"label" is neither a class nor a list of classes')
    return record


class Source:
    """The records of the files named, or of standard input. It reads only when iterated."""

    def __init__(self, *paths: str | Path, require: Sequence[str] = ("text",)) -> None:
        self.paths = [str(path) for path in paths] or ["-"]
        self.require = require

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from batch

    def batches(self) -> Iterator[list[Record]]:
        """Records in groups, each as soon as it has arrived, so that a live pipe never waits."""
        for block in self.blocks():
            batch: list[Record] = []
            try:
                for _, record in block.numbered(self.require):
                    batch.append(record)
            except TadError:
                if batch:
                    yield batch
                raise
            if batch:
                yield batch

    def blocks(self) -> Iterator[Block]:
        for path in self.paths:
            if path == "-" and sys.stdin.isatty():
                log.warning("Waiting for records on standard input. Name a file, or press Ctrl-D.")
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
                name = STANDARD_INPUT if path == "-" else path
                _widen_pipe(stream)
                yield from split_blocks(name, _utf8(cast(BufferedReader, stream)))


def _widen_pipe(stream: BinaryIO) -> None:
    """A pipe holds 64 KB, and batches that small cost a busy `predict` a quarter of its speed."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # not a pipe
            fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, BLOCK_BYTES)


def _utf8(stream: BufferedReader) -> Iterator[bytes]:
    encoding = json.detect_encoding(stream.peek(4)[:4])
    chunks = read_chunks(stream)
    if encoding == "utf-8":
        return chunks
    return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))


def split_blocks(file: str, chunks: Iterable[bytes]) -> Iterator[Block]:
    for first_line, data in numbered_chunks(file, chunks):
        yield Block(file, first_line, data)


def batched(records: Iterable[Record], size: int = 2048) -> Iterator[list[Record]]:
    """Lists of records: as they arrive from a `Source`, else `size` at a time."""
    if isinstance(records, Source):
        return records.batches()
    remaining = iter(records)
    return iter(lambda: list(islice(remaining, size)), [])


def after_first(records: Iterable[Record]) -> Iterator[Record] | None:
    """Wait until the first record has arrived, then give them all. None if there are none."""
    remaining = iter(records)
    first = next(remaining, None)
    return None if first is None else chain([first], remaining)
