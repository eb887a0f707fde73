"""Fill a post from its columns, and undo what floats and spreadsheets do to values."""

import re
from datetime import date
from decimal import Decimal

from tadcli.records.record import clean_label
from tadcli.records.table import unprotect
from tadcli.sources.columns.cells import unwrap, value_at
from tadcli.sources.columns.label_cells import read_class_columns, read_label
from tadcli.sources.columns.names import plain
from tadcli.sources.columns.nested import has_text
from tadcli.sources.columns.roles import Roles
from tadcli.sources.logs import read_prediction, read_score
from tadcli.sources.platforms.mastodon import html_text
from tadcli.sources.platforms.snowflake import SCIENTIFIC
from tadcli.sources.post import Item, Post, as_mention

MAX_TEXT_CHARS = 1_000_000

_NOT_PUBLIC = {"private", "direct", "followers", "limited", "local", "protected"}
_TRUE = {"true", "yes", "1", "1.0"}
_SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#ERROR!", "#DIV/0!"}
_TWEET_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+)\S*")
# A long number as a formula that keeps Excel from rounding it, with ".0", in groups of three, or
# after the "x" with which R's rtweet keeps it a string.
_DRESSED_NUMBER = re.compile(r'="\d+"|\d{4,}[.,]0+|\d{1,3}(?:[,.\s]\d{3}){4,}|x\d{15,19}')
_DRESSING = re.compile(r"(?<=\d{4})[.,]0+$|\D")


def fill(post: Post, roles: Roles, tabular: bool, needs_text: bool) -> None:
    """Raises ValueError if the row is damaged."""
    item = post.item
    post.item = None
    is_row = post.text is None  # and not a post that a platform's parser has read
    if is_row and needs_text and "text" not in roles.of:
        raise ValueError("not a post like the others")
    _copy_cells(item, post, roles)
    if type(post.text) is not str:
        if needs_text and post.text is None:
            _check_is_post(item, post, roles.of["text"])
        post.text = _read_text(post.text)
    if len(post.text) > MAX_TEXT_CHARS:
        raise ValueError(f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters")
    if post.text.startswith(("<p>", "<p ")) and is_row and plain(roles.of["text"]) == "content":
        post.text = html_text(post.text)  # a table of Mastodon's posts
    if tabular:
        _undo_spreadsheet(post, roles, needs_text)
    if roles.classes:
        post.label = read_class_columns(item, roles.classes)
    elif post.label is not None:
        post.label = read_label(post.label, tabular)
    if post.prediction is not None or (tabular and "prediction" in roles.of):
        post.prediction = read_prediction(post.prediction, tabular)
        post.score = read_score(post.score)
    if post.time is not None:
        post.time = _read_time(post.time, item, roles.clock)
    if post.id is not None and not (type(post.id) is str and post.id.isdecimal()):
        _tidy_id(post)
    if roles.kept:
        post.kept = {field: value_at(item, name) for field, name in roles.kept.items()}
    if post.text.startswith("RT @"):
        post.retweet = True


def _copy_cells(item: Item, post: Post, roles: Roles) -> None:
    for role, name in roles.of.items():
        value = item[name] if name in item else value_at(item, name)
        if role == "visibility":
            post.private |= str(value).strip().lower() in _NOT_PUBLIC
        elif role == "private":
            post.private |= str(value).strip().lower() in _TRUE
        elif role == "retweet":
            post.retweet = str(value).strip().lower() in _TRUE
        else:
            setattr(post, role, value)
    for role in roles.unwanted:
        setattr(post, role, None)
    for name in roles.shorter_texts:
        post.text = post.text or item.get(name)


def _check_is_post(item: Item, post: Post, column: str) -> None:
    """Some collectors leave out an empty text. Such an object has a post's other fields."""
    if column in item or column.partition(".")[0] in item:
        return
    has_other_text = has_text(item)
    has_id_or_time = post.id is not None or post.time is not None
    if has_other_text or not has_id_or_time or len(item) == 1:
        raise ValueError(f'no "{column}" field')


def _read_text(value: object) -> str:
    if isinstance(value, list) and any(isinstance(part, dict) for part in value):
        return "".join(map(_read_part, value))
    if isinstance(value, dict | list):
        raise ValueError('the text is not a string; pass its path, as in `text="post.body"`')
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, date):
        return str(value)
    return clean_label(value) or ""


def _read_part(part: object) -> str:
    """A piece of a text that is cut up where its style changes, as Telegram's is."""
    if isinstance(part, str):
        return part
    if not isinstance(part, dict) or not isinstance(part.get("text"), str):
        raise ValueError("the text is a list of something other than its parts")
    return as_mention(part["text"]) if "user_id" in part else part["text"]


def _read_time(value: object, item: Item, clock: list[str]) -> object:
    if type(value) is dict:
        return unwrap(value)
    if type(value) is str and not value.strip():
        return None
    if clock and value_at(item, clock[0]):
        return " ".join([str(value), *(str(value_at(item, name) or "") for name in clock)])
    return value


def _undo_spreadsheet(post: Post, roles: Roles, needs_text: bool) -> None:
    """Take off the apostrophes of tadcli's own CSV, and refuse what a formula has left."""
    if post.text in _SPREADSHEET_ERRORS:
        if needs_text:
            raise ValueError(f"a spreadsheet has turned the text into {post.text}")
        post.text = ""
    if post.text.startswith("'") and plain(roles.of.get("text", "")) == "text":
        post.text = unprotect(post.text)
    if type(post.label) is str and post.label.startswith(("#", "'")):
        post.label = None if post.label in _SPREADSHEET_ERRORS else unprotect(post.label)
    if type(post.id) is str and post.id.startswith(("#", "'")):
        post.id = None if post.id in _SPREADSHEET_ERRORS else unprotect(post.id)


def _tidy_id(post: Post) -> None:
    value = unwrap(post.id)
    if isinstance(value, dict | list):
        raise ValueError("the id is not a string or a number; pass its path with `id=`")
    if type(value) is float and 2**53 < value < 1e20:
        value = int(Decimal(repr(value)))
        post.rounded_id = True
    id = value.strip() if type(value) is str else clean_label(value) or ""
    if _DRESSED_NUMBER.fullmatch(id):
        id = _DRESSING.sub("", id)
    elif link := _TWEET_LINK.fullmatch(id):
        id = link[1]
        post.from_x = True
    post.id = id or None
    if SCIENTIFIC.fullmatch(id):
        post.rounded_id = True
