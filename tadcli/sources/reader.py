"""One file's items become posts: by a platform's parser where one knows them, else by columns."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tadcli.errors import InputError, UpstreamError
from tadcli.progress import log
from tadcli.records.times import AmbiguousTime, BadTime, DayOrder
from tadcli.sources.columns import nested
from tadcli.sources.columns.cells import SAMPLE_ROWS, value_at
from tadcli.sources.columns.escapes import are_own_records, decode_escapes
from tadcli.sources.columns.fields import fill
from tadcli.sources.columns.names import USUAL, plain
from tadcli.sources.columns.roles import Roles
from tadcli.sources.columns.tweet_ids import are_tweets
from tadcli.sources.layout import Layout
from tadcli.sources.platforms import bluesky, mastodon, reddit, snowflake, twitter
from tadcli.sources.post import DAMAGED, Item, Items, Post, Tally

PLATFORMS = (twitter, bluesky, mastodon, reddit)

MAX_DAMAGED_ROWS = 100_000  # more than this, with hardly a post among them, is no file of posts

_MAX_LIST_DEPTH = 2
_IDS_JUDGED = 500

Numbered = list[tuple[int, Post]]


class Reader:
    def __init__(
        self,
        name: str,
        layout: Layout,
        tally: Tally,
        tabular: bool = False,
        needs_text: bool = True,
        sheet_columns: Sequence[str] = (),
    ) -> None:
        """Without `needs_text`, a row may lack its text, which X will be asked for.

        `sheet_columns` mark a sheet of labels. They are kept, and its texts stay as they are.
        """
        self._name, self._layout, self._tally = name, layout, tally
        self._tabular, self._needs_text = tabular, needs_text
        self._platforms = (reddit,) if tabular else PLATFORMS
        self._marks = {mark for platform in self._platforms for mark in platform.MARKS}
        self._platform = ""  # the last one seen
        self._roles = Roles(name, layout, tabular, list(USUAL), sheet_columns, needs_text)
        self._beside_platform = Roles(name, layout, tabular, ["label"], sheet_columns)
        self._order = DayOrder(name, layout.day_first)
        self._tweet_ids = layout.tweet_ids
        self._rounded_ids: bool | None = None
        self._has_escapes = False if sheet_columns else None
        self._hidden_accounts: set[str] = set()
        self._said: set[str] = set()
        self._good = self._damaged = 0

    def read(self, batches: Iterable[Items]) -> Iterator[list[Post]]:
        held: Numbered = []  # from the first date like 03/04/2021 until a row settles the order
        for items in batches:
            posts = self._make_posts(items)
            self._settle_day_order(posts)
            if held and self._order.day_first is None:
                held += posts
            elif posts:
                ready, held = self._parse_times(held + posts)
                yield ready
        if held:
            line, post = held[0]
            try:
                self._order.parse(post.time)
            except AmbiguousTime as error:
                raise self._order.unsettled(line, error) from None
        roles = self._beside_platform if self._platform else self._roles
        roles.check()

    def _say(self, notice: str, level: int = logging.INFO) -> None:
        if notice and notice not in self._said:
            self._said.add(notice)
            log.log(level, f"{self._name}: {notice}.")

    def _damage(self, line: int, problem: object) -> None:
        self._tally.damage(f"{self._name}, line {line}", problem)
        self._damaged += 1
        if self._damaged > MAX_DAMAGED_ROWS + 100 * self._good:
            problem = f"over {MAX_DAMAGED_ROWS:,} rows are damaged, so the rest is not read."
            raise InputError(self._name, line, problem)

    def _make_posts(self, items: Items) -> Numbered:
        parsed = [(line, post) for line, item in items for post in self._parse(line, item)]
        rows = [post for _, post in parsed if post.text is None and not post.dropped]
        self._learn_roles(rows, [post for _, post in parsed if post.text is not None])
        posts = []
        for line, post in parsed:
            if post.account:
                self._follow_account(post)
            try:
                if not post.dropped:
                    roles = self._roles if post.text is None else self._beside_platform
                    fill(post, roles, self._tabular, self._needs_text)
                posts.append((line, post))
            except ValueError as error:
                post.dropped = DAMAGED
                self._damage(line, error)
        self._good += len(posts)
        rows = [post for post in rows if not post.dropped]
        self._mark_ids([post for post in rows if post.id])
        if self._has_escapes:
            self._decode_escapes(rows)
        return posts

    def _learn_roles(self, rows: list[Post], from_platform: list[Post]) -> None:
        items = [post.item for post in rows]
        learned = self._roles.learn(items)
        if rows and not self._platform:  # among a platform's posts, a stray object is damage
            self._roles.require("text" if self._needs_text else "id")
        if learned and ("text" in self._roles.of or not self._platform):
            self._say(self._roles.describe())
        if self._beside_platform.learn([post.item for post in from_platform]):
            self._say(self._beside_platform.describe())
        if rows and self._has_escapes is None:
            self._has_escapes = not are_own_records(items[:SAMPLE_ROWS])

    def _parse(self, line: int, item: Any, depth: int = 0) -> list[Post]:
        """A platform's posts, or posts that hold only their items."""
        if type(item) is list and depth < _MAX_LIST_DEPTH:
            return [post for each in item for post in self._parse(line, each, depth + 1)]
        if type(item) is not dict or not item:
            self._damage(line, item if isinstance(item, ValueError) else "not a post's JSON object")
            return []
        if "_tadcli" in item:
            raise UpstreamError("An earlier command in the pipe failed, so this one stopped.")
        if not self._marks.isdisjoint(item):
            posts = self._parse_by_platform(line, item)
            if posts is not None:
                return posts
        if self._tabular:
            return [Post(item=item)]
        return self._parse_nested(line, item, depth)

    def _parse_by_platform(self, line: int, item: Item) -> list[Post] | None:
        for platform in self._platforms:
            try:
                posts = platform.posts(item)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                self._damage(line, f"not a post as {platform.NAME} writes it ({error!s:.100})")
                return []
            if posts is not None:
                if self._platform != platform.NAME:
                    self._platform = platform.NAME
                    self._say(f"posts from {platform.NAME}")
                return posts
        return None

    def _parse_nested(self, line: int, item: Item, depth: int) -> list[Post]:
        """The object is a post, a wrapper around a list of them, or an envelope around one."""
        may_wrap = depth < _MAX_LIST_DEPTH
        listed = None
        if may_wrap and not nested.LIST_NAMES.isdisjoint(item):
            listed = nested.find_named_list(item)
        if listed is None and self._has_text(item):
            return [Post(item=item)]
        if listed is None and (posts := self._parse_envelope(line, item)) is not None:
            return posts
        if listed is None and may_wrap:
            listed = nested.find_list(item)
        if listed is None:
            return [Post(item=item)]
        posts = self._parse(line, listed, depth)
        if nested.is_private_chat(item):
            for post in posts:
                post.private = True
        return posts

    def _has_text(self, item: Item) -> bool:
        column = self._roles.of.get("text") or self._layout.text
        if column and isinstance(value_at(item, column), str):
            return True
        return nested.has_text(item)

    def _parse_envelope(self, line: int, envelope: Item) -> list[Post] | None:
        for inner in nested.inner_objects(envelope):
            if self._marks.isdisjoint(inner):
                continue
            posts = self._parse_by_platform(line, inner)
            if posts is not None:
                for post in posts:
                    if post.item:  # a label may stand on the envelope
                        post.item = envelope | post.item
                return posts
        return None

    def _follow_account(self, post: Post) -> None:
        """A stream says that an account hides in its profile's event, and not with each post."""
        account: Any = post.account
        post.account = None
        if post.dropped and post.private:
            self._hidden_accounts.add(account)
        elif post.dropped:
            self._hidden_accounts.discard(account)
        else:
            post.private = post.private or account in self._hidden_accounts
            self._say(
                "an account that hides from logged-out readers is known only after the stream has "
                "shown its profile, so posts of such accounts may remain",
                logging.WARNING,
            )

    def _mark_ids(self, posts: list[Post]) -> None:
        if posts and self._rounded_ids is None:
            self._judge_ids(posts[:_IDS_JUDGED])
        for post in posts:
            if self._tweet_ids:
                post.from_x = True
            if self._rounded_ids or post.rounded_id:
                post.rounded_id = True
                self._say("the ids look rounded by a spreadsheet or a float", logging.WARNING)

    def _judge_ids(self, posts: list[Post]) -> None:
        """Decide, on the first rows with ids, whether they are tweet ids and still exact."""
        self._rounded_ids = snowflake.look_rounded([post.id for post in posts])
        if self._tweet_ids is not None:
            return
        names = " ".join(plain(self._roles.of.get(role, "")) for role in ("id", "text"))
        named_for_tweets = "tweet" in names or "twitter" in names
        self._tweet_ids = are_tweets(posts, named_for_tweets, to_look_up=not self._needs_text)
        if self._tweet_ids is None and self._layout.time != "":
            self._say("if the ids are tweet ids, `tweet_ids=True` recovers missing times from them")

    def _decode_escapes(self, rows: list[Post]) -> None:
        for post in rows:
            post.text = decode_escapes(post.text)
            if post.from_x and self._tabular:  # twarc and others write a line break like this
                post.text = post.text.replace("\\n", "\n")

    def _settle_day_order(self, posts: Numbered) -> None:
        index = self._order.settle(post.time for _, post in posts)
        if index is not None:
            first = "day" if self._order.day_first else "month"
            self._say(f"the {first} comes first, as line {posts[index][0]} shows")

    def _parse_times(self, posts: Numbered) -> tuple[list[Post], Numbered]:
        """The posts with their times parsed, and those from the first ambiguous date on."""
        ready: list[Post] = []
        for index, (line, post) in enumerate(posts):
            try:
                if post.time is None:
                    self._recover_time(post, "missing")
                else:
                    post.time = self._order.parse(post.time)
            except AmbiguousTime:
                return ready, posts[index:]
            except BadTime as error:
                if not self._recover_time(post, "unreadable"):
                    self._damage(line, error)
                    continue
            ready.append(post)
        return ready, []

    def _recover_time(self, post: Post, fault: str) -> bool:
        may_recover = self._layout.time != "" and self._layout.tweet_ids is not False
        post.time = snowflake.time_of(post.id) if may_recover and post.from_x and post.id else None
        if post.time:
            self._say(f"{fault} times are recovered from the tweet ids")
        return bool(post.time)
