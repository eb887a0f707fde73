"""Options that several commands share, so that each means the same everywhere."""

from collections.abc import Callable
from typing import Any

import click

files = click.argument(
    "files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Write to this file, whole or not at all, instead of standard output.",
)
format = click.option(
    "--format",
    type=click.Choice(["jsonl", "table", "csv"]),
    help="Form of the output. By default JSONL, or something easier to read on a terminal.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=0,
    show_default=True,
    help="Seed of every random choice.",
)
every = click.option(
    "--every",
    type=click.Choice(["day", "week", "month", "quarter", "year"], case_sensitive=False),
    help="Group posts by this calendar period.",
)
yes = click.option("-y", "--yes", is_flag=True, help="Answer yes to every question.")
device = click.option(
    "--device",
    metavar="NAME",
    default="auto",
    show_default=True,
    help="Where the model runs: auto, cpu, cuda, cuda:N or mps.",
)
vae = click.option(
    "--vae",
    type=click.Path(file_okay=False),
    help="Folder of a VAE, or of a model adapted with one.",
)


def model(help: str, **more: Any) -> Callable[..., Any]:
    """The folder need not exist yet: an earlier stage of the pipe may still be making it."""
    help += " A Hugging Face classifier will do, by folder or name."
    return click.option("--model", type=click.Path(), metavar="FOLDER|NAME", help=help, **more)


label_map = click.option(
    "--label-map",
    metavar="OLD=NEW,...",
    help="Rename the model's classes, as in LABEL_0=ok,LABEL_1=spam.",
)
labels = click.option(
    "--labels",
    type=click.Path(exists=True),
    multiple=True,
    help="A sheet from `suggest` with its labels filled in, or a folder of them. May be repeated.",
)
new_class = click.option(
    "--new-class",
    "new_classes",
    metavar="NAME",
    multiple=True,
    help="A label on a sheet that is a new class, although it looks like a slip for an old one.",
)
ratio = click.option(
    "--ratio",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="R",
    help="Share of the posts that is history, such as 0.4.",
)
cut = click.option(
    "--cut", metavar="DATE", help="Posts before this date or time (UTC) are history."
)
day_first = click.option(
    "--day-first/--month-first",
    default=None,
    help="How to read dates like 03/04/2021, if no other date of the file settles it.",
)
