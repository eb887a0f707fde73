"""How much memory a workbook will take, measured before it is loaded.

calamine holds the whole rectangle of a sheet, so one stray cell far away can cost gigabytes.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from tadcli.errors import TadError
from tadcli.records.lines import BLOCK_BYTES
from tadcli.sources.formats.archives import Members

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_EMPTY_CELLS = 10_000_000

_XLSX_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_XLSX_FILLED_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^<>/]*>')
_XLSX_FILLED_ROW = re.compile(rb'row r="(\d{1,10})"[^<>/]*>')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)(?=[\s/>])([^<>]*)")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,10})"')


@dataclass
class _Extent:
    columns: int = 0
    rows: int = 0
    filled: int = 0


def check_size(name: str, file: BinaryIO, members: Members) -> None:
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise TadError(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB. Save it as CSV.")
    sheets = [_measure_xlsx(members[member]()) for member in filter(_XLSX_SHEET.fullmatch, members)]
    if "content.xml" in members:
        sheets += _measure_ods(members["content.xml"]())
    empty_cells = 0
    for sheet in sheets:
        empty_cells += sheet.columns * sheet.rows - 2 * sheet.filled  # half of a table may be blank
        if empty_cells > MAX_EMPTY_CELLS:
            raise TadError(
                f"{name} is mostly empty, but has cells as far as column {sheet.columns:,} and "
                f"row {sheet.rows:,}. Delete the stray cells out there, or save the posts as CSV."
            )


def _read_tags(xml: BinaryIO) -> Iterator[bytes]:
    """Chunks that cut no tag in two."""
    rest = b""
    while chunk := xml.read(BLOCK_BYTES):
        tags, bracket, cut_tag = (rest + chunk).rpartition(b"<")
        rest = bracket + cut_tag[:BLOCK_BYTES]
        yield tags


def _measure_xlsx(xml: BinaryIO) -> _Extent:
    sheet = _Extent()
    for tags in _read_tags(xml):
        columns = _XLSX_FILLED_COLUMN.findall(tags)
        sheet.filled += len(columns)
        sheet.columns = max([sheet.columns, *map(_number_column, set(columns))])
        sheet.rows = max([sheet.rows, *map(int, _XLSX_FILLED_ROW.findall(tags))])
    return sheet


def _number_column(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _measure_ods(xml: BinaryIO) -> list[_Extent]:
    """Cells have no addresses here. A run of equal rows or cells is written once, with a count."""
    sheets = [_Extent()]
    row = column = 0
    for tags in _read_tags(xml):
        for kind, attributes in _ODS_TAG.findall(tags):
            repeats = _ODS_REPEATS.search(attributes)
            count = int(repeats[1]) if repeats else 1
            if kind == b"-row":
                row += count
                column = 0
            elif kind == b"-cell":
                column += count
                if b"value-type=" in attributes:
                    sheet = sheets[-1]
                    sheet.columns = max(sheet.columns, column)
                    sheet.rows = row
                    sheet.filled += 1
            else:
                sheets.append(_Extent())
                row = 0
    return sheets
