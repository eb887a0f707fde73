"""Files that are never half written, and a spool for work that needs two passes."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tadcli.records.jsonl import BLOCK_BYTES, batched, dump_lines, loads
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
    """Records kept on disk, to be read any number of times, one pass at a time."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for batch in batched(records):
            self._file.write(dump_lines(batch))
        self.empty = not self._file.tell()

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(0)
        while lines := self._file.readlines(BLOCK_BYTES):
            yield from map(loads, lines)


def replayable(records: Iterable[Record]) -> Iterable[Record]:
    """The records in a form that can be read more than once."""
    return records if isinstance(records, list | tuple | Spool) else Spool(records)
