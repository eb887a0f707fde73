"""Standard error and the keyboard: notices, progress bars and questions."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tadcli import progress
from tadcli.errors import TadError

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
_CLEAR_LINE = "\r\x1b[K"
_LOG_EVERY_SECONDS = 30


def printable(text: str, keep: str = "") -> str:
    """The text without the control characters that would steer a terminal."""

    def replacement(match: re.Match[str]) -> str:
        if match[0] in keep:
            return match[0]
        return " " if match[0].isspace() else "�"

    return _CONTROL.sub(replacement, text)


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


def say(message: str) -> None:
    """Write a message of the library to standard error."""
    line = printable(with_flags(message), keep="\n") + "\n"
    if sys.stderr.isatty() and os.name == "posix" and os.environ.get("TERM") != "dumb":
        line = _CLEAR_LINE + line  # of another stage's progress bar, which is then drawn below
    sys.stderr.write(line)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        with suppress(OSError):  # the work is worth more than a notice that nobody can read
            say(prefix + record.getMessage())


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[progress.Advance]:
    """The stages of a pipe share a terminal, so a bar is drawn only while it holds its lock."""
    from rich.console import Console
    from rich.progress import Progress

    from tadcli.records.files import try_lock

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    with ExitStack() as stack:
        terminal = None
        if os.name == "posix":
            with suppress(OSError):
                terminal = stack.enter_context(Path(os.ttyname(2)).open("wb"))

        def advance(steps: int) -> None:
            # The bar starts only here, or a stage that waits for input would take the lock.
            bar.advance(task, steps)
            if not bar.live.is_started and (terminal is None or try_lock(terminal)):
                stack.enter_context(bar)

        yield advance


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[progress.Advance]:
    """Progress for a log file: a line now and then."""
    started = last_logged = 0.0
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, started, last_logged
        now = time.monotonic()
        if not done:  # waiting for input is not work
            started = last_logged = now
        done += steps
        if now - last_logged <= _LOG_EVERY_SECONDS:
            return
        last_logged = now
        if total:
            left = (now - started) * (total - done) / done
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
