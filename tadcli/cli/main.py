"""The `tadcli` program: finds a command, runs it, and turns its failure into a message."""

import importlib
import os
import signal
import sys

import click

from tadcli import __version__
from tadcli.errors import TadError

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
    "eval": "Score predictions, or estimate a score without labels.",
    "predict": "Label posts with a saved model, as they arrive.",
    "suggest": "Pick the posts most worth labelling by hand.",
    "explain": "Show the words and topics behind a prediction.",
    "study": "Run the paper's whole experiment on a data set.",
    "report": "Turn result rows into one HTML page with charts.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command = importlib.import_module(f"tadcli.cli.{name.replace('-', '_')}").command
        command.name, command.short_help = name, COMMANDS[name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("tadcli", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tadcli")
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
    signal.signal(signal.SIGINT, _leave)
    signal.signal(signal.SIGTERM, _leave)
    try:
        cli(prog_name="tadcli")
    except TadError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        _fail("Out of memory. Close other programs, or give it fewer posts.")


def _fail(message: str, status: int = 1) -> None:
    from tadcli.cli.terminal import printable, with_flags

    click.echo(f"Error: {printable(with_flags(message), keep=os.linesep)}", err=True)
    sys.exit(status)
