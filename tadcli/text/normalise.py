"""How a post is rewritten before an encoder's tokenizer sees it.

A model names its normalisation, so these are part of the model format.
"""

import re
from collections.abc import Callable

_LINK = re.compile(r"https?://[!-~]*|HTTPURL")
_MENTION = re.compile(r"(?<![A-Za-z0-9_])@[A-Za-z0-9_]+(?:[.@-][A-Za-z0-9_]+)*")


def _short(text: str) -> str:
    """One token for each link and mention: spelled out they are noise, and cost time."""
    return " ".join(_MENTION.sub("@", _LINK.sub("http", text)).split())


def _bertweet(text: str) -> str:
    """BERTweet's tokenizer does the rest: emoji as names, and split contractions."""
    return " ".join(_MENTION.sub("@USER", _LINK.sub("HTTPURL", text)).split())


NORMALISATIONS: dict[str, Callable[[str], str]] = {"short": _short, "bertweet": _bertweet}
