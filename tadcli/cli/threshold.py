from pathlib import Path

import click

from tadcli.cli import options
from tadcli.cli.eval import read_sheets

_SHARE = click.FloatRange(0.01, 1)


@click.command()
@options.files
@options.model("Folder of the model.", required=True)
@options.label_map
@click.option("--label", metavar="CLASS", required=True, help="The class that the target is for.")
@click.option("--precision", type=_SHARE, metavar="X", help="The precision to reach, such as 0.9.")
@click.option("--recall", type=_SHARE, metavar="X", help="The recall to reach, in its place.")
@options.labels
@options.new_class
@click.option(
    "--save", type=click.Path(file_okay=False), required=True, help="Folder for the new model."
)
@options.device
def command(
    files: tuple[str, ...],
    model: str,
    label_map: str | None,
    label: str,
    precision: float | None,
    recall: float | None,
    labels: tuple[str, ...],
    new_classes: tuple[str, ...],
    save: str,
    device: str,
) -> None:
    """Set a model's operating point, such as toxic at 90% precision.

    It is set on sheets, or on the labelled posts of FILES that the model has not trained on.
    `predict` then applies it, and `eval` follows it. If the target cannot be reached, the exit
    status is 3.

    \b
    Examples:
      tadcli threshold --model live --label toxic --precision 0.9 --labels may.csv --save strict
      tadcli threshold --model live --label spam --recall 0.95 --save wary history.jsonl
    """
    if Path(save).resolve() == Path(model).resolve():
        raise click.UsageError("--save would replace the model it starts from. Name a new folder.")
    from dataclasses import replace

    from tadcli.analysis.threshold import make_target, set_operating_point
    from tadcli.cli.saving import reserve_folder
    from tadcli.models.model import Model
    from tadcli.records.files import Spool
    from tadcli.records.jsonl import Source

    target = make_target(label, precision, recall)
    records = Spool(Source(*files)) if files or not labels else None
    sheet_rows = read_sheets(labels)
    with reserve_folder(save, "threshold", Model.KIND) as folder:
        source = replace(Model.load(model, label_map), device=device)
        set_operating_point(source, target, records, sheet_rows, new_classes).save(folder)
