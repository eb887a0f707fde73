from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import Settings


@click.command()
@options.files
@training.classifier_options
@options.day_first
@training.save
@options.output
@options.format
def command(
    files: tuple[str, ...],
    day_first: bool | None,
    save: str | None,
    output: str | None,
    format: str | None,
    **chosen: Any,
) -> None:
    """Train a classifier on the labelled history, and predict the other posts with it.

    \b
    Examples:
      tadcli train --save base sliced.jsonl | tadcli eval
      tadcli train --encoder linear --save quick labelled.jsonl
    """
    from tadcli.cli.saving import learn_and_save, write_predictions
    from tadcli.learning.methods import train

    records, settings = training.spooled(files), Settings.of(**chosen)
    model = learn_and_save(
        lambda checkpoints: train(records, settings, checkpoints, day_first=day_first),
        save,
        "train",
    )
    write_predictions(model, records, output, format)
