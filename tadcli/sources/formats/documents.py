"""JSON in any layout: an object a line, an array of any size, or indented documents."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

import orjson

from tadcli.errors import InputError
from tadcli.records.codec import loads
from tadcli.records.jsonl import split_blocks
from tadcli.sources.post import Items

MAX_VALUE_CHARS = 256 * 2**20
MAX_VALUE_PARTS = 10_000_000  # each takes up to a hundred bytes of memory, however short it is
MAX_ARRAY_DEPTH = 1000

STARTS_LIKE_JSON = re.compile(rb'\s*+(?:\{\s*+["}]|\[\s*+(?:\[\s*+)*+[{\]]|\[[\[\s]*+$)')
OBJECT_ON_A_LINE = re.compile(rb'^\{[ \t]*".*\}[ \t\r]*$', re.MULTILINE)

_NO_GAP = re.compile(r"[^\s,;\ufeff]")
# orjson cannot say where a value ends, so the standard library scans for that.
_scan = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode


def read_json_lines(name: str, chunks: Iterable[bytes]) -> Iterator[Items]:
    for block in split_blocks(name, chunks):
        yield [(line, _explain(value)) for line, value in block.values()]


def _explain(value: object) -> object:
    return ValueError(f"not valid JSON ({value})") if isinstance(value, ValueError) else value


def read_json_values(name: str, chunks: Iterator[bytes]) -> Iterator[Items]:
    """Each top-level value, and each element of a top-level array, without holding the array."""
    scanner = _Scanner(name, codecs.iterdecode(chunks, "utf-8", "surrogateescape"))
    while not scanner.ended:
        scanner.read_more()
        items, fault = scanner.scan()
        yield items
        if fault:
            scanner.check(fault)
    if scanner.depth:
        problem = "the JSON array is never closed, so the file is cut off."
        raise InputError(name, scanner.line, problem)


class _Scanner:
    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self.line = 1  # where `_text` starts
        self.depth = 0  # of the open arrays around it
        self.ended = False
        self._name, self._pieces = name, pieces
        self._text = ""
        self._at_limit = False

    def read_more(self) -> None:
        """Doubling what is held keeps the work on one huge value linear."""
        pieces = [self._text]
        size, parts = len(self._text), _count_parts(self._text)
        wanted = 2 * size
        self._at_limit = False
        while size <= wanted and not self._at_limit:
            piece = next(self._pieces, None)
            if piece is None:
                self.ended = True
                break
            pieces.append(piece)
            size += len(piece)
            parts += _count_parts(piece)
            self._at_limit = size > MAX_VALUE_CHARS or parts > MAX_VALUE_PARTS
        self._text = "".join(pieces)

    def scan(self) -> tuple[Items, Exception | None]:
        """The whole values that are held, and what keeps the next from being read."""
        text, done = self._text, 0
        items: Items = []
        fault: Exception | None = None
        while found := _NO_GAP.search(text, done):
            start = found.start()
            self.line += text.count("\n", done, start)
            done = start
            if found[0] == "[" or (found[0] == "]" and self.depth):
                self._step(found[0])
                done += 1
                continue
            try:
                value, done = _scan(text, start)
            except (ValueError, RecursionError) as error:
                fault = error
                break
            items.append((self.line, _mend(value, text, start, done)))
            self.line += text.count("\n", start, done)
        if not fault:
            self.line += text.count("\n", done)
            done = len(text)
        self._text = text[done:]
        self._at_limit = self._at_limit and done == 0
        return items, fault

    def _step(self, bracket: str) -> None:
        self.depth += 1 if bracket == "[" else -1
        if self.depth > MAX_ARRAY_DEPTH:
            raise InputError(self._name, self.line, "the JSON is nested too deeply.")

    def check(self, fault: Exception) -> None:
        """Raise unless the value at fault is only unfinished so far, and within the limits."""
        line = self.line
        if isinstance(fault, json.JSONDecodeError):
            near_end = len(fault.doc) - fault.pos < 16
            unfinished = near_end or fault.msg.startswith("Unterminated string")
            if unfinished and self._at_limit:
                raise InputError(
                    self._name,
                    line,
                    f"one JSON value is over {MAX_VALUE_CHARS >> 20} MB or has over "
                    f"{MAX_VALUE_PARTS:,} parts. Put a post on each line, as `jq -c` can.",
                )
            if unfinished and not self.ended:
                return
            line += fault.doc.count("\n", len(fault.doc) - len(self._text), fault.pos)
            problem = fault.msg.removesuffix(" at")
        elif isinstance(fault, RecursionError):
            problem = "nested too deeply"
        else:
            problem = str(fault)
        raise InputError(self._name, line, f"the JSON is damaged or cut off here ({problem}).")


def _count_parts(text: str) -> int:
    return text.count(",") + text.count("{") + text.count("[")


def _mend(value: object, text: str, start: int, end: int) -> object:
    """The value as a line of JSONL would give it, if it holds half an emoji or bad bytes."""
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        try:
            return loads(text[start:end].encode(errors="surrogateescape"))
        except ValueError as error:
            return _explain(error)
    return value
