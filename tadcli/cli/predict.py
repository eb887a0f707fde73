from collections.abc import Iterator
from typing import Any

import click

from tadcli.cli import options
from tadcli.cli.output import emit_batches
from tadcli.progress import track
from tadcli.records.jsonl import Source
from tadcli.records.record import Record


@click.command()
@options.files
@options.model("Folder of the model.", required=True)
@options.label_map
@click.option("--probabilities", is_flag=True, help="Add the probability of every class.")
@click.option("--exact", is_flag=True, help="Run the whole model on every post, in float32.")
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False),
    help="Predict the files in parallel on Ray, into this folder. A rerun skips finished ones.",
)
@click.option("--ray-address", metavar="ADDRESS", help="Use this Ray cluster, not a local Ray.")
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    model: str,
    label_map: str | None,
    probabilities: bool,
    exact: bool,
    output_dir: str | None,
    ray_address: str | None,
    device: str,
    output: str | None,
    format: str | None,
) -> None:
    """Label posts with a saved model: one record out for each record in, in order.

    \b
    Examples:
      tadcli predict --model model this-month.jsonl | tadcli eval
      tail -f live.jsonl | tadcli predict --model model
      tadcli predict --model model --output-dir labelled archive/*.jsonl
    """
    chosen: dict[str, Any] = {
        "device": device,
        "exact": exact,
        "label_map": label_map,
        "probabilities": probabilities,
    }
    if output_dir:
        if output or format or not files or "-" in files:
            raise click.UsageError("--output-dir takes named files, and neither -o nor --format.")
        from tadcli.bulk import predict_files

        predict_files(files, model, output_dir, address=ray_address, **chosen)
        return
    if ray_address:
        raise click.UsageError("--ray-address needs --output-dir.")

    batches = _predictions(files, model, chosen)
    # A progress bar would run through records on the terminal.
    emit_batches(_tracked(batches) if output else batches, output, format)


def _predictions(
    files: tuple[str, ...], model: str, chosen: dict[str, Any]
) -> Iterator[list[Record]]:
    from tadcli.models.predictor import Predictor

    predictor = None
    for batch in Source(*files).batches():
        if predictor is None:  # not sooner: an earlier stage may still be saving the model
            predictor = Predictor.load(model, **chosen)
        yield predictor.annotate(batch)


def _tracked(batches: Iterator[list[Record]]) -> Iterator[list[Record]]:
    with track("Predicting") as advance:
        for batch in batches:
            yield batch
            advance(len(batch))
