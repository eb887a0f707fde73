"""From files or a live source to clean records."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tadcli.records.jsonl import batched
from tadcli.records.record import Record
from tadcli.sources.formats.files import parts
from tadcli.sources.hashtag_task import hashtag_task
from tadcli.sources.layout import Layout
from tadcli.sources.post import Post, Tally
from tadcli.sources.reader import Reader
from tadcli.sources.rules import Rules, records


def collect(
    *paths: str | Path,
    layout: Layout | None = None,
    rules: Rules | None = None,
    tally: Tally | None = None,
    skip_bad: bool = False,
) -> Iterator[Record]:
    """The records of these files. Damaged rows raise TadError after the last good one."""
    tally = tally or Tally()
    posts = read_posts(paths, layout or Layout(), tally)
    yield from chain.from_iterable(clean(posts, rules or Rules(), tally))
    if not skip_bad:
        tally.check()


def read_posts(
    paths: Iterable[str | Path], layout: Layout, tally: Tally, ids_only: bool = False
) -> Iterator[list[Post]]:
    for path in paths:
        for part in parts(path, layout):
            yield from Reader(part.name, layout, tally, part.tabular, ids_only).read(part.batches)


def clean(posts: Iterable[list[Post]], rules: Rules, tally: Tally) -> Iterator[list[Record]]:
    """Batches of records, each as soon as its posts have arrived."""
    batches = records(posts, rules, tally)
    if rules.hashtags:
        batches = batched(hashtag_task(chain.from_iterable(batches), rules.hashtags, tally))
    for batch in batches:
        if rules.limit is not None and (extra := tally.written + len(batch) - rules.limit) > 0:
            tally.dropped["past the limit"] += extra
            del batch[-extra:]
        tally.written += len(batch)
        yield batch
        if tally.written == rules.limit:
            return
