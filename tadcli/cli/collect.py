"""`tadcli collect`: exports, archives and APIs to clean records."""

import codecs
from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tadcli.cli import options
from tadcli.records.times import AmbiguousTime, BadTime, format_time, parse_time

if TYPE_CHECKING:
    from tadcli.records.record import Record
    from tadcli.sources.live.fetch import Fetch
    from tadcli.sources.post import Post

_LIVE = ("x_search", "bluesky_search", "bluesky_author", "mastodon_tag", "mastodon_public")


def _time(context: click.Context, option: click.Parameter, value: str | None) -> datetime | None:
    try:
        return parse_time(value) if value is not None else None
    except BadTime as error:
        hint = ". Write it as YYYY-MM-DD" * isinstance(error, AmbiguousTime)
        raise click.BadParameter(f"{error}{hint}.") from None


def _codes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [code.strip() for value in values for code in value.split(",") if code.strip()]


def _renames(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    if any(value.count("=") != 1 for value in values):
        raise click.BadParameter("write OLD=NEW or OLD,OLD=NEW, once for each new label.")
    pairs = (value.split("=") for value in values)
    return {old: new.strip() for olds, new in pairs for old in olds.split(",")}


def _encoding(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    try:
        "".encode(value or "utf-8")
        return value and codecs.lookup(value).name
    except (LookupError, ValueError):
        raise click.BadParameter(f"{value} is no encoding. Try utf-8, cp1251 or gbk.") from None


def _separator(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    value = {"tab": "\t", "\\t": "\t", "none": ""}.get(value, value) if value else value
    if value and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one character, `tab` or `none`.")
    return value


@click.command()
@options.files
@click.option("--text", metavar="COLUMN", help="Where the text is: a name, position or path.")
@click.option("--label", metavar="COLUMN", help='Where the label is; "" for nowhere.')
@click.option("--time", metavar="COLUMN", help='Where the time is; "" for nowhere.')
@click.option("--id", metavar="COLUMN", help='Where the id is; "" to make ids up.')
@click.option(
    "--keep", metavar="COLUMN,...", multiple=True, callback=_codes, help="Keep these columns too."
)
@options.day_first
@click.option(
    "--tweet-ids/--no-tweet-ids", default=None, help="Whether missing times come from the ids."
)
@click.option("--header/--no-header", default=None, help="Whether a table names its columns.")
@click.option(
    "--separator",
    metavar="CHAR",
    callback=_separator,
    help="What stands between cells; `none` for a post a line.",
)
@click.option("--encoding", metavar="NAME", callback=_encoding, help="Encoding of a text file.")
@click.option(
    "--sheet", "sheets", metavar="NAME", multiple=True, help="Read this sheet of a workbook."
)
@click.option("--skip-bad", is_flag=True, help="Exit with 0 even if some rows are damaged.")
@click.option("--since", metavar="TIME", callback=_time, help="Only posts from this time on.")
@click.option("--until", metavar="TIME", callback=_time, help="Only posts before this time.")
@click.option(
    "--lang",
    "languages",
    metavar="CODE,...",
    multiple=True,
    callback=_codes,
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
    callback=_renames,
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
    help="Keep mentions, addresses, profile links and ids.",
)
@click.option("--include-private", "private", is_flag=True, help="Keep posts that are not public.")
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
def command(files: tuple[str, ...], output: str | None, format: str | None, **given: Any) -> None:
    """Turn exports, archives and APIs into clean, anonymised records.

    Reads CSV and its kin, Excel, Parquet, JSON, JSONL, and the files of X, Bluesky, Mastodon and
    Reddit, plain or compressed. Formats and columns are found from the content.

    \b
    Examples:
      tadcli collect export.csv > posts.jsonl
      tadcli collect claims.csv --relabel 0,1,2=false --relabel 3,4,5=true
      tadcli collect --hashtags 50 stream-*.jsonl.gz -o hashtags.jsonl
      tadcli collect --hydrate ids-and-labels.csv -o posts.jsonl
      tadcli collect --mastodon-tag vaccine --limit 2000 -o new.jsonl
    """
    from tadcli.cli.output import emit_batches
    from tadcli.cli.terminal import confirm
    from tadcli.errors import TadError
    from tadcli.progress import log, track
    from tadcli.sources.collect import clean
    from tadcli.sources.layout import Layout
    from tadcli.sources.live.fetch import Fetch
    from tadcli.sources.post import Tally
    from tadcli.sources.rules import Rules

    layout = Layout(**{field.name: given[field.name] for field in fields(Layout)})
    rules = Rules(**{field.name: given[field.name] for field in fields(Rules)})
    live = _check_usage(files, given)
    target = Path(output) if output and output != "-" else None
    # A pipe must learn of damage. A file takes the good rows, unless it holds the damaged ones.
    write_despite_damage = target and not (
        target.exists() and any(target.samefile(file) for file in files if file != "-")
    )
    beside = target and (target.is_file() or not target.exists()) and f"{target}.resume"
    journal = Path(name) if live and (name := given["resume"] or beside) else None
    if journal and target and journal.resolve() == target.resolve():
        raise click.UsageError("--resume and -o must name different files.")
    tally = Tally()
    fetch = Fetch(layout, rules, tally, journal, (lambda _: True) if given["yes"] else confirm)

    def batches() -> Iterator[list["Record"]]:
        yield from clean(_posts(files, fetch, given), rules, tally)
        if not given["skip_bad"] and not write_despite_damage:
            tally.check()

    def counted() -> Iterator[list["Record"]]:
        with track("Collecting") as advance:
            for batch in batches():
                yield batch
                advance(len(batch))

    try:
        # A progress bar would run through a question, or through records on the terminal.
        emit_batches(counted() if target and not live else batches(), output, format)
        if journal:
            journal.unlink(missing_ok=True)
    except TadError:
        if tally.read:
            log.info(str(tally) + (f" {target} was left as it was." if target else ""))
        raise
    finally:
        if journal and journal.exists() and not journal.stat().st_size:
            journal.unlink()
        elif journal and journal.exists() and tally.read:
            log.info(f"What was fetched is in {journal}. The same command goes on from there.")
    log.info(str(tally))
    if not given["skip_bad"]:
        tally.check()


def _check_usage(files: tuple[str, ...], given: dict[str, Any]) -> bool:
    """Whether a server will be asked."""
    feeds = sum(given[name] not in (None, False) for name in _LIVE)
    if feeds + bool(files or given["hydrate"]) > 1:
        raise click.UsageError("Give files or one live source, not several.")
    if not feeds and not given["hydrate"] and (given["base_url"] or given["resume"]):
        raise click.UsageError("--base-url and --resume go with a live source or --hydrate.")
    if given["full_archive"] and not given["x_search"]:
        raise click.UsageError("--full-archive goes with --x-search.")
    if "" in (given["text"], *(given[name] for name in _LIVE)):
        raise click.UsageError("--text and the live sources take a value that is not empty.")
    if given["since"] and given["until"] and given["since"] >= given["until"]:
        raise click.UsageError("--since must be earlier than --until.")
    return bool(feeds or given["hydrate"])


def _posts(files: tuple[str, ...], fetch: "Fetch", given: dict[str, Any]) -> Iterator[list["Post"]]:
    from tadcli.sources.collect import read_posts
    from tadcli.sources.live.fetch import DEFAULT_LIMIT
    from tadcli.sources.platforms import bluesky, mastodon, twitter

    url = given["base_url"]
    window = {name: given[name] and format_time(given[name]) for name in ("since", "until")}
    if query := given["x_search"]:
        name, feed = (
            "X",
            twitter.Api(url).search(query, whole_archive=given["full_archive"], **window),
        )
    elif query := given["bluesky_search"]:
        name, feed = "Bluesky", bluesky.Api(url).search(query, **window)
    elif actor := given["bluesky_author"]:
        name, feed = "Bluesky", bluesky.Api(url).author(actor)
    elif given["mastodon_tag"] or given["mastodon_public"]:
        name, feed = "Mastodon", mastodon.timeline(given["mastodon_tag"], url)
    else:
        posts = read_posts(files or ["-"], fetch.layout, fetch.tally, given["hydrate"])
        return fetch.hydrated(posts, twitter.Api(url)) if given["hydrate"] else posts
    request = [url, window, given["full_archive"], *(given[name] for name in _LIVE)]
    return fetch.posts(name, feed, request, given["limit"] or DEFAULT_LIMIT, paid=name == "X")
