from itertools import islice

import click

from tadcli.cli import options
from tadcli.errors import TadError
from tadcli.progress import log

ON_TERMINAL = 10


@click.command()
@options.files
@options.model(
    "Folder of the model. Give two to see them side by side.", required=True, multiple=True
)
@options.label_map
@options.vae
@click.option("--post", "posts", metavar="TEXT", multiple=True, help="Explain this text.")
@click.option(
    "--id", "ids", metavar="ID", multiple=True, help="Explain only the post with this id."
)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Stop after this many posts.  [default: all, or {ON_TERMINAL} on a terminal]",
)
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    model: tuple[str, ...],
    label_map: str | None,
    vae: str | None,
    posts: tuple[str, ...],
    ids: tuple[str, ...],
    limit: int | None,
    device: str,
    output: str | None,
    format: str | None,
) -> None:
    """Show the words and topics behind a model's predictions.

    A word's weight is how much the prediction weakens without it.

    \b
    Examples:
      tadcli explain --model base --model adapted -n 5 new.jsonl
      tadcli explain --model adapted --post "Masks work, wear one"
    """
    if posts and (files or ids):
        raise click.UsageError("--post takes the place of files and --id.")
    from tadcli.analysis.explain import explain
    from tadcli.cli.draw import draw_rows
    from tadcli.cli.output import emit_batches, on_terminal
    from tadcli.models.model import Model
    from tadcli.models.topic_model import TopicModel
    from tadcli.records.jsonl import Source, after_first

    typed = [{"id": str(number), "text": text} for number, text in enumerate(posts, 1)]
    records = after_first(
        typed or (r for r in Source(*files) if not ids or str(r.get("id")) in ids)
    )
    if records is None:
        raise TadError(f"There is no post {'with that --id' if ids else 'to explain'}.")
    if not (limit or ids or posts) and on_terminal(output):
        limit = ON_TERMINAL
        log.info(f"Explaining the first {limit} posts. Choose others with --id or -n.")
    models = [Model.load(folder, label_map) for folder in model]
    topics = TopicModel.load(vae) if vae else None
    explained = explain(islice(records, limit), models, topics, device)
    emit_batches(([record] for record in explained), output, format, draw_rows)
