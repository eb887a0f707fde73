"""Reddit's comments and submissions, as the Pushshift and Arctic Shift dumps hold them."""

import re

from tadcli.sources.post import Item, Post, unescape

NAME = "Reddit"
MARKS = {"created_utc"}

_PLACEHOLDER = re.compile(
    r"\[(?:deleted(?: by user)?|removed| ?removed by (?:reddit|moderator)\b[^\n]*)\]", re.IGNORECASE
)


def posts(item: Item) -> list[Post] | None:
    if "created_utc" not in item or not ("body" in item or "title" in item) or "text" in item:
        return None
    comment = not item.get("title") or bool(item.get("parent_id"))
    fields = ("body",) if comment else ("title", "selftext", "body")
    pieces = [str(item[field]) for field in fields if item.get(field) not in (None, "")]
    words = [piece for piece in pieces if not _PLACEHOLDER.fullmatch(piece)]
    meta = item.get("_meta")
    if (pieces and not words) or (type(meta) is dict and meta.get("was_deleted_later")):
        return [Post(dropped="deleted")]
    id = item.get("id")
    if id and "_" not in str(id):  # comments and submissions are numbered apart
        id = f"{'t1' if comment else 't3'}_{id}"
    private = item.get("subreddit_type") == "private"
    return [Post(id, unescape("\n".join(words)), item["created_utc"], private=private, item=item)]
