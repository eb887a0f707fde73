"""How a post is rewritten before an encoder's tokenizer sees it.

A model names its normalisation, so these are part of the model format.
"""

import re
from collections.abc import Callable

from tadcli.text.patterns import LINK, MASKED_LINK, MENTION

_LINK = re.compile(f"{LINK}|{MASKED_LINK}")
_MENTION = re.compile(MENTION)


def _short(text: str) -> str:
    """One token for each link and mention: spelled out they are noise, and cost time."""
    return " ".join(_MENTION.sub("@", _LINK.sub("http", text)).split())


def _bertweet(text: str) -> str:
    """BERTweet's tokenizer does the rest: emoji as names, and split contractions."""
    return " ".join(_MENTION.sub("@USER", _LINK.sub("HTTPURL", text)).split())


NORMALISATIONS: dict[str, Callable[[str], str]] = {
    "none": str,  # a Hugging Face classifier keeps its own view of the text
    "short": _short,
    "bertweet": _bertweet,  # of format 1: emoji get the names of the installed `emoji`
    "bertweet-2020": _bertweet,  # emoji get the names that BERTweet was trained on
}
