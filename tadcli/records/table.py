"""Records or rows as CSV that a spreadsheet opens without running or rounding anything."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from tadcli.records.codec import dump_lines
from tadcli.records.files import Spool
from tadcli.records.jsonl import batched
from tadcli.records.record import Record

# A formula, or digits that a spreadsheet would round or strip of their leading zero.
_ACTIVE = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r']|\d{12,}$|0\d+$|\d+[eE]\d+$")


def protect(text: str) -> str:
    return "'" + text if _ACTIVE.match(text) else text


def unprotect(cell: str) -> str:
    """Undo `protect`, whether or not the spreadsheet kept the apostrophe."""
    return cell[1:] if cell.startswith("'") and _ACTIVE.match(cell[1:]) else cell


def _cell(value: object) -> object:
    if isinstance(value, list | dict | bool):
        return dump_lines([value]).decode().rstrip()
    return protect(value) if isinstance(value, str) else value


def csv_chunks(items: Iterable[Record]) -> Iterator[bytes]:
    """UTF-8 CSV with a column for every field that any item has."""
    spool = Spool(items)
    columns = list(dict.fromkeys(field for item in spool for field in item))
    if columns:
        yield _lines([columns])
    for batch in batched(spool):
        yield _lines([item.get(column) for column in columns] for item in batch)


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_cell, row) for row in rows)
    return buffer.getvalue().encode()
