import click

from tadcli.cli import options
from tadcli.export import FORMATS


@click.command()
@options.files
@options.model("Folder of the model.", required=True)
@options.label_map
@click.option(
    "--to",
    type=click.Choice(FORMATS, case_sensitive=False),
    required=True,
    help="The library that is to run it.",
)
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False),
    required=True,
    help="A new folder for the export.",
)
@options.seed
@options.device
def command(
    files: tuple[str, ...],
    model: str,
    label_map: str | None,
    to: str,
    folder: str,
    seed: int,
    device: str,
) -> None:
    """Write a model that transformers or ONNX Runtime runs without tadcli.

    The export takes raw posts, and keeps the calibration and the decision rule. FILES hold recent
    posts, which need no labels. From them, the parts that the format has no place for are
    distilled into the encoder, and the export is checked against its source.

    \b
    Examples:
      tadcli export --model next --to transformers -o serving may.jsonl
      tadcli export --model next --to onnx -o serving
    """
    from tadcli.export.folder import export
    from tadcli.models.model import Model
    from tadcli.models.settings import Settings
    from tadcli.records.files import Spool
    from tadcli.records.jsonl import Source

    records = Spool(Source(*files)) if files else ()  # first, as a pipe may be saving the model
    export(Model.load(model, label_map), to, folder, records, Settings(seed=seed, device=device))
