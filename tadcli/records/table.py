"""Records or rows as CSV that a spreadsheet opens without running or rounding anything."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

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


def _cell(value: object, clean: Callable[[str], str]) -> object:
    if isinstance(value, list | dict | bool):
        return clean(dump_lines([value]).decode().rstrip())
    if isinstance(value, str):
        return protect(clean(value))
    return value


def csv_chunks(items: Iterable[Record], clean: Callable[[str], str] = str) -> Iterator[bytes]:
    """UTF-8 CSV with a column for every field that any item has. `clean` rewrites each text."""
    spool = Spool(items)
    columns = list(dict.fromkeys(field for item in spool for field in item))
    if columns:
        yield _lines([columns], clean)
    for batch in batched(spool):
        yield _lines((map(item.get, columns) for item in batch), clean)


def _lines(rows: Iterable[Iterable[object]], clean: Callable[[str], str]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow([_cell(value, clean) for value in row])
    return buffer.getvalue().encode()
