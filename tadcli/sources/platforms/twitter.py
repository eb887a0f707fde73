"""X, formerly Twitter: tweets of API v1.1 and v2, of twarc2, and of the web app."""

import re

from tadcli.sources.post import Item, Post, unescape

NAME = "X"

_NOTICES = set("delete limit scrub_geo status_withheld user_withheld warning disconnect".split())
_PAGE = {"data", "errors", "meta", "includes", "__twarc", "matching_rules"}
_TWEET = {"id_str", "extended_tweet", "retweeted_status", "public_metrics"}
_TWEET |= {"note_tweet", "referenced_tweets", "edit_history_tweet_ids", "__twarc"}
_TWEET |= {"note_post", "referenced_posts", "edit_history_post_ids"}
_HINTS = {"truncated", "retweet_count", "conversation_id"}  # other data sets use these names too
MARKS = {"tweet", "legacy", *_NOTICES, *_PAGE, *_TWEET, *_HINTS}

MISSING = {
    "resource-not-found": "deleted",
    "not-authorized-for-resource": "protected",
    "resource-unavailable": "unavailable",
}
"""The types of error that say that a tweet cannot be had, each with its word in the summary."""

_RETWEET = re.compile(r"RT @\w+: ")


def posts(item: Item) -> list[Post] | None:
    if "text" in item or "full_text" in item or "extended_tweet" in item:
        if not _TWEET.isdisjoint(item):
            return [_tweet(item, {})]
        if "id" in item and "created_at" in item and not _HINTS.isdisjoint(item):
            return [_tweet(item, {})]
        return None
    wrapped = item.get("tweet")
    if type(wrapped) is dict and "id_str" in wrapped:  # the personal archive
        return [_tweet(item | wrapped, {})]
    if from_web_app := _convert_web_result(item):
        return [_tweet(from_web_app, {})]
    if item.keys() <= _NOTICES and all(type(value) is dict for value in item.values()):
        return [Post(dropped="stream notices")]
    return _page(item) if item.keys() <= _PAGE else None


def missing_tweet(error: Item) -> Post | None:
    """The tweet that an error in a reply says cannot be had. Other errors are about context."""
    reason = MISSING.get(str(error.get("type")).rpartition("/")[2])
    id = error.get("resource_id") or error.get("value")
    about_an_id = error.get("parameter", "ids") in ("id", "ids")
    about_a_tweet = error.get("resource_type", "tweet") in ("tweet", "post")
    if reason and id and about_an_id and about_a_tweet:
        return Post(str(id), dropped=reason)
    return None


def _page(page: Item) -> list[Post] | None:
    data = page.get("data") or []
    tweets = [data] if type(data) is dict else data
    is_reply = not page.keys() <= {"data", "meta"} or "result_count" in (page.get("meta") or ())
    if not is_reply and (not tweets or _TWEET.isdisjoint(tweets[0])):
        return None  # some other program's {"data": [...]}
    if tweets and "text" not in tweets[0] and "id" not in tweets[0]:
        return None
    includes = page.get("includes") or {}
    context = {tweet["id"]: tweet for tweet in includes.get("tweets") or includes.get("posts", ())}
    locked = {user["id"] for user in includes.get("users", ()) if user.get("protected")}
    found = [_tweet(tweet, context, tweet.get("author_id") in locked) for tweet in tweets]
    missing = map(missing_tweet, page.get("errors") or ())
    return found + [post for post in missing if post]


def _convert_web_result(result: Item) -> Item | None:
    """The web app's GraphQL result as a tweet of API v1.1, if it is one."""
    if type(result.get("tweet")) is dict:  # a tweet whose reach is limited
        result = result["tweet"]
    legacy = result.get("legacy")
    if type(legacy) is not dict or "full_text" not in legacy:
        return None
    user = _follow(result, "core", "user_results", "result")
    protected = any(_follow(user, part).get("protected") for part in ("legacy", "privacy"))
    original = _follow(legacy, "retweeted_status_result", "result")
    return legacy | {
        "id_str": result.get("rest_id") or legacy.get("id_str"),
        "note_tweet": _follow(result, "note_tweet", "note_tweet_results", "result"),
        "retweeted_status": _convert_web_result(original),
        "user": {"protected": protected},
    }


def _follow(item: Item, *keys: str) -> Item:
    for key in keys:
        item = item.get(key) or {}
    return item


def _tweet(tweet: Item, context: dict[str, Item], private: bool = False) -> Post:
    text = _text(tweet)
    original = tweet.get("retweeted_status")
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
    if long and (whole := long.get("full_text") or long.get("text")):
        return whole
    return tweet.get("full_text") or tweet.get("text") or ""
