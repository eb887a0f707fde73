"""One file's items become posts: by a platform's parser where one knows them, else by columns."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from tadcli.errors import InputError, TadError
from tadcli.progress import log
from tadcli.records.jsonl import UpstreamError
from tadcli.records.record import clean_label
from tadcli.records.table import unprotect
from tadcli.records.times import AmbiguousTime, BadTime, day_order, parse_time
from tadcli.sources import bluesky, mastodon, reddit, snowflake, twitter
from tadcli.sources.columns import Columns, value_at
from tadcli.sources.layout import Layout
from tadcli.sources.names import USUAL, plain
from tadcli.sources.post import Items, Post, Tally, unescape

PLATFORMS = (twitter, bluesky, mastodon, reddit)
MAX_TEXT_CHARS = 1_000_000

# Fields under which a reply or an export lists its posts.
_LISTS = {"data", "posts", "feed", "statuses", "tweets", "results", "records", "items", "rows"}
_LISTS |= {"orderedItems"}
_NOT_PUBLIC = {"private", "direct", "followers", "limited", "local", "protected"}
_SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#ERROR!", "#DIV/0!"}
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d\d?([./ -]) ?\d\d?\1 ?\d\d")
_TWEET_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+)\S*")

Numbered = list[tuple[int, Post]]


class Reader:
    def __init__(
        self, name: str, layout: Layout, tally: Tally, tabular: bool = False, ids_only: bool = False
    ) -> None:
        """With `ids_only`, a file needs no text, as X will be asked for it."""
        self._name, self._layout, self._tally = name, layout, tally
        self._tabular, self._ids_only = tabular, ids_only
        self._platforms = (reddit,) if tabular else PLATFORMS
        self._marks = {mark for platform in self._platforms for mark in platform.MARKS}
        self._plain = Columns(name, layout, tabular, list(USUAL))
        self._extras = Columns(name, layout, tabular, ["label"])  # beside a platform's own fields
        self._day_first = layout.day_first
        self._tweet_ids = True if ids_only else layout.tweet_ids
        self._rounded = False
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
        (self._plain if self._plain.names else self._extras).check()

    def _say(self, notice: str, level: Any = log.info) -> None:
        if notice not in self._said:
            self._said.add(notice)
            level(f"{self._name}: {notice}.")

    def _damage(self, line: int, problem: object) -> None:
        self._tally.damage(f"{self._name}, line {line}", problem)

    def _posts(self, items: Items) -> Numbered:
        parsed = [(line, post) for line, item in items for post in self._parse(line, item)]
        if self._plain.learn([post.item for _, post in parsed if post.text is None and post.item]):
            self._require_text()
            self._say(str(self._plain))
        elif self._plain.names:
            self._require_text()
        if self._extras.learn([post.item for _, post in parsed if post.text is not None]):
            self._say(str(self._extras))
        posts, rows = [], []
        for line, post in parsed:
            try:
                if post.text is not None:
                    self._fill(post, self._extras)
                elif not post.dropped:
                    self._fill(post, self._plain)
                    rows.append(post)
                posts.append((line, post))
            except (ValueError, TadError) as error:
                self._damage(line, str(error).removesuffix("."))
        if rows and "id" in self._plain.of:
            self._judge_ids(rows)
        return posts

    def _require_text(self) -> None:
        if "text" not in self._plain.of and not (self._ids_only and "id" in self._plain.of):
            hydrate = " If it has only tweet ids, pass --hydrate." * ("id" in self._plain.of)
            role = "id" if self._ids_only else "text"
            raise self._plain.question(
                f"it is unclear where the {role} is", f"Pass --{role} COLUMN.{hydrate}"
            )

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
                    if platform.NAME not in self._said:
                        self._say(f"posts from {platform.NAME}")
                        self._said.add(platform.NAME)
                    return posts
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                self._damage(line, f"not a post as {platform.NAME} writes it ({error!s:.100})")
                return []
        if not _LISTS.isdisjoint(item) and "text" not in item and depth < 2:
            for key, value in item.items():
                if key in _LISTS and type(value) is list and all(type(v) is dict for v in value):
                    return self._parse(line, value, depth)
        return [Post(item=item)]

    def _fill(self, post: Post, columns: Columns) -> None:
        """Set the fields that have a column, and give each field its final type."""
        item, of = post.item, columns.of
        for role, name in of.items():
            value = item[name] if name in item else value_at(item, name)
            if role == "visibility":
                post.private = str(value).strip().lower() in _NOT_PUBLIC
            elif role == "retweet":
                post.retweet = clean_label(value) in ("true", "True", "TRUE", "1")
            else:
                setattr(post, role, value)
        for name in columns.shorter_texts:
            post.text = post.text or item.get(name)
        if columns.clock and post.time and item.get(columns.clock):
            post.time = f"{post.time} {item[columns.clock]}"
        if columns.kept:
            post.kept = {name: value_at(item, name) for name in columns.kept}
        if type(post.text) is not str:
            post.text = _text(post.text)
        if len(post.text) > MAX_TEXT_CHARS:
            raise ValueError(f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters")
        if self._tabular:
            _undo_spreadsheet(post, of.get("text") == "text")
        if post.label is not None:
            post.label = clean_label(post.label) if self._layout.label != "" else None
        if self._layout.time == "" or (type(post.time) is str and not post.time.strip()):
            post.time = None
        if self._layout.id == "":
            post.id = None
        elif type(post.id) is not str or not post.id.isdecimal():
            _tidy_id(post)
        post.retweet = post.retweet or post.text.startswith("RT @")
        post.item = None

    def _judge_ids(self, posts: list[Post]) -> None:
        """Decide, on the first rows with ids, whether they are tweet ids and still exact."""
        if "ids" not in self._said and (sample := [post for post in posts if post.id][:500]):
            self._said.add("ids")
            self._rounded = snowflake.look_rounded([post.id for post in sample])
            if self._tweet_ids is None:
                self._tweet_ids = self._are_tweets(sample)
        # tadcli's own records, with plain `id` and `text`, are unescaped already.
        escaped = self._tweet_ids and (self._plain.of["id"], self._plain.of.get("text")) != (
            "id",
            "text",
        )
        for post in posts:
            if self._tweet_ids:
                post.from_x = True
            if escaped:
                post.text = unescape(post.text)
            if self._rounded or post.rounded_id:
                post.rounded_id = True
                self._say(
                    "the ids look rounded, as a spreadsheet or a float leaves them, "
                    "so they cannot be looked up",
                    log.warning,
                )

    def _are_tweets(self, sample: list[Post]) -> bool:
        decoded = [(post, when) for post in sample if (when := snowflake.time_of(post.id))]
        if 2 * len(decoded) <= len(sample):
            return False
        dated = [(post.time, when) for post, when in decoded if post.time is not None]
        if dated:
            return 2 * sum(_agree(*pair) for pair in dated) > len(dated)
        names = " ".join(plain(self._plain.of.get(role, "")) for role in ("id", "text"))
        if (
            re.search("tweet|twitter", names)
            or 10 * sum("//t.co/" in post.text for post in sample) > len(sample)
            or snowflake.minted_by_x([post.id for post in sample])
        ):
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


def _agree(time: object, decoded: Any) -> bool:
    for day_first in (True, False):
        try:
            if abs(parse_time(time, day_first) - decoded) < timedelta(days=2):
                return True
        except BadTime:
            continue
    return False


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError("the text is not a string; pass its path, as in --text post.body")
    if isinstance(value, bytes):
        return value.decode()
    return str(value) if isinstance(value, date) else clean_label(value) or ""


def _undo_spreadsheet(post: Post, protected: bool) -> None:
    """Take off the apostrophes of `--format csv`, and refuse what a formula has left."""
    if post.text in _SPREADSHEET_ERRORS:
        raise ValueError(f"a spreadsheet has turned the text into {post.text}")
    if protected:
        post.text = unprotect(post.text)
    if type(post.label) is str:
        post.label = None if post.label in _SPREADSHEET_ERRORS else unprotect(post.label)
    if type(post.id) is str:
        post.id = unprotect(post.id)


def _tidy_id(post: Post) -> None:
    if isinstance(post.id, dict | list):
        raise ValueError("the id is not a string or a number; pass its path with --id")
    if type(post.id) is float and 2**53 < post.id < 1e20:
        post.id, post.rounded_id = int(Decimal(repr(post.id))), True
    id = post.id.strip() if type(post.id) is str else clean_label(post.id) or ""
    if excel := re.fullmatch(r'="(.*)"', id):  # how exports keep Excel from rounding
        id = excel[1]
    if link := _TWEET_LINK.fullmatch(id):
        id, post.from_x = link[1], True
    post.id = re.sub(r"^(\d+)\.0$", r"\1", id) or None
    post.rounded_id = post.rounded_id or bool(snowflake.SCIENTIFIC.fullmatch(id))
