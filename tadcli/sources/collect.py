"""From files or a live source to clean records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from tadcli.records.jsonl import batched
from tadcli.records.record import Record
from tadcli.sources.classes import name_classes
from tadcli.sources.formats.files import read_parts
from tadcli.sources.hashtag_task import build_hashtag_task
from tadcli.sources.layout import Layout
from tadcli.sources.live.fetch import Fetch
from tadcli.sources.live.request import Request
from tadcli.sources.logs import convert_scores
from tadcli.sources.options import check_options, parse_options
from tadcli.sources.post import Post, Tally
from tadcli.sources.reader import Reader
from tadcli.sources.rules import Rules, make_records


def collect(
    *paths: str | Path,
    layout: Layout | None = None,
    rules: Rules | None = None,
    tally: Tally | None = None,
    skip_bad: bool = False,
    **options: Any,
) -> Iterator[Record]:
    """The records of these files, or of a live source.

    The options are the command's, in snake case: `label="stance"`, `since="2021-03-01"`,
    `retweets=False`, `mastodon_tag="vaccine"`. They overrule `layout` and `rules`.
    Damaged rows raise TadError after the last good one, unless `skip_bad` is set.
    """
    layout, rules, request = parse_options(options, layout, rules)
    check_options(bool(paths), layout, rules, request)
    counts = tally or Tally()

    def generate() -> Iterator[Record]:
        with request.keep_journal():
            yield from chain.from_iterable(collect_batches(paths, layout, rules, request, counts))
        if not skip_bad:
            counts.check()

    return generate()


def collect_batches(
    paths: Sequence[str | Path],
    layout: Layout,
    rules: Rules,
    request: Request,
    tally: Tally,
    confirm: Callable[[str], bool] | None = None,
) -> Iterator[list[Record]]:
    """Batches of records, each as soon as it is ready. `confirm` asks before money is spent."""
    fetch = Fetch(request, layout, rules, tally, confirm)
    if request.feeds():
        posts = fetch.read_feed()
    elif request.hydrate:
        posts = fetch.hydrate(_read_files(paths, layout, tally, needs_text=False))
    else:
        posts = _read_files(paths, layout, tally, needs_text=True)

    batches = make_records(posts, rules, tally)
    if rules.hashtags:
        batches = batched(build_hashtag_task(chain.from_iterable(batches), rules.hashtags, tally))
    if rules.limit is not None:
        batches = _stop_at(rules.limit, batches, tally)
    batches = name_classes(batches, layout.label_separator, rules.relabel)
    for batch in convert_scores(batches, layout.score_of):
        tally.written += len(batch)
        yield batch


def _read_files(
    paths: Iterable[str | Path], layout: Layout, tally: Tally, needs_text: bool
) -> Iterator[list[Post]]:
    for path in paths:
        for part in read_parts(path, layout):
            yield from Reader(part.name, layout, tally, part.tabular, needs_text).read(part.batches)


def _stop_at(limit: int, batches: Iterable[list[Record]], tally: Tally) -> Iterator[list[Record]]:
    left = limit
    for batch in batches:
        if len(batch) > left:
            tally.dropped["past the limit"] += len(batch) - left
        yield batch[:left]
        left -= len(batch)
        if left <= 0:
            return
