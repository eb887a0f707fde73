"""What the commands that learn have in common: their options, the folder, and the summary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tadcli.cli import options
from tadcli.cli.output import emit_batches, on_terminal
from tadcli.cli.terminal import printable
from tadcli.learning import parallel
from tadcli.learning.checkpoints import Checkpoints
from tadcli.models import store
from tadcli.models.settings import ALL, DEFAULT_ENCODER, PRESETS, Settings
from tadcli.progress import log
from tadcli.records.files import Spool
from tadcli.records.jsonl import Source

if TYPE_CHECKING:
    from tadcli.learning.handback import Handback
    from tadcli.models.model import Model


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


epochs = _whole("--epochs", 1000, "The most passes over the posts in each stage of training.")
batch_size = _whole("--batch-size", 100_000, "Posts in each training step.")
learning_rate = click.option(
    "--learning-rate",
    type=click.FloatRange(0, min_open=True),
    metavar="RATE",
    help="Peak step size. Like the two above, it is chosen to suit the model.",
)
topics = _whole("--topics", 1000, f"Number of topics.  [default: {Settings.topics}]", least=2)
save = click.option(
    "--save",
    type=click.Path(file_okay=False),
    help="Folder for the model. By default a new one under models/.",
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


def classifier_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options whose values make up `Settings`."""
    for option in reversed(_CLASSIFIER):
        command = option(command)
    return command


def spooled(files: tuple[str, ...]) -> Spool:
    if parallel.processes() > 1 and (not files or "-" in files):
        raise click.UsageError("Several processes cannot share standard input. Name a file.")
    return Spool(Source(*files))


def _new_folder(name: str) -> Path:
    Path("models").mkdir(exist_ok=True)
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path("models", f"{name}-{number}")).mkdir()
            break
    return folder


@contextmanager
def saving(save: str | None, name: str, kind: str) -> Iterator[tuple[Path, Checkpoints]]:
    """The folder to save to, held for this run alone."""
    folder = Path(save) if save else _new_folder(name)
    checkpoints = Checkpoints(folder if save else folder.parent)
    try:
        with store.reserved(folder, kind):
            yield folder, checkpoints
        checkpoints.clear()
        log.info(f"Saved the {kind} to {folder}")
    finally:
        if not save:
            with suppress(OSError):
                folder.parent.rmdir()  # only if this run made it, and then failed


def learn_and_write(
    learn: "Callable[[Checkpoints], Model]",
    records: Spool,
    method: str,
    save: str | None,
    output: str | None,
    format: str | None,
    device: str,
    handback: "Handback | None" = None,
) -> None:
    from tadcli.learning.outputs import with_predictions
    from tadcli.models.predictor import Predictor

    if parallel.rank():  # the first process saves, writes and speaks for all
        log.disabled = True
        learn(Checkpoints(Path(save or "models")))
        return
    with saving(save, method, "classifier") as (folder, checkpoints):
        model = learn(checkpoints)
        model.save(folder)
    if on_terminal(output) and not format:
        _summarise(model, folder)
    else:
        emit_batches(with_predictions(records, Predictor(model, device), handback), output, format)


def _summarise(model: "Model", folder: Path) -> None:
    card = model.card
    period = " to ".join(time[:10] for time in card.period or ())
    facts = {
        "model": card.name,
        "encoder": card.encoder,
        "classes": ", ".join(card.labels[:12]) + ", ..." * (len(card.labels) > 12),
        "learned": f"{len(model.seen.labels):,} labelled and {len(model.seen.texts):,} unlabelled "
        + f"posts{period and ', '}{period}",
        "accuracy": f"{card.val_accuracy:.1%} on validation posts of the history",
        "next": f"tadcli predict --model {folder} NEW.jsonl | tadcli eval",
    }
    for name, fact in facts.items():
        click.echo(click.style(f"{name:>9}  ", dim=True) + printable(fact))
