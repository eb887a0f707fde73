from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import Settings


@click.command()
@options.files
@options.ratio
@options.cut
@options.every
@options.day_first
@click.option(
    "--budget",
    "budgets",
    type=click.IntRange(1, 2000),
    metavar="N",
    multiple=True,
    help="Try this many labels a period. May be repeated.  [default: 100 and 200]",
)
@click.option("--random", is_flag=True, help="Also try as many labels, chosen at random.")
@training.seeds(default=1)
@training.state
@training.classifier_options
@options.output
@options.format
def command(
    files: tuple[str, ...],
    ratio: float | None,
    cut: str | None,
    every: str | None,
    day_first: bool | None,
    budgets: tuple[int, ...],
    random: bool,
    seeds: int,
    state: str | None,
    output: str | None,
    format: str | None,
    **chosen: Any,
) -> None:
    """Replay a labelled history, to see whether adapting pays and how many labels it needs.

    The policies are: never adapt, adapt without labels, label a few posts each period, and
    retrain on all earlier labels. Posts are sliced first, unless they already are.

    \b
    Examples:
      tadcli backtest --every month history.jsonl
      tadcli backtest --encoder linear --budget 50 history.jsonl | tadcli report -o backtest.html
      tadcli backtest --seeds 3 history.jsonl | tadcli report --paper paper
    """
    if ratio and cut:
        raise click.UsageError("Give --ratio or --cut, not both.")
    from tadcli.analysis.slicing import slice_if_needed
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.study.backtest import backtest

    settings, records = Settings.of(**chosen), training.spooled(files)
    rows = backtest(
        slice_if_needed(records, ratio, cut, every, settings.seed, day_first),
        settings,
        budgets=budgets,
        random=random,
        seeds=seeds,
        every=every,
        state=state,
        day_first=day_first,
    )
    emit(rows, output, format, draw_rows)
