"""What people call their columns."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

MAX_COLUMNS = 20_000

# For each role, groups of names from the surest down. Two columns in one group are a question.
_USUAL = {
    "text": [
        "extendedtweetfulltext notetweettext",
        "fulltext",
        "text",
        "tweettext posttext rawcontent tweetcontent postcontent commenttext textoriginal",
        "tweet statement claim content body selftext message sentence review tweets",
        "post comment caption headline texte texto",
        "title",
    ],
    "label": [
        "label",
        "goldlabel classlabel labels gold",
        "class stance sentiment verdict rating annotation category",
        "target cats",
    ],
    "time": [
        "createdat",
        "createdutc tweetcreatedat tweetcreated createdtime creationdate postedat publishedat",
        "dateunixtime",
        "datetime timestamp timestampms tweettime tweetdate postdate posttime",
        "date datum fecha",
        "time created published posted createtime ts",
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
# The columns of a log of a model's answers. A score is looked for only beside a prediction.
_IN_LOGS = {
    "prediction": [
        "prediction",
        "predictedlabel predictedclass predlabel modellabel modelprediction",
        "predicted pred ypred",
    ],
    "score": [
        "confidence",
        "probability prob proba predictionscore predscore modelscore confidencescore",
        "score",
    ],
}
IN_LOGS = {role: [group.split() for group in groups] for role, groups in _IN_LOGS.items()}
_ROLES = {name: role for role, groups in USUAL.items() for group in groups for name in group}

TEXT_NAMES = {name for group in USUAL["text"] for name in group}
TIME_NAMES = {name for group in USUAL["time"] for name in group}
WEAK_TEXT_NAMES = {"caption", "headline", "title"}  # often beside the text, and not the text itself

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Equal for `Tweet ID`, `tweet_id`, `tweetId` and `Tweet ID (string)`."""
    return re.sub(r"\([^()]*\)\W*$|[\W_]", "", name[:200]).casefold()


def words_of(name: str) -> list[str]:
    """`original` and `tweet` for `OriginalTweet` or `original_tweet`."""
    return [word.lower() for word in _WORD.findall(name)]


def header_score(cells: Sequence[object], also: Iterable[str] = ()) -> int:
    """How much a row looks like a header: 2 for naming the text, 1 for each other role."""
    known = _ROLES | {plain(name): name for name in also if not name.isdecimal()}
    roles = {known.get(plain(str(cell)[:200])) for cell in cells if cell} - {None}
    return len(roles) + 1 if "text" in roles else len(roles)
