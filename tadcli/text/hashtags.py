"""Hashtags by X's rules, in any script."""

import unicodedata
from collections.abc import Container

import regex

# Letters, marks and digits, and the joiners that some scripts write inside words.
_INSIDE = r"[\p{L}\p{M}\p{Nd}_\u200c\u200d\u05be\u05f3\u05f4\u0f0b\u0f0c\u30fb\u00b7]"
_BODY = rf"(?![\ufe0f\u20e3]){_INSIDE}+"  # a keycap emoji begins with # too
_TAG_OR_LINK = regex.compile(
    r"(?:https?://|www\.)[!-\[\]-~]+"
    rf"|(?<!&|{_INSIDE}(?<![\ufe0e\ufe0f]|\\[nrt]))[#＃]({_BODY})",  # \n may be written out
    regex.IGNORECASE,
)
_ANYWHERE = regex.compile(rf"( ?)[#＃]({_BODY})")
_LETTER = regex.compile(r"[\p{L}\p{M}]")


def fold(tag: str) -> str:
    return unicodedata.normalize("NFKC", tag).casefold().rstrip("\u200c\u200d\ufe0f")


def hashtags(text: str) -> set[str]:
    """The post's tags, case-folded and without `#`."""
    if "#" not in text and "＃" not in text:
        return set()
    return {fold(tag) for tag in _TAG_OR_LINK.findall(text) if _LETTER.search(tag)}


def without_hashtags(text: str, tags: Container[str]) -> str:
    """Remove these folded tags, even where one is glued to a word and so is no hashtag to X."""

    def remove(match: regex.Match[str]) -> str:
        if fold(match[2]) not in tags:
            return match[0]
        # What follows must not join the word before, or `#a#tag#b` could form a new tag.
        return " " if text.startswith(("#", "＃"), match.end()) else ""

    return _ANYWHERE.sub(remove, text).strip()
