"""Guards on a command's input and output, set before it starts its work."""

import io
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tadcli.errors import TadError

# JSONL under such a name would pass for a damaged file.
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".tsv", ".parquet", ".pdf", ".gz", ".zst", ".zip"}


def reopen_closed() -> None:
    """Stand in for closed standard streams, or the next file opened would take their place."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY))
    if sys.stdout is None:  # read-only, so that writing results fails
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def guard(ctx: click.Context) -> None:
    """Check `-o` now. Standard input is checked when it is read, as not every run reads it."""
    output = output_file(ctx)
    if output:
        _check_output(output, ctx)
    stdin: Any = sys.stdin.buffer
    if sys.stdin.isatty():
        if not ctx.params.get("files"):
            _replace_stdin(lambda: _ask_for_input(ctx))
    elif output and output.is_file() and output.stat().st_size:
        _replace_stdin(lambda: _refuse_empty_input(stdin, output))


def output_file(ctx: click.Context) -> Path | None:
    output = ctx.params.get("output")
    return Path(output) if output and output != "-" else None


def _check_output(output: Path, ctx: click.Context) -> None:
    from tadcli.records.files import check_writable

    if output.suffix.lower() in _OTHER_FORMATS:
        raise TadError(
            f"{output}: tadcli writes no {output.suffix} files. Name a .jsonl file, a .csv file "
            "for a spreadsheet, or an .html file for a report."
        )
    if _is_made_later(output.parent, ctx):
        return
    if not output.parent.exists():
        raise TadError(f"{output}: No such file or directory. Make {output.parent} first.")
    check_writable(output)


def _is_made_later(folder: Path, ctx: click.Context) -> bool:
    """Whether the folder is missing, but another option, such as --save, will bring it about."""
    if folder.exists():
        return False
    for param in ctx.command.params:
        value = ctx.params.get(param.name or "")
        names_folder = isinstance(param.type, click.Path) and not param.type.file_okay
        if not names_folder or not isinstance(value, str):
            continue
        if Path(value).resolve().is_relative_to(folder.resolve()):
            return True
    return False


def _ask_for_input(ctx: click.Context) -> None:
    message = "There is no input. Name a file, or pipe one in."
    _, _, examples = (ctx.command.help or "").partition("Examples:")
    if examples:
        lines = [f"  {line.strip()}" for line in examples.strip().splitlines()]
        message = "\n".join([f"{message} For example:", *lines])
    raise click.UsageError(message, ctx)


def _refuse_empty_input(stdin: io.BufferedReader, output: Path) -> None:
    """A stage that was killed, or is another program, leaves no other sign of its failure."""
    if not stdin.peek(1):
        raise TadError(
            f"Standard input is empty, as it is when an earlier command fails, so {output} was "
            "left as it was. If no posts were expected, remove that file first."
        )


class _CheckedInput(io.RawIOBase):
    """Standard input, with a check before its first byte is read."""

    def __init__(self, stdin: Any, check: Callable[[], None]) -> None:
        self._stdin = stdin
        self._check: Callable[[], None] | None = check

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stdin.fileno()

    def readinto(self, buffer: Any) -> int:
        if self._check:
            self._check()
            self._check = None
        data = self._stdin.buffer.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _replace_stdin(check: Callable[[], None]) -> None:
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_CheckedInput(sys.stdin, check)))


def stop_next_stage(ctx: click.Context | None) -> None:
    """Tell the next stage of a pipe that this one failed. `ctx` is None if it never started."""
    from tadcli.records.jsonl import ERROR_LINE

    if ctx and not _writes_jsonl_to_stdout(ctx):
        return
    with suppress(OSError):
        mode = os.fstat(sys.stdout.fileno()).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):  # a file may be an archive, opened by >>
            os.write(sys.stdout.fileno(), ERROR_LINE)


def _writes_jsonl_to_stdout(ctx: click.Context) -> bool:
    if output_file(ctx) or "format" not in ctx.params:
        return False
    return ctx.params["format"] in (None, "jsonl")
