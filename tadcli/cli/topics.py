from typing import Any

import click

from tadcli.cli import options, training
from tadcli.models.settings import Settings


@click.command()
@options.files
@options.vae
@training.topics
@options.every
@options.day_first
@options.seed
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    vae: str | None,
    every: str | None,
    day_first: bool | None,
    output: str | None,
    format: str | None,
    **chosen: Any,
) -> None:
    """Show each topic's words, its share of each slice, and which topics emerge or fade.

    Without --vae, a VAE is fitted on all the posts and thrown away.

    \b
    Examples:
      tadcli topics sliced.jsonl
      tadcli topics --vae adapted --every month posts.jsonl | tadcli report -o topics.html
    """
    if vae and chosen["topics"]:
        raise click.UsageError("A saved VAE has its number of topics. Drop --topics or --vae.")
    from tadcli.analysis.topic_trends import track_topics
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit
    from tadcli.models.topic_model import TopicModel

    records = training.spooled(files)
    model = TopicModel.load(vae) if vae and not records.empty else None
    rows = track_topics(records, model, Settings.of(**chosen), every=every, day_first=day_first)
    emit(rows, output, format, draw_rows)
