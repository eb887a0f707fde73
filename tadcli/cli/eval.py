import click

from tadcli.cli import options


@click.command()
@options.files
@click.option("--per-class", is_flag=True, help="Add each class's precision, recall and F1.")
@click.option("--confusion", is_flag=True, help="Add how often each label got each prediction.")
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="Exit with status 3 if a model's accuracy on the newest slice, or its estimate "
    "where there are no labels, is below this fraction.",
)
@options.every
@options.day_first
@options.seed
@options.output
@options.format
def command(
    files: tuple[str, ...],
    per_class: bool,
    confusion: bool,
    fail_under: float | None,
    every: str | None,
    day_first: bool | None,
    seed: int,
    output: str | None,
    format: str | None,
) -> None:
    """Score predictions for each model and slice, with 95% intervals.

    A slice without labels gets an estimated accuracy. Several models are scored on the same
    posts and compared with the first. A post whose label the model used is never scored.
    Posts without a slice are grouped by the calendar.

    \b
    Examples:
      tadcli slice posts.jsonl | tadcli train | tadcli eval
      tadcli eval before.jsonl after.jsonl --per-class
      tadcli predict --model model this-month.jsonl | tadcli eval --fail-under 0.7
    """
    from tadcli.analysis.scores import check_floor, evaluate
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.records.jsonl import Source

    rows = evaluate(
        Source(*files),
        every=every,
        per_class=per_class,
        confusion=confusion,
        seed=seed,
        day_first=day_first,
    )
    try:
        emit(rows, output, format, draw_rows)
    finally:  # a reader that closes the pipe early must not turn a miss into a pass
        if fail_under is not None:
            check_floor(rows, fail_under)
