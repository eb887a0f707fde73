"""Bluesky: post views, feeds and Jetstream events."""

from collections.abc import Iterable
from datetime import timedelta

from tadcli.records.times import parse_time
from tadcli.sources.post import Item, Post, as_mention

NAME = "Bluesky"
MARKS = {"record", "post", "time_us", "payload", "$type", "value"}

_POST = "app.bsky.feed.post"
_PROFILE = "app.bsky.actor.profile"
_HIDDEN = "!no-unauthenticated"  # the account asks to be shown only to people who are logged in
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
    reason = item.get("reason") or {}
    # Bluesky's Python client writes "$type" as "py_type".
    post.retweet = (reason.get("$type") or reason.get("py_type") or "").endswith("#reasonRepost")
    author = view.get("author") or {}
    if _hides(author.get("labels")) or _hides(view.get("labels")):
        post.private = True
    return [post]


def _event(frame: Item) -> Post:
    event = frame.get("payload") or frame
    commit = event.get("commit") or event
    if commit.get("collection") == _PROFILE and commit.get("record"):
        hidden = _hides_itself(commit["record"])
        return Post(dropped="stream notices", account=event["did"], private=hidden)
    if commit.get("operation") != "create" or commit.get("collection") != _POST:
        return Post(dropped="stream notices")
    uri = f"at://{event['did']}/{_POST}/{commit['rkey']}"
    post = _post(uri, commit["record"], event.get("time_us") or event.get("time"), frame)
    post.account = event["did"]
    return post


def _hides(labels: Iterable[Item] | None) -> bool:
    return any(label.get("val") == _HIDDEN for label in labels or ())


def _hides_itself(record: Item) -> bool:
    labels = record.get("labels")
    return type(labels) is dict and _hides(labels.get("values"))


def _post(uri: str | None, record: Item, seen: object, item: Item) -> Post:
    """The author's app writes `createdAt`, so the server's time caps it."""
    time = record.get("createdAt") or record.get("created_at") or seen
    post = Post(uri, _text(record), time, lang=record.get("langs"), item=item)
    post.private = _hides_itself(record)
    if seen:
        written, received = parse_time(time), parse_time(seen)
        post.backdated = received - written > _BACKDATED
        post.time = received if written - received > _CLOCK_SLACK else written
    return post


def _text(record: Item) -> str:
    """With links at full length, and each mention in the form that masking knows."""
    if not record.get("facets"):
        return record["text"] or ""
    data = record["text"].encode()
    pieces, done = [], 0
    for facet in sorted(record["facets"], key=lambda facet: facet["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        shown = data[start:end].decode(errors="replace")
        if start < done or not shown.strip() or "\ufffd" in shown:  # apps do get offsets wrong
            continue
        for feature in facet["features"]:
            if feature.get("did"):
                shown = as_mention(shown)
                if data[start - 1 : start].isalnum():
                    shown = f" {shown}"
            elif shown.endswith(("...", "…")) and shown.rstrip(".…") in feature.get("uri", ""):
                shown = feature.get("uri", shown)
        pieces += [data[done:start].decode(), shown]
        done = end
    return "".join(pieces) + data[done:].decode()
