"""Files that are never half written, and a spool for work that needs two passes."""

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tadcli.records.codec import dump_lines
from tadcli.records.jsonl import Block, Source, batched
from tadcli.records.record import Record


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """The file takes its new content only if the block ends well, so it may also be the input."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a named pipe
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


class Spool:
    """Records kept on disk with their files and line numbers, to be read any number of times.

    Each input counts as a file. The fields in `require` must be present, as must a `Source`'s.
    """

    def __init__(self, *inputs: Iterable[Record], require: Sequence[str] = ()) -> None:
        self._blocks = BlockFile()
        self.require = list(require)
        self.empty = True
        for number, records in enumerate(inputs, 1):
            name = f"input {number}" if len(inputs) > 1 else "the records"
            if isinstance(records, Source | Spool):
                self.require = sorted({*self.require, *records.require})
            for block in blocks_of(records, name):
                checked = list(block.numbered(self.require))
                if checked:
                    self.empty = False
                    self._blocks.append(block)

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)

    def __iter__(self) -> Iterator[Record]:
        for block in self._blocks:
            for _, record in block.numbered(self.require):
                yield record


class BlockFile:
    """A list of blocks in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0

    def append(self, block: Block) -> None:
        self._file.seek(self._size)
        pickle.dump(block, self._file)
        self._size = self._file.tell()

    def __iter__(self) -> Iterator[Block]:
        position = 0
        while position < self._size:
            self._file.seek(position)
            block = pickle.load(self._file)
            position = self._file.tell()
            yield block


def blocks_of(records: Iterable[Record], name: str = "the records") -> Iterator[Block]:
    """Any records as JSONL. Those that come from no file are called `name` in messages."""
    if isinstance(records, Source | Spool):
        yield from records.blocks()
        return
    line = 1
    for batch in batched(records):
        yield Block(name, line, dump_lines(batch))
        line += len(batch)


def replayable(records: Iterable[Record]) -> Iterable[Record]:
    """The records in a form that can be read more than once."""
    return records if isinstance(records, list | tuple | Spool) else Spool(records)
