"""One file's items become posts: by a platform's parser where one knows them, else by columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from tadcli.errors import InputError, TadError, UpstreamError
from tadcli.progress import log
from tadcli.records.times import AmbiguousTime, BadTime, day_order, parse_time
from tadcli.sources.columns.fields import fill
from tadcli.sources.columns.names import USUAL, plain
from tadcli.sources.columns.roles import Roles
from tadcli.sources.layout import Layout
from tadcli.sources.platforms import bluesky, mastodon, reddit, snowflake, twitter
from tadcli.sources.post import DAMAGED, Item, Items, Post, Tally, unescape

PLATFORMS = (twitter, bluesky, mastodon, reddit)

# Fields under which a reply or an export lists its posts.
_LISTS = {"data", "posts", "feed", "statuses", "tweets", "results", "records", "items", "rows"}
_LISTS |= {"orderedItems"}
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d\d?([./ -]) ?\d\d?\1 ?\d\d")

Numbered = list[tuple[int, Post]]


class Reader:
    def __init__(
        self,
        name: str,
        layout: Layout,
        tally: Tally,
        tabular: bool = False,
        ids_only: bool = False,
        optional: Sequence[str] = (),
    ) -> None:
        """With `ids_only`, a file needs no text, as X will be asked for it."""
        self._name, self._layout, self._tally = name, layout, tally
        self._tabular, self._ids_only = tabular, ids_only
        self._platforms = (reddit,) if tabular else PLATFORMS
        self._marks = {mark for platform in self._platforms for mark in platform.MARKS}
        self._plain = Roles(name, layout, tabular, list(USUAL), optional)
        self._extras = Roles(name, layout, tabular, ["label"])  # beside a platform's own fields
        self._day_first = layout.day_first
        self._tweet_ids = layout.tweet_ids
        self._rounded: bool | None = None
        self._platform = ""  # the last one seen
        self._said: set[str] = set()

    def read(self, batches: Iterable[Items]) -> Iterator[list[Post]]:
        held: Numbered = []  # from the first date like 03/04/2021 until a row settles the order
        for items in batches:
            posts = self._posts(items)
            if self._day_first is None:
                self._settle_day_order(posts)
            if held and self._day_first is None:
                held += posts
            elif posts:
                ready, held = self._timed(held + posts)
                yield ready
        if held:
            try:
                parse_time(held[0][1].time)
            except AmbiguousTime as error:
                problem = (
                    f"{error}, and no other row settles it.\nPass --day-first or --month-first."
                )
                raise InputError(self._name, held[0][0], problem) from None
        (self._extras if self._platform else self._plain).check()

    def _say(self, notice: str, level: Any = log.info) -> None:
        if notice not in self._said:
            self._said.add(notice)
            level(f"{self._name}: {notice}.")

    def _damage(self, line: int, problem: object) -> None:
        self._tally.damage(f"{self._name}, line {line}", problem)

    def _posts(self, items: Items) -> Numbered:
        parsed = [(line, post) for line, item in items for post in self._parse(line, item)]
        rows = [post for _, post in parsed if post.text is None and not post.dropped]
        learned = self._plain.learn([post.item for post in rows])
        if rows and not self._platform:  # among a platform's posts, a stray object is damage
            self._plain.require("id" if self._ids_only else "text")
        if learned and ("text" in self._plain.of or not self._platform):
            self._say(str(self._plain))
        if self._extras.learn([post.item for _, post in parsed if post.text is not None]):
            self._say(str(self._extras))
        posts = []
        for line, post in parsed:
            try:
                if not post.dropped:
                    columns = self._plain if post.text is None else self._extras
                    fill(post, columns, not self._ids_only)
                posts.append((line, post))
            except (ValueError, TadError) as error:
                post.dropped = DAMAGED
                self._damage(line, str(error).removesuffix("."))
        self._judge_ids([post for post in rows if post.id and not post.dropped])
        return posts

    def _parse(self, line: int, item: Any, depth: int = 0) -> list[Post]:
        """A platform's posts, or a post that holds only its item."""
        if type(item) is list and depth < 2:
            return [post for each in item for post in self._parse(line, each, depth + 1)]
        if type(item) is not dict or not item:
            self._damage(line, item if isinstance(item, ValueError) else "not a post's JSON object")
            return []
        if "_tadcli" in item:
            raise UpstreamError("An earlier command in the pipe failed, so this one stopped.")
        for platform in () if self._marks.isdisjoint(item) else self._platforms:
            try:
                if (posts := platform.posts(item)) is not None:
                    if self._platform != platform.NAME:
                        self._platform = platform.NAME
                        self._say(f"posts from {platform.NAME}")
                    return posts
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                self._damage(line, f"not a post as {platform.NAME} writes it ({error!s:.100})")
                return []
        if not _LISTS.isdisjoint(item) and "text" not in item and depth < 2:
            for key, value in item.items():
                if key in _LISTS and type(value) is list and all(type(v) is dict for v in value):
                    return self._parse(line, value, depth)
        if type(first := next(iter(item.values()))) is dict and _by_column(item, first):
            return [Post(item={name: item[name][row] for name in item}) for row in first]
        return [Post(item=item)]

    def _judge_ids(self, posts: list[Post]) -> None:
        """Decide, on the first rows with ids, whether they are tweet ids and still exact."""
        if posts and self._rounded is None:
            self._rounded = snowflake.look_rounded([post.id for post in posts[:500]])
            if self._tweet_ids is None:
                self._tweet_ids = self._are_tweets(posts[:500])
        for post in posts:
            if self._tweet_ids:
                post.from_x = True
                if not self._plain.own:
                    post.text = unescape(post.text)
            if self._rounded or post.rounded_id:
                post.rounded_id = True
                self._say("the ids look rounded by a spreadsheet or a float", log.warning)

    def _are_tweets(self, sample: list[Post]) -> bool:
        names = " ".join(plain(self._plain.of.get(role, "")) for role in ("id", "text"))
        named = "tweet" in names or "twitter" in names
        decoded = [(post, when) for post in sample if (when := snowflake.time_of(post.id))]
        if 2 * len(decoded) <= len(sample):
            return named and self._ids_only
        dated = [(post.time, when) for post, when in decoded if post.time is not None]
        if dated and not self._ids_only:
            return 2 * sum(_agree(*pair) for pair in dated) > len(dated)
        linked = 10 * sum("//t.co/" in post.text for post in sample) > len(sample)
        if named or linked or self._ids_only or snowflake.minted_by_x([p.id for p in sample]):
            return True
        if self._layout.time != "":
            self._say("there are no times. If the ids are tweet ids, --tweet-ids recovers them")
        return False

    def _settle_day_order(self, posts: Numbered) -> None:
        for line, post in posts:
            time = post.time
            if type(time) is not str or time[4:5] == "-" or not _DAY_AND_MONTH.search(time[:100]):
                continue
            if (order := day_order(time)) is not None:
                self._day_first = order
                self._say(f"the {'day' if order else 'month'} comes first, as line {line} shows")
                return

    def _timed(self, posts: Numbered) -> tuple[list[Post], Numbered]:
        """The posts with their times parsed, and those from the first ambiguous date on."""
        ready, recover = [], self._layout.time != "" and self._layout.tweet_ids is not False
        for index, (line, post) in enumerate(posts):
            try:
                if post.time is not None:
                    post.time = parse_time(post.time, self._day_first)
                elif post.from_x and post.id and recover:
                    post.time = snowflake.time_of(post.id)
                    if post.time:
                        self._say("missing times are recovered from the tweet ids")
                ready.append(post)
            except AmbiguousTime:
                return ready, posts[index:]
            except BadTime as error:
                self._damage(line, error)
        return ready, []


def _by_column(item: Item, first: Item) -> bool:
    """Whether this is a whole table, as pandas writes JSON unless told otherwise."""
    alike = all(type(column) is dict and column.keys() == first.keys() for column in item.values())
    return alike and bool(first) and all(map(str.isdecimal, first))


def _agree(time: object, decoded: datetime) -> bool:
    for day_first in (True, False):
        try:
            if abs(parse_time(time, day_first) - decoded) < timedelta(days=2):
                return True
        except BadTime:
            continue
    return False
