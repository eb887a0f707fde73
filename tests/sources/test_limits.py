"""Small files that would take gigabytes are refused before they do."""

import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pytest

MB = 2**20


def repeated(start, unit):
    """200 MB, as gzip members that are each compressed only once."""
    block = unit * max(1, MB // len(unit))
    return gzip.compress(start) + gzip.compress(block, 1) * (200 * MB // len(block))


@pytest.mark.parametrize(
    ("start", "unit", "problem"),
    [
        (b"", b" ", "nothing but spaces"),
        (b'{"text":"a"}\n', b"\n", "nothing but spaces"),
        (b"", b"[", "nested too deeply"),
        (b"[", b"{},", "rows are damaged"),
        (b'{"data":[', b"{},", "parts"),
        (b"id,text\n", b",\n", "are empty"),
        (b"", b"," * 3 * MB + b"\n", "at most 20,000 columns"),
        (b"id,text\n", b"a," * MB + b"\n", "damaged rows"),
    ],
    ids=["spaces", "breaks", "brackets", "array", "wrapper", "empty", "commas", "wide"],
)
def test_a_file_that_unpacks_to_nothing_useful(run, monkeypatch, start, unit, problem):
    monkeypatch.setattr("tadcli.sources.formats.documents.MAX_VALUE_PARTS", 500_000)
    monkeypatch.setattr("tadcli.sources.formats.tables.MAX_EMPTY_ROWS", 10_000)
    monkeypatch.setattr("tadcli.sources.reader.MAX_DAMAGED_ROWS", 1000)
    monkeypatch.setattr("tadcli.sources.formats.streams.MAX_BLANK_BYTES", MB // 8)
    monkeypatch.setattr("tadcli.records.lines.BLOCK_BYTES", MB // 16)
    content = repeated(start, unit)
    tracemalloc.start()
    try:
        run(content, error=problem)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 150 * MB


def test_the_limit_is_on_one_value_and_not_on_an_array(run, monkeypatch):
    monkeypatch.setattr("tadcli.sources.formats.documents.MAX_VALUE_PARTS", 100)
    monkeypatch.setattr("tadcli.records.lines.BLOCK_BYTES", 64)
    posts = ",\n".join(['{"text":\n"a"}'] * 500)
    assert len(run(f"[{posts}]").records) == 500
    run(f'{{"data":[{posts}]}}', error="has over 100 parts")


def test_a_stray_cell_in_a_workbook(run):
    def with_cell_at(address):
        book = openpyxl.Workbook()
        book.active.append(["text"])
        book.active[address] = "a post"
        book.active["XFD9000"].number_format = "0.0"  # formatted, and empty
        book.save(file := io.BytesIO())
        return file.getvalue()

    assert run(with_cell_at("A2")).texts == ["a post"]
    run(with_cell_at("XFD5000"), error="column 16,384 and row 9,000")


def test_a_stray_cell_in_an_open_document(run):
    def with_gap(columns):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        gap = f'<table:table-cell table:number-columns-repeated="{columns}"/>'
        rows = [cell.format("text") + gap, cell.format("a post") + gap]
        xml = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        xml += f'<table:table-row table:number-rows-repeated="5000">{gap}</table:table-row>'
        if columns > 1024:
            xml += f"<table:table-row>{gap}{cell.format('stray')}</table:table-row>"
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="a">{xml}</table:table>')
        return file.getvalue()

    assert run(with_gap(1024)).texts == ["a post"]
    run(with_gap(16_383), error="column 16,384 and row 5,003")
