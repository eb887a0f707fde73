import click

from tadcli.cli import options


@click.command()
@options.files
@options.ratio
@options.cut
@click.option(
    "--slices",
    type=click.IntRange(min=1),
    metavar="N",
    help="Number of later slices, of equal size.  [default: 4]",
)
@options.every
@options.day_first
@options.seed
@options.output
@options.format
def command(
    files: tuple[str, ...],
    ratio: float | None,
    cut: str | None,
    slices: int | None,
    every: str | None,
    day_first: bool | None,
    seed: int,
    output: str | None,
    format: str | None,
) -> None:
    """Put posts in time order, and cut them into history (t0) and later slices.

    History is split 80/10/10 into train, val and test. The last slice is test; the slices
    between, and every post without a label, are trans. Given no cut, history ends with the
    last labelled post if the newest ones have no labels, else at 0.4.

    \b
    Examples:
      tadcli slice --ratio 0.4 posts.jsonl > sliced.jsonl
      tadcli slice --cut 2021-10-01 --every month posts.jsonl | tadcli overlap
    """
    if ratio is not None and cut is not None:
        raise click.UsageError("Give --ratio or --cut, not both.")
    if slices and every:
        raise click.UsageError("Give --slices or --every, not both.")

    from tadcli.analysis.slicing import slice_records
    from tadcli.cli.output import chosen_format, emit, on_terminal, open_output
    from tadcli.progress import log
    from tadcli.records.jsonl import Source

    sliced = slice_records(
        Source(*files),
        ratio=ratio,
        cut=cut,
        slices=slices or 4,
        every=every,
        seed=seed,
        day_first=day_first,
    )
    if on_terminal(output) and not format:
        log.info("To keep the sliced posts, add -o FILE, or pipe them to the next command.")
    elif on_terminal(output) or chosen_format(output, format) in ("table", "csv"):
        emit(sliced, output, format)
    else:
        with open_output(output) as write:
            for chunk in sliced.jsonl():
                write(chunk)
