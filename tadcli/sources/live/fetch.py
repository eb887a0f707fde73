"""Paging through a live source, with a journal so that no page is fetched or paid for twice."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

import msgspec

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.times import parse_time
from tadcli.sources.layout import Layout
from tadcli.sources.live.web import Feed
from tadcli.sources.platforms import snowflake, twitter
from tadcli.sources.post import Post, Tally
from tadcli.sources.reader import Reader
from tadcli.sources.rules import Rules, mask

DEFAULT_LIMIT = 1000
_MAX_IDLE_PAGES = 50

Confirm = Callable[[str], bool]


class _Entry(msgspec.Struct):
    request: str
    cursor: str | None
    posts: list[Post]


@dataclass(frozen=True)
class Fetch:
    """What one run on a live source shares. The journal holds masked posts, a page a line."""

    layout: Layout
    rules: Rules
    tally: Tally
    journal: Path | None = None
    confirm: Confirm = lambda question: False

    def posts(
        self, name: str, feed: Feed, request: object, limit: int, paid: bool = False
    ) -> Iterator[list[Post]]:
        """Up to `limit` posts, first from the journal if it was kept for the same `request`."""
        settings = (name, request, self.layout, self.rules.anonymise, self.rules.private)
        key = blake2b(repr(settings).encode(), digest_size=8).hexdigest()
        seen: set[str] = set()
        for entry in self._pages(name, feed, key, lambda: limit - len(seen), paid):
            fresh = []
            for post in entry.posts:
                if post.id in seen:
                    self.tally.dropped["sent twice"] += 1
                elif len(seen) >= limit:
                    self.tally.dropped["past the limit"] += 1
                else:
                    seen.add(post.id or str(len(seen)))
                    fresh.append(post)
            yield fresh

    def _pages(
        self, name: str, feed: Feed, key: str, wanted: Callable[[], int], paid: bool
    ) -> Iterator[_Entry]:
        cursors: list[str | None] = [None]
        for entry in self._replay(key):
            yield entry
            cursors.append(entry.cursor)
        if wanted() <= 0 or cursors[-1] in cursors[:-1]:
            return
        cost = f"about ${wanted() * twitter.DOLLARS_A_POST:,.2f}"
        if paid and not self.confirm(f"Fetch up to {wanted():,} posts from X, for {cost}?"):
            raise TadError("Nothing was fetched, and nothing spent.")
        reader, idle = Reader(name, self.layout, self.tally), 0
        with ExitStack() as stack:
            journal = self.journal and stack.enter_context(
                open(self.journal, "ab", opener=_private)
            )
            while (before := wanted()) > 0 and cursors[-1] not in cursors[:-1]:
                entry = self._page(name, feed, reader, key, cursors[-1], before)
                if journal:
                    journal.write(msgspec.json.encode(entry) + b"\n")
                    journal.flush()
                yield entry
                cursors.append(entry.cursor)
                idle = idle + 1 if wanted() == before else 0
                ended = self.rules.since and _all_before(entry.posts, self.rules) and not paid
                if ended or idle > _MAX_IDLE_PAGES:
                    return

    def _page(
        self, name: str, feed: Feed, reader: Reader, key: str, cursor: str | None, wanted: int
    ) -> _Entry:
        try:
            page = feed(cursor, wanted)
            items = list(enumerate(page.items, 1))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise TadError(f"{name} sent a reply of an unknown shape. Check --base-url.") from None
        posts = [post for batch in reader.read([items]) for post in batch]
        for index, post in enumerate(posts):
            if self.rules.anonymise:
                mask(post)
            if post.private and not self.rules.private:
                posts[index] = Post(post.id, dropped="not public")
        return _Entry(key, str(page.cursor) if page.cursor else None, posts)

    def _replay(self, key: str) -> Iterator[_Entry]:
        if not self.journal or not self.journal.exists():
            return
        log.info(f"Going on from {self.journal}.")
        with self.journal.open("r+b") as file:
            for line in file:
                if not line.endswith(b"\n") and line.startswith(b'{"request":"' + key.encode()):
                    file.truncate(file.tell() - len(line))  # a kill cut the last page short
                    return
                try:
                    entry = msgspec.json.decode(line, type=_Entry)
                except ValueError:
                    entry = None
                if not entry or entry.request != key:
                    raise TadError(
                        f"{self.journal} was not kept for this request. "
                        "Repeat the earlier command, or name another file with --resume."
                    )
                for post in entry.posts:
                    post.time = post.time and parse_time(post.time)
                yield entry

    def hydrated(self, batches: Iterable[list[Post]], api: twitter.Api) -> Iterator[list[Post]]:
        """Rows without text get it from X, and keep their labels. Each id is looked up once."""
        rows: dict[str, list[Post]] = defaultdict(list)
        for posts in batches:
            ready = []
            for post in posts:
                if post.dropped or (post.text and not post.text.isspace()):
                    ready.append(post)
                elif post.rounded_id:
                    raise TadError(
                        "Rounded ids name other posts or none, so nothing was looked up. "
                        "Get the file as it was before a spreadsheet saved it."
                    )
                elif not snowflake.is_number(post.id or ""):
                    self.tally.dropped["without a tweet id"] += 1
                elif not post.from_x:
                    raise TadError(
                        "The ids do not look like tweet ids. If they are, pass --tweet-ids."
                    )
                elif post.time and (objection := self.rules.objection(post)):
                    self.tally.dropped[objection] += 1  # known before paying
                else:
                    rows[post.id].append(post)
            yield ready
        ids = list(rows)
        limit = min(len(ids), self.rules.limit or len(ids))
        fetch = replace(self, layout=Layout())  # the user's columns are not X's
        for posts in fetch.posts(twitter.NAME, api.look_up(ids), ids, limit, paid=True):
            yield [_joined(row, post) for post in posts for row in rows.pop(post.id, ())]
        for position, id in enumerate(ids):
            for _ in rows.get(id, ()):
                self.tally.dropped["unavailable" if position < limit else "past the limit"] += 1


def _joined(row: Post, post: Post) -> Post:
    return msgspec.structs.replace(post, label=row.label, kept=row.kept, time=post.time or row.time)


def _all_before(posts: list[Post], rules: Rules) -> bool:
    """Feeds run from new to old. A repost has the time of its original, so it says nothing."""
    times = [post.time for post in posts if post.time and not post.retweet]
    return bool(times) and max(times) < rules.since


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
