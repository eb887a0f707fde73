"""Files that are never half written, and a spool for work that needs two passes."""

import errno
import glob
import io
import os
import pickle
import shutil
import sys
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, BinaryIO

from tadcli.records.codec import dump_lines
from tadcli.records.jsonl import Block, Source, batched
from tadcli.records.record import Record


@contextmanager
def errors_named(name: str | Path) -> Iterator[None]:
    """Give this name to the block's OSError. A full disk's has none, and a draft's misleads."""
    try:
        yield
    except OSError as error:
        error.filename = str(name)
        raise


class _Output(io.FileIO):
    def __init__(self, path: Path, mode: str, shown: str | Path) -> None:
        self._shown = shown
        with errors_named(shown):
            super().__init__(path, mode)

    def write(self, data: Any) -> int:
        with errors_named(self._shown):
            return super().write(data)


def _is_special(path: Path) -> bool:
    """Whether it is a device or a named pipe, which can only be written in place."""
    return path.exists() and not path.is_file()


def check_writable(path: Path) -> None:
    """Raise the error that `atomic_write` would meet, and leave nothing behind."""
    with errors_named(path):
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_special(path):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """The file takes its new content only if the block ends well, so it may also be the input."""
    if _is_special(Path(path)):
        with io.BufferedWriter(_Output(Path(path), "wb", path)) as stream:
            yield stream
        return
    target = Path(path).resolve()
    stem = "." + os.fsencode(target.name)[:200].decode(errors="ignore")  # names end at 255 bytes
    _remove_orphan_drafts(target.parent, stem)
    draft = target.with_name(f"{stem}.{os.urandom(4).hex()}.part")
    try:
        with io.BufferedWriter(_Output(draft, "xb", path)) as stream:
            try_lock(stream)
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            with errors_named(path):
                os.fsync(stream.fileno())
        with errors_named(path):
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _remove_orphan_drafts(folder: Path, stem: str) -> None:
    """A killed run leaves its draft. A live run holds a lock on it, or on Windows has it open."""
    for draft in folder.glob(f"{glob.escape(stem)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            with draft.open("r+b") as stream:
                orphaned = try_lock(stream)
            if orphaned:
                draft.unlink()


def try_lock(file: IO[bytes]) -> bool:
    """Lock the file until it is closed. False if another holds the lock; Windows has none."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


class ScratchFile:
    """Bytes in a temporary file that has no name, so that not even a kill leaves it behind."""

    def __init__(self) -> None:
        self._name = f"a temporary file in {tempfile.gettempdir()} (TMPDIR names another folder)"
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = 0

    def append(self, data: bytes) -> None:
        self._file.seek(self.size)
        rest = memoryview(data)
        with errors_named(self._name):
            while rest:
                rest = rest[self._file.write(rest) :]
        self.size += len(data)

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


class Inputs:
    """Records from several places, each of which counts as a file. It reads only when iterated.

    The fields in `require` must be present, as must those that a `Source` requires.
    """

    def __init__(self, *inputs: Iterable[Record], require: Sequence[str] = ()) -> None:
        self._inputs = inputs
        self.require = list(require)
        for records in inputs:
            if isinstance(records, Source | Inputs):
                self.require = sorted({*self.require, *records.require})

    def blocks(self) -> Iterator[Block]:
        for number, records in enumerate(self._inputs, 1):
            name = f"input {number}" if len(self._inputs) > 1 else "the records"
            yield from blocks_of(records, name)

    def __iter__(self) -> Iterator[Record]:
        for block in self.blocks():
            for _, record in block.numbered(self.require):
                yield record


class Spool(Inputs):
    """Records kept on disk with their files and line numbers, to be read any number of times.

    Without `check`, a bad line is found only when it is read.
    """

    def __init__(
        self, *inputs: Iterable[Record], require: Sequence[str] = (), check: bool = True
    ) -> None:
        super().__init__(*inputs, require=require)
        self._blocks = BlockFile()
        self.empty = True
        for block in super().blocks():
            if list(block.numbered(self.require)) if check else block.data.strip():
                self.empty = False
                self._blocks.append(block)
        self._inputs = ()

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)


class BlockFile:
    """A list of blocks in a temporary file."""

    def __init__(self) -> None:
        self._file = ScratchFile()
        self._ends = array("q", [0])

    def append(self, block: Block) -> None:
        self._file.append(pickle.dumps(block))
        self._ends.append(self._file.size)

    def __iter__(self) -> Iterator[Block]:
        for start, end in pairwise(self._ends):
            yield pickle.loads(self._file.read(start, end))


def blocks_of(records: Iterable[Record], name: str = "the records") -> Iterator[Block]:
    """Any records as JSONL. Those that come from no file are called `name` in messages."""
    if isinstance(records, Source | Inputs):
        yield from records.blocks()
        return
    line = 1
    for batch in batched(records):
        yield Block(name, line, dump_lines(batch))
        line += len(batch)


def replayable(records: Iterable[Record], *, check: bool = True) -> Iterable[Record]:
    """The records in a form that can be read more than once."""
    return records if isinstance(records, list | tuple | Spool) else Spool(records, check=check)
