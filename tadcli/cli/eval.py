import click

from tadcli.cli import options


@click.command()
@options.files
@options.labels
@options.new_class
@click.option(
    "--metric",
    metavar="NAME",
    help="What the verdict and the checks judge: accuracy, micro-f1, macro-f1, recall:CLASS or "
    "precision:CLASS.  [default: accuracy, or micro-f1 with several labels a post]",
)
@click.option("--per-class", is_flag=True, help="Add each class's precision, recall and F1.")
@click.option("--confusion", is_flag=True, help="Add how often each label got each prediction.")
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="Exit with status 3 if a model's score on the newest period, or its estimated accuracy "
    "where labels are too few, is below this fraction.",
)
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with status 3 if a model is clearly worse than the first, on the newest period "
    "with labels.",
)
@options.every
@options.day_first
@options.seed
@options.output
@options.format
def command(
    files: tuple[str, ...],
    labels: tuple[str, ...],
    new_classes: tuple[str, ...],
    metric: str | None,
    per_class: bool,
    confusion: bool,
    fail_under: float | None,
    fail_if_worse: bool,
    every: str | None,
    day_first: bool | None,
    seed: int,
    output: str | None,
    format: str | None,
) -> None:
    """Score predictions for each model and period, with 95% intervals.

    With --labels, a sheet from `suggest` gives the scores of its whole period. Without labels
    there is only an estimate, as a warning sign. Several models are scored on the same posts and
    compared with the first. A post whose label the model used is never scored. Posts without a
    slice are grouped by the calendar.

    \b
    Examples:
      tadcli slice posts.jsonl | tadcli train | tadcli eval
      tadcli eval predicted.jsonl --labels may.csv --metric recall:toxic --fail-under 0.7
      tadcli eval live.jsonl next.jsonl --labels june.csv --fail-if-worse
    """
    from tadcli.analysis.checks import check
    from tadcli.analysis.scores import evaluate
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.records.jsonl import Source

    rows = evaluate(
        Source(*files),
        labels=read_sheets(labels),
        new_classes=new_classes,
        metric=metric,
        every=every,
        per_class=per_class,
        confusion=confusion,
        seed=seed,
        day_first=day_first,
    )
    try:
        emit(rows, output, format, draw_rows)
    finally:  # a reader that closes the pipe early must not turn a miss into a pass
        check(rows, fail_under=fail_under, fail_if_worse=fail_if_worse)


def read_sheets(paths: tuple[str, ...]) -> list[dict] | None:
    if not paths:
        return None
    from tadcli.sources.labels import read_labels

    return read_labels(*paths)
