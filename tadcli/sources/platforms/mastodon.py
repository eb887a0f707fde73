"""Mastodon: statuses, and the outbox of an account's archive."""

import html
import re

from tadcli.sources.post import Item, Post, as_mention

NAME = "Mastodon"
MARKS = {"spoiler_text", "reblog", "visibility", "account", "object"}

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
# The server has cleaned the HTML: a "<" in a post's words is always escaped.
_MENTION = re.compile(
    r'<a\b(?=[^<>]*\bclass="(?![^"<>]*hashtag)[^"<>]*mention)[^<>]*>(.{0,500}?)</a>'
)
# Servers add "RE: link" to a quote, for apps that cannot show the quoted post.
_QUOTE_LINK = re.compile(
    r'<(p|span)\b[^<>]*\bclass="[^"<>]*\bquote-inline\b[^<>]*>.{0,2000}?</a>\s*</\1>', re.DOTALL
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
    audience = _listed(note.get("to") or item.get("to")) + _listed(note.get("cc") or item.get("cc"))
    post = Post(
        id=note.get("id"),
        text=_text(note.get("summary"), note["content"]),
        time=note.get("published"),
        lang=list(note.get("contentMap") or ()),
        retweet=item["type"] == "Announce",
        private=_PUBLIC.isdisjoint(audience),
        item=note,
    )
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
        private=not (_is_public(status) and _is_public(shown)),
        item=status,
    )


def _is_public(status: Item) -> bool:
    return status.get("visibility", "public") in ("public", "unlisted")


def _text(warning: str | None, content: str) -> str:
    return f"{warning or ''}\n{html_text(content)}".strip()


def html_text(content: str) -> str:
    content = _QUOTE_LINK.sub("", content)
    content = _MENTION.sub(_spell_mention, content)
    content = _BREAK.sub("\n", content)
    return html.unescape(_TAG.sub("", content)).strip()


def _spell_mention(link: re.Match[str]) -> str:
    """Some servers show a mention as the person's name, with no @."""
    return as_mention(_TAG.sub("", link[1]))
