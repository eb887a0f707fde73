"""Bluesky: post views, feeds, Jetstream events, and the live API."""

import os
from datetime import timedelta
from typing import Any

from tadcli.records.times import parse_time
from tadcli.sources.live.web import Feed, Page, Refused, Web, credential
from tadcli.sources.post import Item, Post

NAME = "Bluesky"
MARKS = {"record", "post", "time_us", "payload", "$type", "value"}

_POST = "app.bsky.feed.post"
_CLOCK_SLACK = timedelta(minutes=2)
_BACKDATED = timedelta(days=1)


def posts(item: Item) -> list[Post] | None:
    if "time_us" in item or item.get("$type") in ("message", "error"):
        return [_event(item)]
    if item.get("$type") == _POST:
        return [_post(None, item, None, item)]
    view = item["post"] if type(item.get("post")) is dict else item
    record = view.get("record") or view.get("value")
    if type(record) is not dict or not str(view.get("uri")).startswith("at://"):
        return None
    seen = view.get("indexedAt") or view.get("indexed_at")
    post = _post(view["uri"], record, seen, item if view is item else item | view)
    post.retweet = (item.get("reason") or {}).get("$type", "").endswith("#reasonRepost")
    # With this label an account asks to be shown only to people who are logged in.
    labels = (view.get("author") or {}).get("labels") or ()
    post.private = any(label.get("val") == "!no-unauthenticated" for label in labels)
    return [post]


def _event(frame: Item) -> Post:
    event = frame.get("payload") or frame
    commit = event.get("commit") or event
    if commit.get("operation") != "create" or commit.get("collection") != _POST:
        return Post(dropped="stream notices")
    uri = f"at://{event['did']}/{_POST}/{commit['rkey']}"
    return _post(uri, commit["record"], event.get("time_us") or event.get("time"), frame)


def _post(uri: str | None, record: Item, seen: object, item: Item) -> Post:
    """The author's app writes `createdAt`, so the server's time caps it."""
    time = record.get("createdAt") or record.get("created_at") or seen
    backdated = False
    if seen:
        time, seen = parse_time(time), parse_time(seen)
        backdated = seen - time > _BACKDATED
        time = seen if time - seen > _CLOCK_SLACK else time
    return Post(uri, _text(record), time, lang=record.get("langs"), backdated=backdated, item=item)


def _text(record: Item) -> str:
    """With links at full length, and each mention in the form that masking knows."""
    if not record.get("facets"):
        return record["text"] or ""
    data, pieces, done = record["text"].encode(), [], 0
    for facet in sorted(record["facets"], key=lambda facet: facet["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        shown = data[start:end].decode(errors="replace")
        if start < done or not shown.strip() or "\ufffd" in shown:  # apps do get offsets wrong
            continue
        for feature in facet["features"]:
            if feature.get("did"):
                glued = data[start - 1 : start].isalnum()
                shown = " " * glued + "@" + "_".join(shown.lstrip("@").split())
            elif shown.endswith(("...", "…")) and shown.rstrip(".…") in feature.get("uri", ""):
                shown = feature.get("uri", shown)
        pieces += [data[done:start].decode(), shown]
        done = end
    return "".join(pieces) + data[done:].decode()


class Api:
    """Logs in with BLUESKY_HANDLE and BLUESKY_APP_PASSWORD if they are set. Search needs them."""

    def __init__(self, base_url: str | None = None) -> None:
        self._logs_in = bool(os.environ.get("BLUESKY_APP_PASSWORD"))
        usual = "https://bsky.social" if self._logs_in else "https://public.api.bsky.app"
        self.web = Web(NAME, base_url or usual)

    def search(self, query: str, *, since: str | None, until: str | None) -> Feed:
        return self._feed("searchPosts", "posts", q=query, sort="latest", since=since, until=until)

    def author(self, actor: str) -> Feed:
        return self._feed("getAuthorFeed", "feed", actor=actor.removeprefix("@"))

    def _feed(self, method: str, key: str, **given: str | None) -> Feed:
        def page(cursor: str | None, wanted: int) -> Page:
            body = self._get(method, given | {"cursor": cursor, "limit": min(wanted, 100)})
            return Page(body[key], body.get("cursor"))

        return page

    def _get(self, method: str, parameters: dict[str, Any]) -> Item:
        path = f"/xrpc/app.bsky.feed.{method}"
        if self._logs_in and not self.web.token:
            self._log_in()
        try:
            return self.web.get(path, parameters)[0]
        except Refused as refusal:
            if not self._logs_in and refusal.status in (401, 403):
                raise refusal.advise("Set BLUESKY_HANDLE and BLUESKY_APP_PASSWORD.") from None
            if not self._logs_in or "ExpiredToken" not in refusal.body:
                raise
        self._log_in()
        return self.web.get(path, parameters)[0]

    def _log_in(self) -> None:
        handle, password = credential("BLUESKY_HANDLE"), credential("BLUESKY_APP_PASSWORD")
        self.web.token = None
        self.web.secrets.add(password)
        login = {"identifier": handle.removeprefix("@"), "password": password}
        self.web.token = self.web.post("/xrpc/com.atproto.server.createSession", login)["accessJwt"]
