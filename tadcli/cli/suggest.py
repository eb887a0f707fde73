from pathlib import Path

import click

from tadcli.cli import options


@click.command()
@options.files
@options.model("The model to measure. By default, the predictions that the records carry.")
@options.label_map
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 2000),
    metavar="N",
    default=100,
    show_default=True,
    help="How many posts to draw from a period.",
)
@options.every
@options.day_first
@options.seed
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    model: str | None,
    label_map: str | None,
    limit: int,
    every: str | None,
    day_first: bool | None,
    seed: int,
    device: str,
    output: str | None,
    format: str | None,
) -> None:
    """Draw a sample of posts to label, which both measures a model and teaches it.

    Doubtful posts are likelier to be drawn, and the weight column undoes that. Fill in the label
    column from the top, new classes too, and give the sheet to --labels of `eval`, `shares` and
    `adapt`. The input is one period, unless it has slices or --every asks for a sample of each.

    With several labels a post, put commas between the classes, and write "none" for none of them.

    \b
    Examples:
      tadcli suggest --model live -n 100 may.jsonl -o may.csv
      tadcli suggest --model live --every month year.jsonl -o year.csv
    """
    from tadcli.analysis.suggest import suggest
    from tadcli.cli.output import emit
    from tadcli.errors import TadError
    from tadcli.models.predictor import Predictor
    from tadcli.records.files import Spool
    from tadcli.records.jsonl import Source

    records = Spool(Source(*files), check=False)
    if records.empty:
        raise TadError("There are no posts to choose from. Name a file, or pipe records in.")
    predictor = Predictor.load(model, device, label_map=label_map) if model else None
    sheet = suggest(records, predictor, limit, seed, every=every, day_first=day_first)
    if output and output != "-":
        from tadcli.sources.labels import back_up_sheet

        back_up_sheet(Path(output))
    emit(sheet, output, format)
