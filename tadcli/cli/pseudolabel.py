import click

from tadcli.cli import options
from tadcli.cli.output import emit
from tadcli.records.jsonl import Source, after_first


@click.command()
@options.files
@options.model("Label with this model. By default, with the predictions that the records carry.")
@options.label_map
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    metavar="P",
    default=0.0,
    help="Reject labels that are less sure than this.",
)
@click.option(
    "--top",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    default=1.0,
    help="Keep only this share of each class, the surest first.",
)
@options.device
@options.output
@options.format
def command(
    files: tuple[str, ...],
    model: str | None,
    label_map: str | None,
    min_confidence: float,
    top: float,
    device: str,
    output: str | None,
    format: str | None,
) -> None:
    """Give newer posts a `pseudo_label` for `adapt` to learn from. `label` is never touched.

    \b
    Examples:
      tadcli pseudolabel --model base --top 0.5 sliced.jsonl | tadcli adapt --model base
      tadcli pseudolabel --model big old.jsonl new.jsonl | tadcli adapt --encoder linear
    """
    from tadcli.learning.pseudolabels import pseudolabel
    from tadcli.models.predictor import Predictor

    records = after_first(Source(*files))
    predictor = Predictor.load(model, device, label_map=label_map) if model and records else None
    labelled = pseudolabel(records or (), predictor, min_confidence=min_confidence, top=top)
    emit(labelled, output, format)
