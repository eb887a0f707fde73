import click

from tadcli.cli import options


@click.command()
@options.files
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    default=10_000,
    show_default=True,
    help="Compare each slice's N commonest words.",
)
@click.option(
    "--words",
    type=click.IntRange(min=0),
    metavar="N",
    default=10,
    show_default=True,
    help="List up to N rising and N falling words for each slice.",
)
@click.option(
    "--sample",
    type=click.IntRange(min=2),
    metavar="N",
    default=20_000,
    show_default=True,
    help="Count the words of up to N random posts of each slice.",
)
@options.every
@options.day_first
@options.seed
@options.output
@options.format
def command(
    files: tuple[str, ...],
    top: int,
    words: int,
    sample: int,
    every: str | None,
    day_first: bool | None,
    seed: int,
    output: str | None,
    format: str | None,
) -> None:
    """Show how far the language moved between slices, and which words rose and fell.

    It gives the vocabulary overlap of each pair of slices, with t0 against itself as the
    no-drift reference, and how well a simple classifier tells each slice from t0. It needs
    no labels and no model. Posts without a slice are grouped by the calendar.

    \b
    Examples:
      tadcli overlap sliced.jsonl
      tadcli overlap --every month posts.jsonl | tadcli report -o drift.html
    """
    from tadcli.analysis.overlap import measure_overlap
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.records.jsonl import Source

    rows = measure_overlap(
        Source(*files),
        every=every,
        top=top,
        words=words,
        sample=sample,
        seed=seed,
        day_first=day_first,
    )
    emit(rows, output, format, draw_rows)
