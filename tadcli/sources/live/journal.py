"""The pages that a live source has sent, a page a line, so that none is paid for twice."""

import os
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import msgspec

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.times import parse_time
from tadcli.sources.post import Post


class Entry(msgspec.Struct):
    request: str
    cursor: str | None  # of the next page
    posts: list[Post]


class Journal:
    """Without a path, nothing is kept. `request` is whatever decides what the pages hold."""

    def __init__(self, path: str | Path | None, request: object) -> None:
        self._path = Path(path) if path else None
        self._key = blake2b(repr(request).encode(), digest_size=8).hexdigest()

    def replay(self) -> Iterator[Entry]:
        if not self._path or not self._path.exists():
            return
        log.info(f"Going on from {self._path}.")
        with self._path.open("r+b") as file:
            for line in file:
                is_ours = line.startswith(b'{"request":"' + self._key.encode())
                if is_ours and not line.endswith(b"\n"):  # a kill cut the last page short
                    file.truncate(file.tell() - len(line))
                    return
                yield self._decode(line)

    def create(self) -> None:
        """Find out that the file cannot be written before anything is paid for."""
        self._write(b"")

    def append(self, cursor: str | None, posts: list[Post]) -> Entry:
        entry = Entry(self._key, cursor, posts)
        self._write(msgspec.json.encode(entry) + b"\n")
        return entry

    def _write(self, data: bytes) -> None:
        if self._path:
            with open(self._path, "ab", opener=_open_for_owner) as file:
                file.write(data)

    def _decode(self, line: bytes) -> Entry:
        try:
            entry = msgspec.json.decode(line, type=Entry)
        except ValueError:
            entry = None
        if not entry or entry.request != self._key:
            raise TadError(
                f"{self._path} was not kept for this request. "
                "Repeat the earlier command, or name another file with `resume=`."
            )
        for post in entry.posts:
            if post.time:
                post.time = parse_time(post.time)
        return entry


def _open_for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
