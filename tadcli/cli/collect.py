"""`tadcli collect`: exports, archives and APIs to clean records."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tadcli.cli import options

if TYPE_CHECKING:
    from tadcli.records.record import Record


@click.command()
@options.files
@click.option("--text", metavar="COLUMN", help="Where the text is: a name, position or path.")
@click.option(
    "--label", metavar="COLUMN", help='Where the label is; A,B,... for 0/1 columns; "" for nowhere.'
)
@click.option(
    "--label-separator",
    metavar="CHAR",
    help="What stands between several labels in a cell; `none` if a cell is one class.",
)
@click.option("--time", metavar="COLUMN", help='Where the time is; "" for nowhere.')
@click.option("--id", metavar="COLUMN", help='Where the id is; "" to make ids up.')
@click.option(
    "--prediction", metavar="COLUMN", help='In a log, where a model\'s answer is; "" for nowhere.'
)
@click.option(
    "--score", metavar="COLUMN", help='Where the score of that answer is; "" for nowhere.'
)
@click.option(
    "--score-of",
    metavar="CLASS",
    help="The class whose probability the score is; `prediction` for the confidence in the answer.",
)
@click.option("--keep", metavar="COLUMN,...", multiple=True, help="Keep these columns too.")
@options.day_first
@click.option(
    "--tweet-ids/--no-tweet-ids", default=None, help="Whether missing times come from the ids."
)
@click.option("--header/--no-header", default=None, help="Whether a table names its columns.")
@click.option(
    "--separator",
    metavar="CHAR",
    help="What stands between cells; `none` for a post a line.",
)
@click.option("--encoding", metavar="NAME", help="Encoding of a text file.")
@click.option("--sheet", metavar="NAME", multiple=True, help="Read this sheet of a workbook.")
@click.option("--skip-bad", is_flag=True, help="Exit with 0 even if some rows are damaged.")
@click.option("--since", metavar="TIME", help="Only posts from this time on.")
@click.option("--until", metavar="TIME", help="Only posts before this time.")
@click.option(
    "--lang",
    metavar="CODE,...",
    multiple=True,
    help="Only posts that state one of these languages.",
)
@click.option(
    "--no-retweets",
    "retweets",
    flag_value=False,
    default=True,
    help="Drop retweets, reposts and boosts.",
)
@click.option(
    "--no-duplicates",
    "duplicates",
    flag_value=False,
    default=True,
    help="Drop posts that repeat an earlier text.",
)
@click.option(
    "--relabel",
    metavar="OLD,...=NEW",
    multiple=True,
    help="Rename or merge labels.",
)
@click.option(
    "--hashtags",
    type=click.IntRange(1),
    metavar="N",
    help="Build the hashtag task on the N commonest tags.",
)
@click.option(
    "--no-anonymise",
    "anonymise",
    flag_value=False,
    default=True,
    help="Keep mentions, addresses, phone numbers, profile links and ids.",
)
@click.option("--include-private", is_flag=True, help="Keep posts that are not public.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after N posts. Searches and feeds stop at 1000 unless told.",
)
@click.option("--hydrate", is_flag=True, help="Fetch missing texts from X by id (paid).")
@click.option("--x-search", metavar="QUERY", help="Search the last week of X (paid).")
@click.option("--full-archive", is_flag=True, help="Let --x-search go back further than a week.")
@click.option("--bluesky-search", metavar="QUERY", help="Search Bluesky.")
@click.option("--bluesky-author", metavar="HANDLE", help="Fetch a Bluesky account's posts.")
@click.option("--mastodon-tag", metavar="TAG", help="Fetch a Mastodon tag's posts.")
@click.option("--mastodon-public", is_flag=True, help="Fetch a Mastodon server's public posts.")
@click.option("--base-url", metavar="URL", help="The server to ask, in place of the usual one.")
@click.option(
    "--resume",
    type=click.Path(dir_okay=False),
    help="Keep fetched pages here until the run is done. With -o FILE, FILE.resume.",
)
@options.yes
@options.output
@options.format
def command(
    files: tuple[str, ...], output: str | None, format: str | None, skip_bad: bool, **given: Any
) -> None:
    """Turn exports, archives and APIs into clean, anonymised records.

    Reads CSV and its kin, Excel, Parquet, JSON, JSONL, the files of X, Bluesky, Mastodon and
    Reddit, and the exports of Label Studio, doccano and Prodigy, plain or compressed. Formats and
    columns are found from the content.

    \b
    Examples:
      tadcli collect export.csv > posts.jsonl
      tadcli collect claims.csv --relabel 0,1,2=false --relabel 3,4,5=true
      tadcli collect log.csv --prediction verdict --score p_toxic -o predicted.jsonl
      tadcli collect --hashtags 50 stream-*.jsonl.gz -o hashtags.jsonl
      tadcli collect --hydrate ids-and-labels.csv -o posts.jsonl
      tadcli collect --mastodon-tag vaccine --limit 2000 -o new.jsonl
    """
    from tadcli.cli.output import emit_batches
    from tadcli.cli.terminal import confirm, with_flags
    from tadcli.errors import TadError
    from tadcli.progress import log
    from tadcli.sources.collect import collect_batches
    from tadcli.sources.options import BadOption, check_options, parse_options
    from tadcli.sources.post import Tally

    try:
        layout, rules, request = parse_options(given)
        check_options(bool(files), layout, rules, request)
    except BadOption as error:
        raise click.UsageError(with_flags(str(error))) from None
    target = Path(output) if output and output != "-" else None
    if request.is_live and target:
        request = replace(request, resume=_choose_journal(request.resume, target))
    # A pipe must learn of damage. A file takes the good rows, unless it holds the damaged ones.
    stop_at_damage = not skip_bad and (target is None or _is_among(target, files))
    tally = Tally()
    gc.set_threshold(100_000)  # parsed JSON is many short-lived objects, and holds no cycles

    def generate() -> Iterator[list[Record]]:
        yield from collect_batches(files or ["-"], layout, rules, request, tally, confirm)
        if stop_at_damage:
            tally.check()

    batches = generate()
    if target and not request.is_live:  # a bar would run through a question, or through records
        batches = _show_progress(batches)
    try:
        with request.keep_journal():
            emit_batches(batches, output, format)
    except TadError:
        if tally.read:
            log.info(f"{tally} {target} was left as it was." if target else str(tally))
        raise
    log.info(str(tally))
    if not skip_bad:
        tally.check()


def _choose_journal(named: str | Path | None, target: Path) -> str | Path | None:
    if named and Path(named).resolve() == target.resolve():
        raise click.UsageError("--resume and -o must name different files.")
    is_device = target.exists() and not target.is_file()
    if named or is_device:
        return named
    return f"{target}.resume"


def _is_among(target: Path, files: Iterable[str]) -> bool:
    return target.exists() and any(target.samefile(file) for file in files if file != "-")


def _show_progress(batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
    from tadcli.progress import track

    with track("Collecting") as advance:
        for batch in batches:
            yield batch
            advance(len(batch))
