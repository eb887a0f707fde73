from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tadcli.cli import options, training
from tadcli.learning.method_table import METHODS, default_method
from tadcli.models.settings import Settings


@click.command()
@options.files
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    help="tadcli's own method, or one of the paper's.  [default: auto; jpv with --vae or --preset]",
)
@options.model("Go on from this model, instead of training one first.")
@options.label_map
@options.vae
@options.labels
@options.new_class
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
@options.day_first
@training.save
@options.output
@options.format
def command(
    files: tuple[str, ...],
    method: str | None,
    model: str | None,
    label_map: str | None,
    vae: str | None,
    labels: tuple[str, ...],
    new_classes: tuple[str, ...],
    trans: tuple[str, ...],
    max_trans: int | None,
    day_first: bool | None,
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
    method = method or default_method(has_vae=bool(vae), preset=chosen["preset"])
    if vae and not METHODS[method].uses_vae:
        raise click.UsageError(f"{method} uses no VAE. Drop --vae, or choose vae, spv or jpv.")
    starts = [Path(folder).resolve() for folder in (model, vae) if folder]
    if save and Path(save).resolve() in starts:
        raise click.UsageError("--save would replace the model it starts from. Name a new folder.")

    from tadcli.cli.saving import learn_and_save, write_predictions
    from tadcli.learning.checkpoints import Checkpoints
    from tadcli.learning.methods import adapt
    from tadcli.models.model import Model
    from tadcli.models.topic_model import TopicModel
    from tadcli.sources.labels import read_labels

    records, settings = training.spooled(files), Settings.of(**chosen)
    if model and not chosen["encoder"]:  # a preset's encoder gives way to the model's
        settings = replace(settings, encoder=None)
    if records.empty:  # that is the fault to report, and not a folder that was never made
        model = vae = None
    sheet_rows = read_labels(*labels)

    def learn(checkpoints: Checkpoints) -> Model:
        return adapt(
            records,
            method,
            settings,
            model=Model.load(model, label_map) if model else None,
            vae=TopicModel.load(vae) if vae else None,
            labels=sheet_rows if labels else None,
            new_classes=new_classes,
            trans=[name.strip() for names in trans for name in names.split(",")],
            max_trans=max_trans,
            day_first=day_first,
            checkpoints=checkpoints,
        )

    write_predictions(learn_and_save(learn, save, method), records, output, format, sheet_rows)
