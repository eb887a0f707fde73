"""Standard error and the keyboard: notices, progress bars and questions."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tadcli import progress
from tadcli.errors import TadError

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
_LOG_EVERY_SECONDS = 30


def printable(text: str, keep: str = "") -> str:
    """The text without the control characters that would steer a terminal."""
    return _CONTROL.sub(lambda m: m[0] if m[0] in keep else " " if m[0].isspace() else "�", text)


def with_flags(message: str) -> str:
    """The library's message, with each keyword argument that it names turned into its flag.

    `max_tokens=` becomes --max-tokens, and `encoder="linear"` becomes --encoder linear.
    """
    return _ARGUMENT.sub(lambda match: _flag(match[1], match[2]), message)


def _flag(argument: str, value: str) -> str:
    name = argument.replace("_", "-")
    if value == "False":
        return "--month-first" if name == "day-first" else f"--no-{name}"
    if value in ("", "True"):
        return f"--{name}"
    return f"--{name} " + (value.strip('"') or '""')


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(prefix + printable(with_flags(record.getMessage()), keep="\n") + "\n")


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)

    def advance(steps: int) -> None:
        bar.advance(task, steps)
        bar.start()  # not before, or a stage that waits for input would draw over the one at work

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[progress.Advance]:
    """Progress for a log file: a line now and then."""
    start = told = 0.0
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, start, told
        if not done:  # waiting for input is not work
            start = told = time.monotonic()
        done += steps
        if time.monotonic() - told > _LOG_EVERY_SECONDS:
            told = time.monotonic()
            if total:
                left = (told - start) * (total - done) / done
                progress.log.info(f"{description}: {done / total:.0%}, {left:.0f} s left")
            else:
                progress.log.info(f"{description}: {done:,}")

    yield advance


def speak_on_stderr() -> None:
    progress.log.handlers = [_Notices()]
    progress.log.setLevel(logging.INFO)
    progress.log.propagate = False
    progress.show_with(_bar if sys.stderr.isatty() else _lines)


def confirm(question: str) -> bool:
    """Ask at the terminal, because standard input carries data."""
    try:
        with Path("CONIN$" if os.name == "nt" else "/dev/tty").open() as keyboard:
            print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
            return keyboard.readline().strip().lower() in ("y", "yes")
    except OSError:
        raise TadError(f"{question} There is no terminal to ask at; pass --yes.") from None
