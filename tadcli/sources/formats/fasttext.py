"""fastText's format: a post a line, with a word such as `__label__sport` for each label."""

import re
from collections.abc import Iterable, Iterator

from tadcli.sources.formats.delimited import ONE_COLUMN, read_lines, split_lines
from tadcli.sources.formats.tables import Line

_LABEL = re.compile(r"(?<![^\s,])__label__([^\s,]+)(?:\s*,)?\s*")
# doccano quotes lines as CSV does, and begins a post that has no label with a space.
_START = re.compile(rb'\s*"?__label__|"? .*^"?__label__', re.DOTALL | re.MULTILINE)


def starts_like_fasttext(head: bytes) -> bool:
    return bool(_START.match(head))


def read_fasttext(name: str, chunks: Iterable[bytes]) -> Iterator[Line]:
    yield 0, ["text", "label"], 0
    for number, cells, size in split_lines(name, read_lines(name, chunks), ONE_COLUMN):
        if type(cells) is list and cells:
            line = cells[0].partition("__comment__")[0]
            labels = _LABEL.findall(line) or ""
            cells = [_LABEL.sub("", line).strip(), labels]
        yield number, cells, size
