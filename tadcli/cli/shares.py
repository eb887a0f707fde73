import click

from tadcli.cli import options
from tadcli.cli.eval import read_sheets


@click.command()
@options.files
@options.labels
@options.new_class
@options.every
@options.day_first
@options.seed
@options.output
@options.format
def command(
    files: tuple[str, ...],
    labels: tuple[str, ...],
    new_classes: tuple[str, ...],
    every: str | None,
    day_first: bool | None,
    seed: int,
    output: str | None,
    format: str | None,
) -> None:
    """Estimate each class's share of the posts in each period, with 95% intervals.

    Counting a model's predictions can be far off, so the counts are corrected by a sheet from
    `suggest`, or by the posts' own labels. A period without labels is marked as uncorrected.

    \b
    Examples:
      tadcli shares predicted.jsonl --labels may.csv
      tadcli shares predicted.jsonl --labels labels/ --every month | tadcli report -o shares.html
    """
    from tadcli.analysis.shares import estimate_shares
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.records.jsonl import Source

    rows = estimate_shares(
        Source(*files),
        labels=read_sheets(labels),
        new_classes=new_classes,
        every=every,
        seed=seed,
        day_first=day_first,
    )
    emit(rows, output, format, draw_rows)
