import click

from tadcli.cli import options


@click.command()
@options.files
@options.model("Folder of the model whose doubts are to be settled.", required=True)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 2000),
    metavar="N",
    default=100,
    show_default=True,
    help="How many posts to pick.",
)
@options.seed
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    model: str,
    limit: int,
    seed: int,
    device: str,
    output: str | None,
    format: str | None,
) -> None:
    """Pick the recent posts most worth labelling: uncertain, typical and varied.

    Fill in the label column, new classes too, and hand the file to `adapt --labels`.

    \b
    Examples:
      tadcli suggest --model model -n 100 new.jsonl -o to-label.csv
      tadcli adapt --labels to-label.csv --save better labelled.jsonl new.jsonl
    """
    from tadcli.analysis.suggest import suggest
    from tadcli.cli.output import emit
    from tadcli.errors import TadError
    from tadcli.models.predictor import Predictor
    from tadcli.records.jsonl import Source, after_first

    if (records := after_first(Source(*files))) is None:
        raise TadError("There are no posts to choose from. Name a file, or pipe records in.")
    emit(suggest(records, Predictor.load(model, device), limit, seed), output, format)
