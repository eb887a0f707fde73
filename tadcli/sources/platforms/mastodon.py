"""Mastodon: statuses, the outbox of an account's archive, and live timelines."""

import html
import os
import re
from urllib.parse import parse_qs, quote, urlsplit

from tadcli.sources.live.web import Feed, Page, Refused, Web, credential
from tadcli.sources.post import Item, Post

NAME = "Mastodon"
MARKS = {"spoiler_text", "reblog", "visibility", "account", "object"}

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
# The server has cleaned the HTML: a "<" in a post's words is always escaped.
_MENTION = re.compile(
    r'<a\b(?=[^<>]*\bclass="(?![^"<>]*hashtag)[^"<>]*mention)[^<>]*>(.{0,500}?)</a>'
)
_BREAK = re.compile(r"<br\b[^<>]*>|</(?:p|li|blockquote|pre|h\d)>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def posts(item: Item) -> list[Post] | None:
    if "content" in item and ("uri" in item or "spoiler_text" in item or "reblog" in item):
        return [_status(item)]
    if "object" not in item or item.get("type") not in ("Create", "Announce"):
        return None
    note = item["object"]
    if type(note) is not dict:  # a boost names its post, and holds no text
        return [Post(dropped="retweets")]
    audience = [each for key in ("to", "cc") for each in _listed(note.get(key) or item.get(key))]
    post = Post(note.get("id"), _text(note.get("summary"), note["content"]), note.get("published"))
    post.lang, post.item = list(note.get("contentMap") or ()), note
    post.retweet, post.private = item["type"] == "Announce", _PUBLIC.isdisjoint(audience)
    return [post]


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _status(status: Item) -> Post:
    shown = status.get("reblog") or status
    return Post(
        id=status.get("uri") or status.get("id"),
        text=_text(shown.get("spoiler_text"), shown["content"]),
        time=status.get("created_at"),
        lang=shown.get("language"),
        retweet=shown is not status,
        private=any(
            s.get("visibility", "public") not in ("public", "unlisted") for s in (status, shown)
        ),
        item=status,
    )


def _text(warning: str | None, content: str) -> str:
    return f"{warning or ''}\n{html_text(content)}".strip()


def html_text(content: str) -> str:
    def mention(link: re.Match[str]) -> str:
        """Some servers show a mention as the person's name, with no @."""
        return "@" + "_".join(_TAG.sub("", link[1]).lstrip("@").split())

    return html.unescape(_TAG.sub("", _BREAK.sub("\n", _MENTION.sub(mention, content)))).strip()


def timeline(tag: str | None, base_url: str | None = None) -> Feed:
    """A tag's posts, or else all public ones. MASTODON_TOKEN goes only to a server named here."""
    token = credential("MASTODON_TOKEN") if base_url and os.environ.get("MASTODON_TOKEN") else None
    web = Web(NAME, base_url or "https://mastodon.social", token)
    path = f"tag/{quote(tag.lstrip('#'), safe='')}" if tag else "public"

    def page(cursor: str | None, wanted: int) -> Page:
        try:
            paging = {"max_id": cursor, "limit": min(wanted, 40)}
            statuses, links = web.get(f"/api/v1/timelines/{path}", paging, list)
        except Refused as refusal:
            if refusal.status in (401, 422):
                raise refusal.advise(
                    "Set MASTODON_TOKEN, and name its server with --base-url."
                ) from None
            raise
        # Only the cursor is taken from the link, so the token cannot be sent elsewhere.
        older = parse_qs(urlsplit(links.get("next", {}).get("url", "")).query).get("max_id")
        return Page(statuses, older[0] if older and statuses else None)

    return page
