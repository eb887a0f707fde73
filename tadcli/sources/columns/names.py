"""What people call their columns."""

import re
from collections.abc import Iterable, Sequence

# For each role, groups of names from the surest down. Two columns in one group are a question.
_USUAL = {
    "text": [
        "extendedtweetfulltext notetweettext",
        "fulltext",
        "text",
        "tweettext posttext rawcontent tweetcontent postcontent commenttext",
        "tweet statement claim content body selftext message sentence review tweets",
        "post comment caption headline texte texto",
        "title",
    ],
    "label": [
        "label",
        "goldlabel classlabel labels gold",
        "class stance sentiment verdict rating annotation category",
        "target",
    ],
    "time": [
        "createdat",
        "createdutc tweetcreatedat tweetcreated createdtime creationdate postedat publishedat",
        "datetime timestamp timestampms tweettime tweetdate postdate posttime",
        "date datum fecha",
        "time created published posted",
    ],
    "id": [
        "tweetid statusid twitterid tweetids",
        "idstr",
        "id",
        "postid commentid messageid",
        "uri",
    ],
    "lang": ["lang", "language", "langs tweetlanguage"],
    "retweet": ["isretweet", "isrepost"],
    "private": ["protected", "userprotected authorprotected"],
    "visibility": ["visibility"],
}
USUAL = {role: [group.split() for group in groups] for role, groups in _USUAL.items()}
_ROLES = {name: role for role, groups in USUAL.items() for group in groups for name in group}


def plain(name: object) -> str:
    """Equal for `Tweet ID`, `tweet_id`, `tweetId` and `Tweet ID (string)`."""
    return re.sub(r"\([^()]*\)\W*$|[\W_]", "", str(name)[:200]).casefold()


def header_score(cells: Sequence[object], also: Iterable[str] = ()) -> int:
    """How much a row looks like a header: 2 for naming the text, 1 for each other role."""
    known = _ROLES | {plain(name): name for name in also if not name.isdecimal()}
    roles = {known.get(plain(cell)) for cell in cells if cell} - {None}
    return len(roles) + ("text" in roles)
