"""The `tadcli` program: finds a command, runs it, and turns its failure into a message."""

import errno
import importlib
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import click

from tadcli.cli import streams
from tadcli.errors import CheckFailed, TadError, UpstreamError
from tadcli.version import __version__

# Each command is `command` in the module of its name. Summaries stand here so that
# help and completion import none of them.
COMMANDS = {
    "collect": "Turn exports, archives and APIs into clean records.",
    "slice": "Cut posts into history (t0) and later periods.",
    "overlap": "Show how far the language moved, and which words.",
    "vae-train": "Fit the topic VAE.",
    "topics": "Show topics and their course over time.",
    "train": "Train a classifier on the labelled history.",
    "pseudolabel": "Label newer posts with a model, to self-train on.",
    "adapt": "Adapt a classifier to newer, unlabelled posts.",
    "eval": "Score predictions, by their labels or by a labelled sample.",
    "shares": "Estimate each class's share of the posts, corrected by labels.",
    "predict": "Label posts with a saved model, as they arrive.",
    "suggest": "Draw a sample of posts to label, to measure and mend a model.",
    "explain": "Show the words and topics behind a prediction.",
    "threshold": "Set an operating point: a class's precision or recall.",
    "export": "Write a model for transformers or ONNX Runtime.",
    "backtest": "Replay a history, to see what adapting and labels buy.",
    "study": "Run the paper's whole experiment on a data set.",
    "report": "Turn result rows into one HTML page with charts.",
}


class Run:
    """What the handling of a failure needs to know, once click has unwound."""

    context: click.Context | None = None
    debug = False


def _set_debug(ctx: click.Context, param: click.Parameter, value: bool) -> None:
    if value:
        ctx.ensure_object(Run).debug = True


def _debug_option(hidden: bool) -> Callable[..., Any]:
    return click.option(
        "--debug",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        hidden=hidden,
        callback=_set_debug,
        help="Show the traceback of a failure. Every command takes this too.",
    )


@cache
def _load_command(name: str) -> click.Command:
    command = importlib.import_module(f"tadcli.cli.{name.replace('-', '_')}").command
    work = command.callback

    def guarded(**params: Any) -> None:
        ctx = click.get_current_context()
        ctx.ensure_object(Run).context = ctx
        streams.guard(ctx)
        work(**params)

    command.name = name
    command.short_help = COMMANDS[name]
    command.callback = guarded
    return _debug_option(hidden=True)(command)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return _load_command(name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("tadcli", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tadcli")
@_debug_option(hidden=False)
def cli() -> None:
    """Measure how a classifier of posts decays, see why, and win accuracy back.

    Commands read and write JSONL, so they chain:

    \b
      tadcli slice --ratio 0.4 posts.jsonl | tadcli adapt | tadcli eval
    """
    from tadcli.cli.terminal import speak_on_stderr

    speak_on_stderr()


def _leave(number: int, frame: object) -> None:
    raise SystemExit(128 + number)  # unwinds, so drafts and spools are removed


def main() -> None:
    streams.reopen_closed()
    signal.signal(signal.SIGINT, _leave)
    signal.signal(signal.SIGTERM, _leave)
    run = Run()
    try:
        cli(prog_name="tadcli", obj=run)
    except SystemExit as leaving:  # how click ends every run, and `_leave` a stopped one
        if leaving.code:
            streams.stop_next_stage(run.context)
        raise
    except Exception as error:
        with suppress(OSError):  # standard error may be a closed pipe
            _report(error, run)
        if not isinstance(error, CheckFailed):  # whose rows are complete
            streams.stop_next_stage(run.context)
        sys.exit(error.exit_status if isinstance(error, TadError) else 1)


def _report(error: Exception, run: Run) -> None:
    from tadcli.cli.terminal import say

    if run.debug:
        import traceback

        error.__suppress_context__ = False
        traceback.print_exception(error)
    command = run.context.command_path if run.context else "tadcli"
    if isinstance(error, UpstreamError):  # that command has given the one error
        say(f"{command}: stopped, because an earlier command in the pipe failed.")
    else:
        say(f"{command}: Error: {_explain(error)}")


def _explain(error: Exception) -> str:
    from tadcli.models.device import is_out_of_memory

    if isinstance(error, TadError):
        return str(error)
    if is_out_of_memory(error):
        return "Out of memory. Close other programs, or give it fewer posts or a smaller model."
    if not isinstance(error, OSError):
        return (
            f"tadcli met a fault of its own ({type(error).__name__}: {error!s:.300}). "
            "Run it again with --debug, and report the traceback."
        )
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    if error.errno == errno.ENOSPC:
        import tempfile

        return f"{error.strerror}. Check the output's disk, and that of {tempfile.gettempdir()}."
    return f"{error}."
