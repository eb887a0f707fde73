"""Standard output or `-o FILE`, under the rules of the pipe."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING

from tadcli.cli.terminal import printable
from tadcli.records.codec import dump_lines
from tadcli.records.files import atomic_write
from tadcli.records.jsonl import ERROR_LINE, batched
from tadcli.records.record import Record
from tadcli.records.table import csv_chunks

if TYPE_CHECKING:
    from rich.console import Console

Draw = Callable[["Console", list[Record]], None]
Write = Callable[[bytes], object]


def on_terminal(output: str | None) -> bool:
    return output in (None, "-") and sys.stdout.isatty()


def chosen_format(output: str | None, format: str | None) -> str | None:
    """The format that the user asked for, by flag or by the name of the file."""
    return format or ("csv" if (output or "").lower().endswith(".csv") else None)


@contextmanager
def open_output(output: str | None, *, jsonl: bool = True) -> Iterator[Write]:
    """A function that writes bytes. If JSONL breaks off, its last line tells the next stage."""
    if output and output != "-":
        with atomic_write(output) as stream:
            yield stream.write
        return
    begun = False

    def write(data: bytes) -> None:
        nonlocal begun
        begun = begun or bool(data)
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    try:
        yield write
    except BrokenPipeError:
        _discard_stdout()
        raise SystemExit(0) from None
    except BaseException:
        with suppress(OSError):
            if begun and jsonl and not sys.stdout.isatty():
                write(ERROR_LINE)
        _discard_stdout()
        raise


def _discard_stdout() -> None:
    """Keep Python's last flush from failing again on a closed pipe or a full disk."""
    with suppress(io.UnsupportedOperation):
        descriptor = sys.stdout.fileno()
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def emit(
    items: Iterable[Record], output: str | None, format: str | None, draw: Draw | None = None
) -> None:
    """Write records or rows. With `draw`, a terminal gets a drawing by default."""
    emit_batches(batched(items), output, format, draw)


def emit_batches(
    batches: Iterable[list[Record]],
    output: str | None,
    format: str | None,
    draw: Draw | None = None,
) -> None:
    """As `emit`, writing each batch of JSONL as soon as it comes."""
    format = chosen_format(output, format) or ("table" if draw and on_terminal(output) else "jsonl")
    with open_output(output, jsonl=format == "jsonl") as write:
        if format == "jsonl":
            for batch in batches:
                write(dump_lines(batch))
        elif format == "csv":
            for number, chunk in enumerate(csv_chunks(chain.from_iterable(batches))):
                # Excel reads a file as UTF-8 only if it starts with the mark.
                write(codecs.BOM_UTF8 + chunk if number == 0 else chunk)
        else:
            write(_drawing(list(chain.from_iterable(batches)), draw or _table, on_terminal(output)))


def _drawing(items: list[Record], draw: Draw, colour: bool) -> bytes:
    from rich.console import Console

    page = io.StringIO()
    width = None if colour or "COLUMNS" in os.environ else 120
    plain_text = {"markup": False, "emoji": False, "highlight": False}
    draw(Console(file=page, force_terminal=colour or None, width=width, **plain_text), items)  # type: ignore[arg-type]
    return page.getvalue().encode()


def _table(console: "Console", items: list[Record]) -> None:
    from rich import box
    from rich.table import Table

    columns = list(dict.fromkeys(field for item in items for field in item))
    table = Table(*map(printable, columns), box=box.SIMPLE_HEAD)
    for item in items:
        table.add_row(*("" if x is None else printable(str(x)) for x in map(item.get, columns)))
    console.print(table)
