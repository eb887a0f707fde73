"""Workbooks (xlsx, xls, ods) and Parquet."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from tadcli.errors import TadError, require_extra
from tadcli.sources.columns.names import header_score
from tadcli.sources.formats.tables import HEADER_WITHIN, table
from tadcli.sources.layout import Layout
from tadcli.sources.post import Items


def workbook(name: str, file: BinaryIO, layout: Layout) -> Iterator[tuple[str, Iterator[Items]]]:
    """The sheets that the layout names, else the one that holds posts."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        if missing := set(layout.sheets) - set(book.sheet_names):
            raise TadError(f'{name} has no sheet "{min(missing)}". It has: {book.sheet_names}.')
        visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in layout.sheets or visible
        }
    except CalamineError as error:
        raise TadError(f"{name} cannot be read as a workbook ({error}). Save it again.") from None
    titles = [title for title, sheet in sheets.items() if sheet.height]
    if not layout.sheets and len(titles) > 1:
        titles = [title for title in titles if _holds_posts(sheets[title], layout)] or titles
        if len(titles) > 1:
            raise TadError(f"{name} has the sheets {titles}. Pass --sheet for each one to read.")
    for title in titles:
        place = f"{name}, sheet {title}" if len(sheets) > 1 else name
        yield place, table(place, enumerate(sheets[title].iter_rows(), 1), layout)


def _holds_posts(sheet: Any, layout: Layout) -> bool:
    rows = sheet.to_python(nrows=HEADER_WITHIN)
    return any(header_score(row, layout.named()) >= 2 for row in rows[: sheet.height - 1])


def parquet(name: str, file: BinaryIO) -> Iterator[Items]:
    require_extra("pyarrow", "parquet")
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    row = 1
    try:
        for batch in ParquetFile(file, pre_buffer=False).iter_batches(4096, use_threads=False):
            # Python's times have no nanoseconds. Without their zone, Arrow's are UTC.
            columns = [
                column.cast(pa.timestamp("us"), safe=False)
                if pa.types.is_timestamp(column.type)
                else column
                for column in batch.columns
            ]
            yield list(enumerate(pa.record_batch(columns, batch.schema.names).to_pylist(), row))
            row += len(batch)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise TadError(f"{name} is damaged or cut off ({error}). Get it again.") from None
