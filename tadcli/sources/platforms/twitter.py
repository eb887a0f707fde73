"""X, formerly Twitter: tweets of API v1.1 and v2, twarc2's files, and the live API."""

import re
from collections.abc import Sequence
from typing import Any

from tadcli.sources.live.web import Feed, Page, Refused, Web, credential
from tadcli.sources.post import Item, Post, unescape

NAME = "X"
DOLLARS_A_POST = 0.005
LOOK_UP_SIZE = 100

_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"}
_NOTICES |= {"disconnect"}
_PAGE = {"data", "errors", "meta", "includes", "__twarc", "matching_rules"}
_TWEET = {"id_str", "extended_tweet", "retweeted_status", "public_metrics"}
_TWEET |= {"note_tweet", "referenced_tweets", "edit_history_tweet_ids", "__twarc"}
_TWEET |= {"note_post", "referenced_posts", "edit_history_post_ids"}
_HINTS = {"truncated", "retweet_count", "conversation_id"}  # other data sets use these names too
MARKS = {"tweet", *_NOTICES, *_PAGE, *_TWEET, *_HINTS}

_GONE = {"resource-not-found": "deleted", "not-authorized-for-resource": "protected"}
_RETWEET = re.compile(r"RT @\w+: ")
# X documents two spellings of its parameters.
_FIELDS = {
    "tweet.fields": "created_at,note_tweet,referenced_tweets,lang",
    "expansions": "referenced_tweets.id",
}
_NEWER_FIELDS = {"post.fields": "created_at,note_post,lang", "expansions": "referenced_posts"}


def posts(item: Item) -> list[Post] | None:
    if "text" in item or "full_text" in item or "extended_tweet" in item:
        hinted = "id" in item and "created_at" in item and not _HINTS.isdisjoint(item)
        return [_tweet(item, {})] if hinted or not _TWEET.isdisjoint(item) else None
    if type(tweet := item.get("tweet")) is dict and "id_str" in tweet:
        return [_tweet(item | tweet, {})]
    if item.keys() <= _NOTICES and all(type(value) is dict for value in item.values()):
        return [Post(dropped="stream notices")]
    return _page(item) if item.keys() <= _PAGE else None


def _page(page: Item) -> list[Post] | None:
    data = page.get("data") or []
    tweets = [data] if type(data) is dict else data
    answered = not page.keys() <= {"data", "meta"} or "result_count" in (page.get("meta") or ())
    if not answered and (not tweets or _TWEET.isdisjoint(tweets[0])):
        return None  # some other program's {"data": [...]}
    includes = page.get("includes") or {}
    context = {tweet["id"]: tweet for tweet in includes.get("tweets") or includes.get("posts", ())}
    locked = {user["id"] for user in includes.get("users", ()) if user.get("protected")}
    found = [_tweet(tweet, context, tweet.get("author_id") in locked) for tweet in tweets]
    for error in page.get("errors") or ():
        if error.get("parameter", "ids") in ("id", "ids"):  # others are about context
            reason = _GONE.get(error.get("type", "").rpartition("/")[2], "unavailable")
            found.append(Post(error.get("resource_id") or error.get("value"), dropped=reason))
    return found


def _tweet(tweet: Item, context: dict[str, Item], private: bool = False) -> Post:
    text, original = _text(tweet), tweet.get("retweeted_status")
    for reference in tweet.get("referenced_tweets") or tweet.get("referenced_posts") or ():
        if reference["type"] == "retweeted":
            original = context.get(reference["id"], reference)
    if original and (whole := _text(original)):
        prefix = _RETWEET.match(text)
        text = (prefix[0] if prefix else "RT @USER: ") + whole
    author = tweet.get("user") or tweet.get("author")
    return Post(
        id=tweet.get("id_str") or tweet.get("id"),
        text=unescape(text),
        time=tweet.get("created_at") or tweet.get("timestamp_ms"),
        lang=tweet.get("lang"),
        retweet=bool(original),
        private=private or (type(author) is dict and author.get("protected") is True),
        from_x=True,
        item=tweet,
    )


def _text(tweet: Item) -> str:
    long = tweet.get("extended_tweet") or tweet.get("note_tweet") or tweet.get("note_post")
    whole = long and (long.get("full_text") or long.get("text"))
    return whole or tweet.get("full_text") or tweet.get("text") or ""


class Api:
    """The token comes from X_BEARER_TOKEN. Every post that comes back is paid for."""

    def __init__(self, base_url: str | None = None) -> None:
        self.web = Web(NAME, base_url or "https://api.x.com", credential("X_BEARER_TOKEN"))
        self._fields = _FIELDS

    def search(
        self, query: str, *, whole_archive: bool, since: str | None, until: str | None
    ) -> Feed:
        path, most = ("all", 500) if whole_archive else ("recent", 100)
        self.web.gap = 1 if whole_archive else 0
        start = since or ("2006-03-21T00:00:00Z" if whole_archive else None)
        given = {"query": query, "start_time": start, "end_time": until}

        def page(cursor: str | None, wanted: int) -> Page:
            paging = {"next_token": cursor, "max_results": max(10, min(wanted, most))}
            body = self._get(f"/2/tweets/search/{path}", given | paging)
            return Page([body], body.get("meta", {}).get("next_token"))

        return page

    def look_up(self, ids: Sequence[str]) -> Feed:
        def page(cursor: str | None, wanted: int) -> Page:
            start = int(cursor or 0)
            end = start + min(wanted, LOOK_UP_SIZE)
            body = self._get("/2/tweets", {"ids": ",".join(ids[start:end])})
            return Page([body], str(end) if end < len(ids) else None)

        return page

    def _get(self, path: str, parameters: dict[str, Any]) -> Item:
        try:
            return {"includes": {}} | self.web.get(path, parameters | self._fields)[0]
        except Refused as refusal:
            about_fields = re.search(r"tweet\.fields|expansions|note_tweet", refusal.body)
            if refusal.status != 400 or not about_fields or self._fields is _NEWER_FIELDS:
                raise
        self._fields = _NEWER_FIELDS
        return self._get(path, parameters)
