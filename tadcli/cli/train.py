from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import Settings


@click.command()
@options.files
@training.classifier_options
@training.save
@options.output
@options.format
def command(
    files: tuple[str, ...], save: str | None, output: str | None, format: str | None, **chosen: Any
) -> None:
    """Train a classifier on the labelled history, and predict the other posts with it.

    \b
    Examples:
      tadcli train --save base sliced.jsonl | tadcli eval
      tadcli train --encoder linear --save quick labelled.jsonl
    """
    from tadcli.learning.methods import train

    records, settings = training.spooled(files), Settings.of(**chosen)
    training.learn_and_write(
        lambda checkpoints: train(records, settings, checkpoints),
        records,
        "train",
        save,
        output,
        format,
        settings.device,
    )
