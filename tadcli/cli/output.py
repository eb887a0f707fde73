"""Standard output or `-o FILE`, under the rules of the pipe."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING

from tadcli.cli.terminal import printable
from tadcli.errors import TadError
from tadcli.records.codec import dump_lines
from tadcli.records.files import atomic_write, errors_named
from tadcli.records.jsonl import ERROR_LINE, batched
from tadcli.records.record import Record
from tadcli.records.table import csv_chunks

if TYPE_CHECKING:
    from rich.console import Console

type Draw = Callable[[Console, list[Record]], None]
Write = Callable[[bytes], object]


def on_terminal(output: str | None) -> bool:
    return output in (None, "-") and sys.stdout.isatty()


def chosen_format(output: str | None, format: str | None) -> str | None:
    """The format that the user asked for, by flag or by the name of the file."""
    if not format and output and output.lower().endswith(".csv"):
        return "csv"
    return format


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
        try:
            with errors_named("standard output"):
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
        except OSError as error:
            if error.errno == errno.EBADF:
                raise TadError("Standard output is closed. Name a file with -o.") from None
            raise

    try:
        yield write
    except BrokenPipeError:
        _discard_stdout()
        raise SystemExit(0) from None
    except BaseException:
        if begun:
            if jsonl and not sys.stdout.isatty():
                with suppress(OSError, TadError):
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
    format = chosen_format(output, format)
    if not format:
        format = "table" if draw and on_terminal(output) else "jsonl"
    items = chain.from_iterable(batches)
    with open_output(output, jsonl=format == "jsonl") as write:
        if format == "jsonl":
            for batch in batches:
                write(dump_lines(batch))
        elif format == "table":
            write(_drawing(list(items), draw, on_terminal(output)))
        elif on_terminal(output):
            for chunk in csv_chunks(items, printable):
                write(chunk)
        else:
            for number, chunk in enumerate(csv_chunks(items)):
                # Excel reads a file as UTF-8 only if it starts with the mark.
                write(codecs.BOM_UTF8 + chunk if number == 0 else chunk)


def _drawing(items: list[Record], draw: Draw | None, colour: bool) -> bytes:
    from rich.console import Console

    from tadcli.cli.draw.tables import draw_records

    page = io.StringIO()
    width = None if colour or "COLUMNS" in os.environ else 120
    console = Console(
        file=page,
        force_terminal=colour or None,
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
    )
    (draw or draw_records)(console, items)
    return page.getvalue().encode()
