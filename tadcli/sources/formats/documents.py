"""JSON in any layout: an object a line, an array of any size, or indented documents."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

import msgspec

from tadcli.errors import InputError
from tadcli.records.codec import loads
from tadcli.records.jsonl import split_blocks
from tadcli.records.lines import BLOCK_BYTES
from tadcli.sources.post import Items

MAX_VALUE_CHARS = 256 * 2**20

STARTS_LIKE_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:\[\s*)?[{\]]|\[\s*$)')
OBJECT_ON_A_LINE = re.compile(rb'^\{[ \t]*".*\}[ \t\r]*$', re.MULTILINE)

_GAP = re.compile(r"[\s,;\ufeff]*")
_scan = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode


def json_lines(name: str, chunks: Iterable[bytes]) -> Iterator[Items]:
    for block in split_blocks(name, chunks):
        yield [
            (number, _parsed(line.removeprefix(codecs.BOM_UTF8)))
            for number, line in enumerate(block.data.split(b"\n"), block.first_line)
            if line and not line.isspace()
        ]


def _parsed(data: bytes) -> object:
    try:
        return loads(data)
    except ValueError as error:
        return ValueError(f"not valid JSON ({error})")


def json_values(name: str, chunks: Iterator[bytes]) -> Iterator[Items]:
    """Each top-level value, and each element of a top-level array, without holding the array."""
    texts = codecs.iterdecode(chunks, "utf-8", "surrogateescape")
    text, line, depth, ended = "", 1, 0, False
    while not ended:
        # Doubling what is held keeps the work on one huge value linear.
        pieces, wanted = [text], len(text) + 1
        while wanted > 0 and not (ended := (piece := next(texts, None)) is None):
            pieces.append(piece or "")
            wanted -= len(pieces[-1])
        text, at, fault = "".join(pieces), 0, None
        items: Items = []
        while (start := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", at, start)
            at = start
            if text[at] == "[" or (text[at] == "]" and depth):
                depth += 1 if text[at] == "[" else -1
                at += 1
                continue
            try:
                value, at = _scan(text, start)
            except (ValueError, RecursionError) as error:
                fault = error
                break
            items.append((line, _mended(value, text, start, at)))
            line += text.count("\n", start, at)
        yield items
        if fault and (ended or not _wants_more(fault, text)):
            problem = "nested too deeply" if isinstance(fault, RecursionError) else str(fault)
            if isinstance(fault, json.JSONDecodeError):
                line, problem = (
                    line + text.count("\n", at, fault.pos),
                    fault.msg.removesuffix(" at"),
                )
            raise InputError(name, line, f"the JSON is damaged or cut off here ({problem}).")
        text = text[at:]
        if len(text) > MAX_VALUE_CHARS:
            limit = f"{MAX_VALUE_CHARS // BLOCK_BYTES} MB"
            raise InputError(
                name, line, f"one JSON value is over {limit}. Put a post on each line."
            )
    if depth:
        raise InputError(name, line, "the JSON array is never closed, so the file is cut off.")


def _wants_more(fault: Exception, text: str) -> bool:
    return isinstance(fault, json.JSONDecodeError) and (
        fault.msg.startswith("Unterminated string") or len(text) - fault.pos < 16
    )


def _mended(value: object, text: str, start: int, end: int) -> object:
    try:
        msgspec.json.encode(value)
    except (UnicodeEncodeError, RecursionError):  # half an emoji, or bytes that are not UTF-8
        return _parsed(text[start:end].encode(errors="surrogateescape"))
    return value
