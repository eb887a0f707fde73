"""Lines sorted on disk, so that memory holds only their keys and lengths."""

from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tadcli.records.files import ScratchFile

RUN_BYTES = 8 * 2**20
CHUNK_BYTES = 2 * 2**20
RANKS_AT_ONCE = 100_000


class SortedLines:
    """A merge sort. Call `add`, then `finish`, then `read`. Equal keys keep their input order."""

    def __init__(self) -> None:
        self._file = ScratchFile()
        self._keys = array("q")
        self._tags = array("i")
        self._ends = array("q", [0])  # of each line in the file
        self._lines: list[bytes] = []
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []
        self._bytes = 0

    def add(self, lines: list[bytes], keys: np.ndarray, tags: np.ndarray) -> None:
        """`tags` holds a number for each line, to be sorted along with it."""
        self._lines += lines
        self._waiting.append((keys, tags))
        self._bytes += sum(map(len, lines))
        if self._bytes >= RUN_BYTES:
            self._write_run()

    def _write_run(self) -> None:
        keys, tags = map(np.concatenate, zip(*self._waiting, strict=True))
        order = np.argsort(keys, kind="stable")
        lines = list(map(self._lines.__getitem__, order.tolist()))
        self._file.append(b"".join(lines))
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        self._ends.frombytes((self._ends[-1] + np.cumsum(lengths)).tobytes())
        self._keys.frombytes(keys[order].tobytes())
        self._tags.frombytes(tags[order].tobytes())
        self._lines, self._waiting, self._bytes = [], [], 0

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys and the tags, in order."""
        if self._waiting:
            self._write_run()
        keys = np.asarray(self._keys)
        self._keys = array("q")  # frees them once they are sorted
        self._order = np.argsort(keys, kind="stable")
        return keys[self._order], np.asarray(self._tags)[self._order]

    def read(self, ranks: np.ndarray, trim: int = 0) -> Iterator[list[bytes]]:
        """The lines at these places in the order, in chunks, less their last `trim` bytes."""
        ends = np.asarray(self._ends)
        for first in range(0, len(ranks), RANKS_AT_ONCE):
            wanted = self._order[ranks[first : first + RANKS_AT_ONCE]]
            chunk = np.cumsum(ends[wanted + 1] - ends[wanted]) // CHUNK_BYTES
            for part in np.split(wanted, np.flatnonzero(np.diff(chunk)) + 1):
                yield self._gather(ends[part], ends[part + 1], trim)

    def _gather(self, starts: np.ndarray, ends: np.ndarray, trim: int) -> list[bytes]:
        # Lines close in rank lie side by side in each run, so one read a run fetches them.
        by_place = np.argsort(starts)
        first, last = starts[by_place], ends[by_place]
        gaps = np.flatnonzero(first[1:] != last[:-1]) + 1
        pieces = []
        for a, b in pairwise([0, *gaps.tolist(), len(first)]):
            pieces.append(self._file.read(first[a], last[b - 1]))
        data = b"".join(pieces)
        stops = np.empty_like(ends)  # where each line ends in `data`
        stops[by_place] = np.cumsum(last - first)
        spans = zip((stops - (ends - starts)).tolist(), (stops - trim).tolist(), strict=True)
        return [data[a:b] for a, b in spans]
