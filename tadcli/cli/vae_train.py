from typing import Any

import click

from tadcli.cli import options, training
from tadcli.cli.output import emit_batches, on_terminal
from tadcli.cli.terminal import printable
from tadcli.models.settings import Settings


@click.command()
@options.files
@training.topics
@training.epochs
@training.batch_size
@training.learning_rate
@options.seed
@options.device
@training.save
@options.output
@options.format
def command(
    files: tuple[str, ...], save: str | None, output: str | None, format: str | None, **chosen: Any
) -> None:
    """Fit the topic VAE on history and newer posts, and give each post its top topic.

    \b
    Examples:
      tadcli vae-train --save vae sliced.jsonl | tadcli topics --vae vae
    """
    from tadcli.cli.saving import reserve_folder
    from tadcli.learning.methods import train_vae
    from tadcli.learning.outputs import with_topics

    records = training.spooled(files)
    with reserve_folder(save, "topics", "VAE") as folder:
        topics = train_vae(records, Settings.of(**chosen))
        topics.save(folder)
    if on_terminal(output) and not format:
        for number, words in enumerate(topics.card.top_words):
            click.echo(click.style(f"{number:>3}  ", dim=True) + printable(" ".join(words)))
    else:
        emit_batches(with_topics(records, topics), output, format)
