from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import METHODS, Settings


@click.command()
@options.files
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    help="tadcli's own method, or one of the paper's.  [default: auto; jpv with --vae or --preset]",
)
@options.model("Go on from this model, instead of training one first.")
@options.vae
@click.option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False),
    help="The file from `suggest`, with its labels filled in.",
)
@click.option(
    "--trans", metavar="SLICES", multiple=True, help="Learn from these only, as in t2,t3."
)
@click.option(
    "--max-trans",
    type=click.IntRange(1),
    metavar="N",
    help="Sample the newer posts down to this many. By default only auto samples.",
)
@training.classifier_options
@training.topics
@training.save
@options.output
@options.format
def command(
    files: tuple[str, ...],
    method: str | None,
    model: str | None,
    vae: str | None,
    labels: str | None,
    trans: tuple[str, ...],
    max_trans: int | None,
    save: str | None,
    output: str | None,
    format: str | None,
    **chosen: Any,
) -> None:
    """Adapt a classifier to newer, unlabelled posts, and predict with it.

    The input holds the labelled history and the newer posts. Whatever is not
    given (the model, the VAE, the pseudo-labels) is made on the way.

    \b
    Examples:
      tadcli adapt --save model labelled.jsonl new.jsonl
      tadcli slice posts.jsonl | tadcli adapt --method jpv | tadcli eval
    """
    method = method or ("jpv" if vae or chosen["preset"] else "auto")
    if vae and method in ("auto", "pl"):
        raise click.UsageError(f"{method} uses no VAE. Drop --vae, or choose vae, spv or jpv.")
    if save and any(
        start and Path(start).resolve() == Path(save).resolve() for start in (model, vae)
    ):
        raise click.UsageError("--save would replace the model it starts from. Name a new folder.")

    from tadcli.learning.handback import Handback
    from tadcli.learning.methods import adapt
    from tadcli.models.model import Model
    from tadcli.models.topic_model import TopicModel

    records, settings = training.spooled(files), Settings.of(**chosen)
    if model and not chosen["encoder"]:  # a preset's encoder gives way to the model's
        settings = replace(settings, encoder=None)
    rows = None
    if labels:
        from tadcli.sources.labels import read_labels

        rows = read_labels(labels)
    opened = not records.empty  # with no posts, that is the fault to report
    training.learn_and_write(
        lambda checkpoints: adapt(
            records,
            method,
            settings,
            model=Model.load(model) if model and opened else None,
            vae=TopicModel.load(vae) if vae and opened else None,
            labels=rows,
            trans=[name.strip() for names in trans for name in names.split(",")],
            max_trans=max_trans,
            checkpoints=checkpoints,
        ),
        records,
        method,
        save,
        output,
        format,
        settings.device,
        None if rows is None else Handback(rows),
    )
