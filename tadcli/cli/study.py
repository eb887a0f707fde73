from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import Settings
from tadcli.study import ANALYSES, RUNS


@click.command()
@options.files
@options.ratio
@options.cut
@options.day_first
@training.seeds(default=3)
@click.option(
    "--method",
    "methods",
    type=click.Choice(RUNS, case_sensitive=False),
    multiple=True,
    help="Run only this method beside train. May be repeated.",
)
@click.option(
    "--analysis",
    "analyses",
    type=click.Choice([*ANALYSES, "all"], case_sensitive=False),
    multiple=True,
    help="Add an analysis of the newer posts (Figures 4 to 6). May be repeated.",
)
@click.option("--search", is_flag=True, help="First tune learning rate and epochs on validation.")
@click.option("--static", is_flag=True, help="Add a random split, to show how much it flatters.")
@training.state
@training.classifier_options
@training.topics
@options.output
@options.format
def command(
    files: tuple[str, ...],
    ratio: float | None,
    cut: str | None,
    day_first: bool | None,
    seeds: int,
    methods: tuple[str, ...],
    analyses: tuple[str, ...],
    search: bool,
    static: bool,
    state: str | None,
    output: str | None,
    format: str | None,
    **chosen: Any,
) -> None:
    """Run the paper's experiment: every method on every slice, for several seeds.

    Posts are sliced first, unless they already are and no cut is given.

    \b
    Examples:
      tadcli study --ratio 0.4 posts.jsonl
      tadcli study --encoder linear --analysis all posts.jsonl | tadcli report -o study.html
      tadcli study posts.jsonl | tadcli report --paper paper
    """
    if ratio and cut:
        raise click.UsageError("Give --ratio or --cut, not both.")
    from tadcli.analysis.slicing import slice_if_needed
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.study.experiment import study

    settings = Settings.of(**chosen)
    records = slice_if_needed(training.spooled(files), ratio, cut, None, settings.seed, day_first)
    rows = study(
        records,
        settings,
        state=state,
        seeds=seeds,
        methods=methods,
        analyses=analyses,
        search=search,
        static=static,
    )
    emit(rows, output, format, draw_rows)
