"""Workbooks: xlsx, xls and ods."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from tadcli.errors import TadError
from tadcli.sources.columns.names import header_score
from tadcli.sources.formats.archives import Members
from tadcli.sources.formats.tables import HEADER_WITHIN, Line, read_table
from tadcli.sources.formats.workbook_size import check_size
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items


def is_workbook(members: Members) -> bool:
    return "[Content_Types].xml" in members or "META-INF/manifest.xml" in members


def read_workbook(
    name: str, file: BinaryIO, members: Members, layout: Layout
) -> Iterator[tuple[str, Iterator[Items]]]:
    """The sheets that the layout names, else the one that holds posts."""
    if members:
        check_size(name, file, members)
    sheets = _load_sheets(name, file, layout)
    titles = [title for title, sheet in sheets.items() if sheet.height]
    if not layout.sheets and len(titles) > 1:
        titles = [title for title in titles if _holds_posts(sheets[title], layout)] or titles
        if len(titles) > 1:
            raise TadError(f"{name} has the sheets {titles}. Pass `sheet=` for each one to read.")
    for title in titles:
        place = f"{name}, sheet {title}" if len(sheets) > 1 else name
        yield place, read_table(place, _read_lines(sheets[title]), layout)


def _load_sheets(name: str, file: BinaryIO, layout: Layout) -> dict[str, Any]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        if missing := set(layout.sheets) - set(book.sheet_names):
            raise TadError(f'{name} has no sheet "{min(missing)}". It has: {book.sheet_names}.')
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = layout.sheets or visible
        return {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    except CalamineError as error:
        raise TadError(f"{name} cannot be read as a workbook ({error}). Save it again.") from None


def _read_lines(sheet: Any) -> Iterator[Line]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, cells, len(cells)


def _holds_posts(sheet: Any, layout: Layout) -> bool:
    rows = sheet.to_python(nrows=HEADER_WITHIN)
    return any(header_score(row, layout.named()) >= 2 for row in rows[: sheet.height - 1])
