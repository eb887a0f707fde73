"""The options and the input of the commands that learn."""

from collections.abc import Callable
from typing import Any

import click

from tadcli.cli import options
from tadcli.learning import parallel
from tadcli.models.settings import ALL, DEFAULT_ENCODER, PRESETS, Settings
from tadcli.records.files import Spool
from tadcli.records.jsonl import Source


def _encoders(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    names = ("linear", "lstm", DEFAULT_ENCODER, "vinai/bertweet-base", "FacebookAI/roberta-base")
    found = [CompletionItem(name) for name in names if name.startswith(typed)]
    return found or [CompletionItem(typed, type="dir")]


def _layers(ctx: click.Context, param: click.Parameter, value: str | None) -> int | None:
    if value is None or value.isdecimal():
        return None if value is None else int(value)
    if value.lower() != "all":
        raise click.BadParameter('give a number, or "all".')
    return ALL


def _whole(flag: str, most: int, help: str, least: int = 1) -> Callable[..., Any]:
    return click.option(flag, type=click.IntRange(least, most), metavar="N", help=help)


epochs = _whole(
    "--epochs", 1000, "The most passes over the posts. A stage of adapting makes a share of them."
)
batch_size = _whole("--batch-size", 100_000, "Posts in each training step.")
learning_rate = click.option(
    "--learning-rate",
    type=click.FloatRange(0, min_open=True),
    metavar="RATE",
    help="The highest learning rate. Like the two above, it is chosen to suit the model.",
)
topics = _whole("--topics", 1000, f"Number of topics.  [default: {Settings.topics}]", least=2)
save = click.option(
    "--save",
    type=click.Path(file_okay=False),
    help="Folder for the model. By default a new one under models/.",
)
state = click.option(
    "--state",
    type=click.Path(file_okay=False),
    help="Folder for finished work, from which a rerun goes on. By default one under studies/.",
)
_CLASSIFIER = [
    click.option(
        "--encoder",
        metavar="NAME",
        shell_complete=_encoders,
        help=f"A Hugging Face name or folder, lstm or linear.  [default: {DEFAULT_ENCODER}]",
    ),
    click.option("--preset", type=click.Choice(list(PRESETS)), help="Take the paper's settings."),
    epochs,
    batch_size,
    learning_rate,
    click.option(
        "--layers",
        metavar="N|all",
        callback=_layers,
        help="How many of a transformer's top layers learn.  [default: half]",
    ),
    _whole("--max-tokens", 8192, f"Cut posts to this length.  [default: {Settings.max_tokens}]", 8),
    click.option(
        "--vectors",
        metavar="FILE|NAME",
        type=click.Path(dir_okay=False),
        help="GloVe or word2vec vectors for the LSTM: a file, or a name such as glove-twitter-100.",
    ),
    options.seed,
    options.device,
]


def seeds(default: int) -> Callable[..., Any]:
    return click.option(
        "--seeds",
        type=click.IntRange(1, 100),
        metavar="N",
        default=default,
        show_default=True,
        help="Train everything this many times.",
    )


def classifier_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options whose values make up `Settings`."""
    for option in reversed(_CLASSIFIER):
        command = option(command)
    return command


def spooled(files: tuple[str, ...]) -> Spool:
    if parallel.processes() > 1 and (not files or "-" in files):
        raise click.UsageError("Several processes cannot share standard input. Name a file.")
    return Spool(Source(*files))
