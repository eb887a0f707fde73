"""Lines put in time order on disk, so that memory holds only their times and lengths."""

import tempfile
import weakref
from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

RUN_BYTES = 8 * 2**20
CHUNK_BYTES = 2 * 2**20


class TimeOrder:
    """A merge sort. Call `add`, then `finish`, then `read`. Equal times keep their input order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._times, self._tags, self._ends = array("q"), array("i"), array("q", [0])
        self._lines: list[bytes] = []
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []
        self._bytes = 0

    def add(self, lines: list[bytes], times: np.ndarray, tags: np.ndarray) -> None:
        """`tags` holds a number for each line, to be sorted along with it."""
        self._lines += lines
        self._waiting.append((times, tags))
        self._bytes += sum(map(len, lines))
        if self._bytes >= RUN_BYTES:
            self._write_run()

    def _write_run(self) -> None:
        times, tags = map(np.concatenate, zip(*self._waiting, strict=True))
        order = np.argsort(times, kind="stable")
        lines = list(map(self._lines.__getitem__, order.tolist()))
        self._file.write(b"".join(lines))
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        self._ends.frombytes((self._ends[-1] + np.cumsum(lengths)).tobytes())
        self._times.frombytes(times[order].tobytes())
        self._tags.frombytes(tags[order].tobytes())
        self._lines, self._waiting, self._bytes = [], [], 0

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The times and the tags, in time order."""
        if self._waiting:
            self._write_run()
        times, self._times = np.asarray(self._times), array("q")
        self._order = np.argsort(times, kind="stable")
        return times[self._order], np.asarray(self._tags)[self._order]

    def read(self, start: int, stop: int, trim: int = 0) -> Iterator[list[bytes]]:
        """The lines from rank `start` up to `stop`, in chunks, less their last `trim` bytes."""
        ends = np.asarray(self._ends)
        for first in range(start, stop, 100_000):
            wanted = self._order[first : min(first + 100_000, stop)]
            chunk = np.cumsum(ends[wanted + 1] - ends[wanted]) // CHUNK_BYTES
            for part in np.split(wanted, np.flatnonzero(np.diff(chunk)) + 1):
                yield self._gather(ends[part], ends[part + 1], trim)

    def _gather(self, starts: np.ndarray, ends: np.ndarray, trim: int) -> list[bytes]:
        # Lines close in time lie side by side in each run, so one read a run fetches them.
        by_place = np.argsort(starts)
        first, last = starts[by_place], ends[by_place]
        gaps = np.flatnonzero(first[1:] != last[:-1]) + 1
        pieces = []
        for a, b in pairwise([0, *gaps.tolist(), len(first)]):
            self._file.seek(first[a])
            pieces.append(self._file.read(last[b - 1] - first[a]))
        data, stops = b"".join(pieces), np.empty_like(ends)
        stops[by_place] = np.cumsum(last - first)
        spans = zip((stops - (ends - starts)).tolist(), (stops - trim).tolist(), strict=True)
        return [data[a:b] for a, b in spans]
