"""Paging through a live source until it has given enough posts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import msgspec

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.times import format_time
from tadcli.sources.layout import Layout
from tadcli.sources.live import bluesky, mastodon, twitter
from tadcli.sources.live.journal import Entry, Journal
from tadcli.sources.live.request import Request
from tadcli.sources.live.web import Feed
from tadcli.sources.platforms import snowflake
from tadcli.sources.platforms.twitter import MISSING
from tadcli.sources.post import Post, Tally
from tadcli.sources.reader import Reader
from tadcli.sources.rules import Repeats, Rules, mask

DEFAULT_LIMIT = 1000
MAX_IDLE_PAGES = 50


class _Quota:
    """Counts posts towards the limit: all that are paid for, and otherwise those that are kept."""

    def __init__(self, limit: int, paid: bool, rules: Rules, tally: Tally) -> None:
        self.left = limit
        self.idle_pages = 0
        self._paid, self._rules, self._tally = paid, rules, tally
        self._repeats = Repeats() if rules.drops_repeats else None
        self._ids: set[str] = set()
        self._not_kept = 0

    def page_size(self) -> int:
        """Where posts are free, ask for more than are missing once some have been dropped."""
        return self.left if self._paid else self.left + self._not_kept

    def admit(self, posts: list[Post]) -> list[Post]:
        before = self.left
        admitted = []
        for post in posts:
            if post.id in self._ids:
                self._tally.dropped["sent twice"] += 1
            elif not self.left and not post.dropped:
                self._tally.dropped["past the limit"] += 1
            else:
                self._count(post)
                admitted.append(post)
        if self._paid:
            advanced = bool(admitted)
        else:
            advanced = self.left < before or any(map(self._is_too_new, admitted))
        self.idle_pages = 0 if advanced else self.idle_pages + 1
        return admitted

    def _count(self, post: Post) -> None:
        objection = self._rules.objection(post)
        if post.id and objection != "retweets":  # on Bluesky, a repost has its original's id
            self._ids.add(post.id)
        if self._paid:
            counts = post.dropped not in MISSING.values()
        else:
            counts = not objection and (not self._repeats or self._repeats.add(post.text))
        if counts and self.left:
            self.left -= 1
        else:
            self._not_kept += 1

    def _is_too_new(self, post: Post) -> bool:
        return bool(self._rules.until and post.time and post.time >= self._rules.until)


@dataclass(frozen=True)
class Fetch:
    """One run on a live source. `confirm` asks a person whether money may be spent."""

    request: Request
    layout: Layout
    rules: Rules
    tally: Tally
    confirm: Callable[[str], bool] | None = None

    def read_feed(self) -> Iterator[list[Post]]:
        request = self.request
        since = format_time(self.rules.since) if self.rules.since else None
        until = format_time(self.rules.until) if self.rules.until else None
        if request.x_search:
            name = twitter.NAME
            feed = self._open_x().search(
                request.x_search, whole_archive=request.full_archive, since=since, until=until
            )
        elif request.bluesky_search:
            name = bluesky.NAME
            api = bluesky.Api(request.base_url)
            feed = api.search(request.bluesky_search, since=since, until=until)
        elif request.bluesky_author:
            name = bluesky.NAME
            feed = bluesky.Api(request.base_url).author(request.bluesky_author)
        else:
            name = mastodon.NAME
            feed = mastodon.timeline(request.mastodon_tag, request.base_url)
        asked = (request.feeds(), request.full_archive, request.base_url, since, until)
        return self._read(name, feed, asked, self.rules.limit or DEFAULT_LIMIT)

    def hydrate(self, batches: Iterable[list[Post]]) -> Iterator[list[Post]]:
        """Rows without text get it from X, and keep their labels. Each id is looked up once."""
        api = self._open_x()
        rows: dict[str, list[Post]] = defaultdict(list)
        for posts in batches:
            ready = []
            for post in posts:
                if post.dropped or (post.text and not post.text.isspace()):
                    ready.append(post)
                elif reason := self._objection_to_look_up(post):
                    self.tally.dropped[reason] += 1
                else:
                    rows[post.id].append(post)
            yield ready
        ids = list(rows)
        limit = min(len(ids), self.rules.limit or len(ids))
        fetch = replace(self, layout=Layout())  # the user's columns are not X's
        for tweets in fetch._read(twitter.NAME, api.look_up(ids), ids, limit):
            yield [_join(row, tweet) for tweet in tweets for row in rows.pop(tweet.id, ())]
        if rows:
            self.tally.dropped["past the limit"] += sum(map(len, rows.values()))

    def _open_x(self) -> twitter.Api:
        return twitter.Api(self.request.base_url, retweets=not self.rules.drops_retweets)

    def _objection_to_look_up(self, post: Post) -> str | None:
        if post.rounded_id:
            raise TadError(
                "Rounded ids name other posts or none, so nothing was looked up. "
                "Get the file as it was before a spreadsheet saved it."
            )
        if not snowflake.is_number(post.id or ""):
            return "without a tweet id"
        if not post.from_x:
            raise TadError(
                "The ids do not look like tweet ids. If they are, pass `tweet_ids=True`."
            )
        return self.rules.objection(post, has_text=False) if post.time else None

    def _read(self, name: str, feed: Feed, asked: object, limit: int) -> Iterator[list[Post]]:
        """The pages of the journal, if it was kept for the same request, and then new ones."""
        rules = self.rules
        paid = name == twitter.NAME
        quota = _Quota(limit, paid, rules, self.tally)
        settings = (self.layout, rules.anonymise, rules.private, paid and rules.drops_retweets)
        journal = Journal(self.request.resume, (name, asked, settings))
        cursors: list[str | None] = [None]

        def is_done() -> bool:
            return not quota.left or cursors[-1] in cursors[:-1]

        for entry in journal.replay():
            cursors.append(entry.cursor)
            yield quota.admit(entry.posts)
        if is_done():
            return
        if paid:
            self._ask_to_spend(quota.left)
        journal.create()
        reader = Reader(name, self.layout, self.tally)
        while not is_done():
            entry = self._fetch_page(name, feed, cursors[-1], quota.page_size(), reader, journal)
            cursors.append(entry.cursor)
            yield quota.admit(entry.posts)
            if not paid and _is_before_period(entry.posts, rules):
                return
            if quota.idle_pages > MAX_IDLE_PAGES:
                log.warning(
                    f"Stopped, as {name}'s last {MAX_IDLE_PAGES} pages had no post to keep."
                )
                return

    def _ask_to_spend(self, count: int) -> None:
        if not self.rules.drops_retweets:
            log.info("The posts that these retweet, quote or answer come too, and add to the bill.")
        if self.request.yes:
            return
        cost = count * twitter.DOLLARS_A_POST
        question = f"Fetch up to {count:,} posts from X, for about ${cost:,.2f}?"
        if self.confirm is None:
            raise TadError(f"{question} Pass `yes=True` to agree.")
        if not self.confirm(question):
            raise TadError("Nothing was fetched, and nothing spent.")

    def _fetch_page(
        self, name: str, feed: Feed, cursor: str | None, size: int, reader: Reader, journal: Journal
    ) -> Entry:
        try:
            page = feed(cursor, size)
            items = list(enumerate(page.items, 1))
        except AttributeError, LookupError, TypeError, ValueError:
            raise TadError(f"{name} sent a reply of an unknown shape. Check `base_url=`.") from None
        posts = [self._hide(post) for batch in reader.read([items]) for post in batch]
        return journal.append(str(page.cursor) if page.cursor else None, posts)

    def _hide(self, post: Post) -> Post:
        """The journal holds no more than the records will."""
        if self.rules.anonymise:
            mask(post)
        if post.private and not self.rules.private:
            return Post(post.id, dropped="not public")
        return post


def _join(row: Post, tweet: Post) -> Post:
    time = tweet.time or row.time
    return msgspec.structs.replace(tweet, label=row.label, kept=row.kept, time=time)


def _is_before_period(posts: list[Post], rules: Rules) -> bool:
    """Feeds run from new to old. A repost has the time of its original, so it says nothing."""
    times = [post.time for post in posts if post.time and not post.retweet]
    return bool(rules.since and times) and max(times) < rules.since
