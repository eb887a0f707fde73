"""Fill a post from its columns, and undo what floats and spreadsheets do to values."""

import re
from datetime import date
from decimal import Decimal

from tadcli.records.record import clean_label
from tadcli.records.table import unprotect
from tadcli.sources.columns.roles import Roles, value_at
from tadcli.sources.platforms.mastodon import html_text
from tadcli.sources.platforms.snowflake import SCIENTIFIC
from tadcli.sources.post import Post

MAX_TEXT_CHARS = 1_000_000

_NOT_PUBLIC = {"private", "direct", "followers", "limited", "local", "protected"}
_SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#ERROR!", "#DIV/0!"}
_TWEET_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+)\S*")
# A long number as a formula that keeps Excel from rounding it, with ".0", or in groups of three.
_DRESSED_NUMBER = re.compile(r'="\d+"|\d{4,}[.,]0+|\d{1,3}(?:[,.\s]\d{3}){4,}')


def fill(post: Post, columns: Roles, needs_text: bool) -> None:
    """Raises ValueError if the row is damaged."""
    item, of = post.item, columns.of
    post.item = None
    if needs_text and post.text is None and "text" not in of:
        raise ValueError("not a post like the others")
    for role, name in of.items():
        value = item[name] if name in item else value_at(item, name)
        if role == "visibility":
            post.private |= str(value).strip().lower() in _NOT_PUBLIC
        elif role in ("retweet", "private"):
            setattr(post, role, str(value).strip().lower() in ("true", "yes", "1", "1.0"))
        else:
            setattr(post, role, value)
    for role in columns.unwanted:
        setattr(post, role, None)
    for name in columns.shorter_texts:
        post.text = post.text or item.get(name)
    if type(post.text) is not str:
        if needs_text and item.keys().isdisjoint(columns.text_fields()):
            raise ValueError(f'no "{of.get("text", "text")}" field')
        post.text = _text(post.text)
    if len(post.text) > MAX_TEXT_CHARS:
        raise ValueError(f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters")
    if of.get("text") == "content" and post.text.startswith("<p>"):  # a table of Mastodon's posts
        post.text = html_text(post.text)
    if columns.tabular:
        _undo_spreadsheet(post, columns.protected, needs_text)
    if post.label is not None:
        post.label = clean_label(post.label)
    if type(post.time) is str and not post.time.strip():
        post.time = None
    if columns.clock and post.time and item.get(columns.clock):
        post.time = f"{post.time} {item[columns.clock]}"
    if post.id is not None and not (type(post.id) is str and post.id.isalnum()):
        _tidy_id(post)
    if columns.kept:
        post.kept = {field: value_at(item, name) for field, name in columns.kept.items()}
    post.retweet = post.retweet or post.text.startswith("RT @")


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError("the text is not a string; pass its path, as in --text post.body")
    if isinstance(value, bytes):
        return value.decode()
    return str(value) if isinstance(value, date) else clean_label(value) or ""


def _undo_spreadsheet(post: Post, protected: bool, needs_text: bool) -> None:
    """Take off the apostrophes of `--format csv`, and refuse what a formula has left."""
    if post.text in _SPREADSHEET_ERRORS:
        if needs_text:
            raise ValueError(f"a spreadsheet has turned the text into {post.text}")
        post.text = ""
    if protected:
        post.text = unprotect(post.text)
    if type(post.label) is str:
        post.label = None if post.label in _SPREADSHEET_ERRORS else unprotect(post.label)
    if type(post.id) is str:
        post.id = None if post.id in _SPREADSHEET_ERRORS else unprotect(post.id)


def _tidy_id(post: Post) -> None:
    if isinstance(post.id, dict | list):
        raise ValueError("the id is not a string or a number; pass its path with --id")
    if type(post.id) is float and 2**53 < post.id < 1e20:
        post.id, post.rounded_id = int(Decimal(repr(post.id))), True
    id = post.id.strip() if type(post.id) is str else clean_label(post.id) or ""
    if _DRESSED_NUMBER.fullmatch(id):
        id = re.sub(r"(?<=\d{4})[.,]0+$|\D", "", id)
    elif link := _TWEET_LINK.fullmatch(id):
        id, post.from_x = link[1], True
    post.id = id or None
    post.rounded_id = post.rounded_id or bool(SCIENTIFIC.fullmatch(id))
